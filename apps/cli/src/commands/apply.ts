import type { ChangeReport } from '#contracts';
import { loadManifest } from '../client/load-manifest.js';
import { describeProblem, print, remark, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';

export interface ApplyOptions extends RemoteOptions {
  readonly dryRun?: boolean;
  readonly prune?: boolean;
}

type Change = ChangeReport['changes'][number];

export async function apply(file: string, options: ApplyOptions): Promise<void> {
  const { dryRun = false, prune = false } = options;
  const body = await loadManifest(file, process.env);
  const answer = await ask<ChangeReport>('admin', options, {
    method: 'POST',
    path: `/api/apply?dryRun=${dryRun}&prune=${prune}`,
    body,
  });
  print(answer, options, ({ revision, changes, warnings }) => {
    for (const warning of warnings) remark(`warning: ${describeProblem(warning)}`);
    const lines = describeChanges(changes);
    for (const line of lines) say(line);
    if (lines.length === 0) say('Nothing to change.');
    else say(dryRun ? 'This was a dry run: nothing was changed.' : `Applied as revision ${revision}.`);
  });
}

/** One line for each thing, with all that happened to it. */
function describeChanges(changes: readonly Change[]): string[] {
  const rolling = new Set(changes.filter(({ action }) => action === 'started').map(({ name }) => name));
  const byThing = new Map<string, Change[]>();
  for (const change of changes) {
    const thing = `${change.kind} ${change.name}`;
    byThing.set(thing, [...(byThing.get(thing) ?? []), change]);
  }
  return [...byThing].map(([thing, own]) => {
    const has = (action: Change['action']): boolean => own.some((change) => change.action === action);
    const notes = own.flatMap(({ name, action, version, fields }) => {
      const changed = fields?.length ? ` (${fields.join(', ')})` : '';
      if (action === 'version_created')
        return `version ${version}${changed} ${has('released') ? 'released' : rolling.has(name) ? 'rolling out' : 'held until you release it'}`;
      return action === 'released' || action === 'created' ? [] : action + changed;
    });
    const sign = has('created') ? '+' : has('retired') || has('revoked') ? '-' : '~';
    return `${sign} ${thing}${notes.length > 0 ? `: ${notes.join('; ')}` : ''}`;
  });
}
