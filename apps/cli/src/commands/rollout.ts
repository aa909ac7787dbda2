import { setTimeout as sleep } from 'node:timers/promises';
import {
  signalNames,
  workingVersionOf,
  type Counts,
  type RolloutPlan,
  type RolloutView,
  type ToolView,
} from '#contracts';
import { print, say } from '../client/print.js';
import { ask, toolPath, type Answer, type RemoteOptions } from '../client/request.js';
import { percent, table } from '../client/table.js';
import { CliError, exitCodes } from '../exit.js';

export type StartRolloutOptions = RemoteOptions & Partial<RolloutPlan>;

const read = (tool: string, options: RemoteOptions): Promise<Answer<RolloutView>> =>
  ask('admin', options, { method: 'GET', path: `${toolPath(tool)}/rollout` });

const shareOf = ({ bad, calls }: Counts): string =>
  `${bad}/${calls} (${percent(calls > 0 ? bad / calls : null)})`;

function describe(
  tool: string,
  { version, stable, state, percent: at, steps, verdict, reason, evidence }: RolloutView,
): string {
  const ladder = steps
    .map((step) => (step === at && state !== 'rolled_back' ? `[${step}%]` : `${step}%`))
    .join(' → ');
  const head = `${tool} v${version}${stable === null ? '' : ` against v${stable}`}: ${state}, ${verdict}   ${ladder}\n${reason}`;
  if (!evidence?.calls.candidate) return head;
  const rows = signalNames.map((name) => {
    const signal = evidence.signals[name];
    return [
      '',
      name,
      shareOf(signal.candidate),
      signal.stable ? shareOf(signal.stable) : `under ${percent(signal.threshold ?? null)}`,
      signal.verdict,
    ];
  });
  return `${head}\n${table([['', 'bad calls', 'candidate', 'stable', ''], ...rows])}`;
}

const show = (tool: string, answer: Answer<RolloutView>, options: RemoteOptions): void =>
  print(answer, options, (rollout) => say(describe(tool, rollout)));

export async function start(
  tool: string,
  version: number | undefined,
  options: StartRolloutOptions,
): Promise<void> {
  const { url: _url, key: _key, json: _json, ...plan } = options;
  const found = await ask<ToolView>('admin', options, { method: 'GET', path: toolPath(tool) });
  if (found.error) return show(tool, { error: found.error }, options);
  const working = workingVersionOf(found.versions ?? []);
  if (version === undefined && (working?.state ?? 'stable') === 'stable')
    throw new CliError(
      `${tool} has no new version to roll out. Apply one, or name a version that was rolled back.`,
    );
  const body = { ...plan, version: version ?? working?.version };
  return show(
    tool,
    await ask('admin', options, { method: 'POST', path: `${toolPath(tool)}/rollout`, body }),
    options,
  );
}

export async function status(tool: string, options: RemoteOptions): Promise<void> {
  show(tool, await read(tool, options), options);
}

export async function steer(tool: string, action: string, options: RemoteOptions): Promise<void> {
  show(
    tool,
    await ask('admin', options, { method: 'POST', path: `${toolPath(tool)}/rollout/${action}`, body: {} }),
    options,
  );
}

/** Prints at each change of state, step or verdict. */
export async function watch(tool: string, options: RemoteOptions): Promise<void> {
  for (let shown = ''; ; await sleep(500)) {
    const rollout = await read(tool, options);
    const now = `${rollout.state} ${rollout.percent} ${rollout.verdict}`;
    if (now !== shown) show(tool, rollout, options);
    shown = now;
    if (rollout.state === 'rolled_back') process.exitCode = exitCodes.failed;
    if (!rollout.actions?.length) return;
  }
}
