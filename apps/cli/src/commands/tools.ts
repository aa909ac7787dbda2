import { upstreamOf, workingVersionOf, type ChangeReport, type ToolView } from '#contracts';
import { limits } from '#kernel';
import { askForAll } from '../client/ask-for-all.js';
import { print, remark, say } from '../client/print.js';
import { ask, toolPath, type RemoteOptions } from '../client/request.js';
import { table } from '../client/table.js';
import { describeChanges } from './apply.js';

export interface ListToolsOptions extends RemoteOptions {
  readonly search?: string;
  readonly state?: string;
}

export interface RestoreToolOptions extends RemoteOptions {
  readonly release?: boolean;
}

export async function listTools(options: ListToolsOptions): Promise<void> {
  const { search, state } = options;
  const query = new URLSearchParams({
    limit: String(limits.pageItemsMax),
    ...(search && { q: search }),
    ...(state && { state }),
  });
  print(await askForAll<ToolView>(options, `/api/tools?${query.toString()}`), options, ({ items }) => {
    if (items.length === 0) remark('No tool matches.');
    else say(table([['tool', 'served', 'effect', 'upstream', 'state', 'group'], ...items.map(rowOf)]));
  });
}

/** The effect and the upstream are those of the version that is served. */
function rowOf({ name, group, enabled, retired, vanished, stable, versions, rollout }: ToolView): string[] {
  const served = versions.find(({ version }) => version === stable);
  const working = workingVersionOf(versions);
  const last = versions.at(-1);
  const marks = [
    retired ? 'retired' : !enabled && 'disabled',
    vanished && 'vanished',
    rollout && rollout.actions.length > 0 && `v${rollout.version} rolling out at ${rollout.percent}%`,
    working?.state === 'held' && `v${working.version} held`,
    last?.state === 'rolled_back' && `v${last.version} rolled back`,
  ];
  return [
    name,
    served ? `v${served.version}` : '-',
    served ? (served.effect ?? 'workflow') : '-',
    (served && upstreamOf(served)) ?? '-',
    marks.filter(Boolean).join(', ') || '-',
    group ?? '-',
  ];
}

export async function retireTool(
  tool: string,
  version: number | undefined,
  options: RemoteOptions,
): Promise<void> {
  const path = toolPath(tool) + (version === undefined ? '' : `/versions/${version}`);
  print(await ask<ChangeReport>('admin', options, { method: 'DELETE', path }), options, () =>
    say(
      version === undefined
        ? `${tool} is retired. To bring it back, run: toolgate tools restore ${tool}`
        : `Version ${version} of ${tool} is retired.`,
    ),
  );
}

export async function restoreTool(tool: string, options: RestoreToolOptions): Promise<void> {
  const answer = await ask<ChangeReport>('admin', options, {
    method: 'POST',
    path: `${toolPath(tool)}/restore`,
    body: { release: options.release ? 'now' : 'hold' },
  });
  const { enabled, versions } = answer.error
    ? ({} as Partial<ToolView>)
    : await ask<ToolView>('admin', options, { method: 'GET', path: toolPath(tool) });
  const made = versions?.at(-1);
  print(answer, options, ({ changes }) => {
    if (made?.state === 'rolled_back')
      say(`+ tool ${tool}: version ${made.version}, whose definition was rolled back, serves nobody`);
    else say(describeChanges(changes).join('\n'));
    if (enabled === false) remark(`warning: ${tool} stays disabled.`);
  });
}
