import type { ApplyReport, ChangeReport } from '#contracts';
import { objectIn, objectsIn } from '#kernel';
import { loadManifest } from '../client/load-manifest.js';
import { describeProblem, print, remark, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { exitCodes } from '../exit.js';

export interface ApplyOptions extends RemoteOptions {
  readonly dryRun?: boolean;
  readonly check?: boolean;
  readonly prune?: boolean;
  readonly again?: boolean;
  readonly release?: boolean;
}

type Change = ChangeReport['changes'][number];

export async function apply(paths: string[], options: ApplyOptions): Promise<void> {
  const { check = false, prune = false, again = false } = options;
  const dryRun = check || (options.dryRun ?? false);
  const { manifest, locate } = await loadManifest(paths, process.env, { prune });
  if (options.release) for (const tool of objectsIn(objectIn(manifest).tools)) tool.release ??= 'now';
  const answer = await ask<ApplyReport>('admin', options, {
    method: 'POST',
    path: `/api/apply?dryRun=${dryRun}&prune=${prune}&again=${again}`,
    body: manifest,
  });
  const { changes = [], drift = [], warnings = [] } = answer;
  // Drift is about the stable version, but a rollout serves its cohort another.
  const isOtherRollingOut = warnings.some(({ wording }) => wording?.code === 'other_version_rolling_out');
  const differs = changes.length + drift.length > 0 || isOtherRollingOut;
  // Whoever reverts a change takes success to mean that it is no longer served.
  if (check ? differs : drift.some(({ kind }) => kind === 'reverted')) process.exitCode = exitCodes.failed;

  print(answer, { ...options, locate }, ({ revision }) => {
    for (const warning of warnings) remark(`warning: ${describeProblem(locate(warning))}`);
    for (const line of describeChanges(changes)) say(line);
    for (const { tool, served, reason } of drift)
      say(
        `! tool ${tool}: ${served === null ? 'no version is served' : `version ${served} is served, and not the file's`}. ${reason}`,
      );
    if (isOtherRollingOut) say("! Another version than the file's is rolling out. A warning names it.");
    if (!differs) say('Nothing to change.');
    else if (dryRun) say('This was a dry run: nothing was changed.');
    else say(changes.length > 0 ? `Applied as revision ${revision}.` : 'Nothing was changed.');
  });
}

/** One line for each thing, with all that happened to it. */
export function describeChanges(changes: readonly Change[]): string[] {
  const rolling = new Set(changes.filter(({ action }) => action === 'started').map(({ name }) => name));
  const byThing = new Map<string, Change[]>();
  for (const change of changes) {
    const thing = `${change.kind} ${change.name}`;
    byThing.set(thing, [...(byThing.get(thing) ?? []), change]);
  }
  return [...byThing].map(([thing, own]) => {
    const has = (action: Change['action']): boolean => own.some((change) => change.action === action);
    const notes = own.flatMap(({ kind, name, action, version, fields }) => {
      const changed = fields?.length ? ` (${fields.join(', ')})` : '';
      if (action === 'version_created')
        return `version ${version}${changed} ${has('released') ? 'released' : rolling.has(name) ? 'rolling out' : 'held until you release it'}`;
      if (action === 'released' && !has('version_created')) return `version ${version} released`;
      if (action === 'rolled_back' && kind === 'tool') return `rolled back to version ${version}`;
      return action === 'released' || action === 'created' ? [] : action + changed;
    });
    const sign = has('created') ? '+' : has('retired') || has('revoked') ? '-' : '~';
    return `${sign} ${thing}${notes.length > 0 ? `: ${notes.join('; ')}` : ''}`;
  });
}
