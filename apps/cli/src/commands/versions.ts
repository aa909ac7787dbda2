import type { ChangeEvent, ChangeReport, Diff, DiffQuery, Page, Statistics, ToolView } from '#contracts';
import { limits, shorten, writeJson } from '#kernel';
import { print, say } from '../client/print.js';
import { ask, toolPath, type RemoteOptions } from '../client/request.js';
import { percent, table } from '../client/table.js';
import { CliError } from '../exit.js';
import { steer } from './rollout.js';

export async function release(tool: string, version: number, options: RemoteOptions): Promise<void> {
  const answer = await ask<ChangeReport>('admin', options, {
    method: 'POST',
    path: `${toolPath(tool)}/release`,
    body: { version },
  });
  print(answer, options, ({ changes }) =>
    say(
      `Everyone gets version ${version} of ${tool}.${changes.some(({ kind }) => kind === 'rollout') ? ' Its rollout has ended.' : ''}`,
    ),
  );
}

export async function dropEdits(tool: string, version: number, options: RemoteOptions): Promise<void> {
  const path = `${toolPath(tool)}/versions/${version}/lost-edits`;
  print(await ask<ChangeReport>('admin', options, { method: 'DELETE', path }), options, () =>
    say(`No lost edit blocks version ${version} of ${tool}.`),
  );
}

export async function rollback(tool: string, options: RemoteOptions): Promise<void> {
  const {
    error,
    rollout,
    stable,
    versions = [],
  } = await ask<ToolView>('admin', options, { method: 'GET', path: toolPath(tool) });
  if (error) return print({ error }, options);
  if (rollout?.actions.includes('abort')) return steer(tool, 'abort', options);
  const superseded = versions.filter(({ state }) => state === 'superseded');
  // Versions can be released out of order, so the history tells which one was stable last.
  const query = new URLSearchParams({ kind: 'tool', name: tool, limit: String(limits.pageItemsMax) });
  const history = await ask<Page<ChangeEvent>>('admin', options, {
    method: 'GET',
    path: `/api/changes?${query.toString()}`,
  });
  if (history.error) return print(history, options);
  const released = (history.items ?? []).filter(({ action }) => action === 'released');
  const earlier =
    released.flatMap((event) => superseded.filter(({ version }) => version === event.version))[0] ??
    superseded.findLast(({ version }) => version < (stable ?? 0));
  if (!earlier) throw new CliError(`${tool} has no rollout, and no earlier version that was stable.`);
  return release(tool, earlier.version, options);
}

const loosenings = { limit: 'LOOSENED', mask: 'MASK LOST' };

export async function diff(tool: string, query: DiffQuery, options: RemoteOptions): Promise<void> {
  const search = Object.entries(query)
    .flatMap(([name, version]) => (version === undefined ? [] : `${name}=${version}`))
    .join('&');
  print(
    await ask<Diff>('admin', options, { method: 'GET', path: `${toolPath(tool)}/diff?${search}` }),
    options,
    ({ from, to, breaking, loosened, changes }) => {
      say(
        `${tool} v${from} → v${to}: ${changes.length === 0 ? 'no difference' : breaking ? 'breaks callers' : 'nothing that breaks callers'}${loosened ? ', and it protects less' : ''}`,
      );
      for (const change of changes) {
        const flags = [change.breaking && 'BREAKING', change.loosens && loosenings[change.loosens]].filter(
          Boolean,
        );
        say(`${flags.length > 0 ? `! ${flags.join(', ')}` : '~'} ${change.path}: ${change.message}`);
        if (change.before !== undefined) say(`    - ${shorten(writeJson(change.before), 1000)}`);
        if (change.after !== undefined) say(`    + ${shorten(writeJson(change.after), 1000)}`);
      }
    },
  );
}

export async function stats(tool: string, options: RemoteOptions): Promise<void> {
  print(
    await ask<Statistics>('admin', options, { method: 'GET', path: `${toolPath(tool)}/stats` }),
    options,
    ({ versions }) => {
      const rows = versions.map(
        ({ version, calls, successRate, argumentAccuracy, p50Ms, p95Ms, errors, callers }) => [
          version,
          calls,
          percent(successRate),
          percent(argumentAccuracy),
          p50Ms ?? '-',
          p95Ms ?? '-',
          errors[0]?.code ?? '-',
          shorten(callers.map(({ principal }) => principal).join(', '), 60),
        ],
      );
      const head = [
        'version',
        'calls',
        'success',
        'arguments',
        'p50 ms',
        'p95 ms',
        'commonest error',
        'callers',
      ];
      say(rows.length > 0 ? table([head, ...rows]) : `${tool} has had no calls in 24 hours.`);
    },
  );
}
