import type { Edit } from '#audit';
import type { VersionState } from '#contracts';
import { fail, ok, writeJson, type Result, type Sentence } from '#kernel';
import { loadCatalogue, stableOf, type ToolHead, type VersionHead, type VersionKey } from './catalogue.js';
import { explainLostEdits } from './lost-edits.js';
import { say } from './sentences.js';
import { setStates } from './set-states.js';
import { releasedAfter } from './version-history.js';
import { nextStates } from './version-states.js';
import { faultsInWorkflows, refuseFaults } from './workflows/check-graph.js';

/** Serves one version to everyone. Going back to one that was served before is a rollback. */
export async function releaseVersion(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const found = await findMovable(edit, name, version, 'stable');
  if (!found.ok) return found;
  const { tool, target } = found.value;
  if (stableOf(tool) === target) return ok(undefined);
  const servable = await checkServable(edit, name, target);
  if (servable.ok) await makeStable(edit, [{ tool: name, version, versions: tool.versions }]);
  return servable;
}

export interface Release extends VersionKey {
  /** The tool's versions before the release. */
  readonly versions: readonly VersionHead[];
}

/** Moves the states for releases that have been checked. */
export async function makeStable(edit: Edit, releases: readonly Release[]): Promise<void> {
  const superseded: VersionKey[] = [];
  const rolledBack: VersionKey[] = [];
  for (const { tool, version, versions } of releases) {
    const stable = versions.find(({ state }) => state === 'stable');
    const from = versions.find((head) => head.version === version)?.state;
    const rollback =
      stable !== undefined && (from === 'superseded' || (from === 'rolled_back' && version < stable.version));
    // A rollback takes back all that was released since, so that no caller stays on it by pinning.
    const since = rollback ? await releasedAfter(edit.db, tool, version) : undefined;
    for (const old of versions)
      if (old === stable || (old.state === 'superseded' && since?.has(old.version)))
        (rollback ? rolledBack : superseded).push({ tool, version: old.version });
    edit.changes.push({
      kind: 'tool',
      name: tool,
      action: rollback ? 'rolled_back' : 'released',
      version,
      before: { stable: stable?.version ?? null },
      after: { stable: version },
    });
  }
  await setStates(edit.db, superseded, 'superseded');
  await setStates(edit.db, rolledBack, 'rolled_back');
  await setStates(edit.db, releases, 'stable');
  await touchTools(edit, releases);
}

/** Replicas load a version with its tool. */
export async function touchTools({ db, revision }: Edit, keys: readonly { tool: string }[]): Promise<void> {
  await db.$executeRaw`
    UPDATE tools SET revision = ${revision} WHERE name = ANY(${keys.map(({ tool }) => tool)}::text[]) AND revision <> ${revision}`;
}

/** Ends pinning of an old version, or withdraws a held one. */
export async function retireVersion(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const found = await findMovable(edit, name, version, 'retired');
  if (!found.ok) return found;
  const { tool, target } = found.value;
  if (target.state === 'retired') return ok(undefined);
  if (tool.versions.every((other) => other === target || other.state === 'retired')) {
    return fail('conflict', say('only_version_left', { version }));
  }
  await moveVersion(edit, name, version, 'retired');
  edit.changes.push({
    kind: 'tool',
    name,
    action: 'version_retired',
    version,
    before: { state: target.state },
    after: { state: 'retired' },
  });
  return ok(undefined);
}

/** They stay on record. Applying a name again starts with a new version. */
export async function retireAllVersions({ db }: Edit, tools: string[]): Promise<void> {
  await db.$executeRaw`UPDATE tool_versions SET state = 'retired' WHERE tool = ANY(${tools}::text[])`;
}

/** Gives up the edits that an import could not carry over, so that a held version can be released. */
export async function dropLostEdits(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const found = await findMovable(edit, name, version, 'stable');
  if (!found.ok) return found;
  const { lostEdits } = found.value.target;
  if (!lostEdits) return ok(undefined);
  await edit.db.toolVersion.updateMany({ where: { toolName: name, version }, data: { lostEdits: null } });
  edit.changes.push({
    kind: 'tool',
    name,
    action: 'updated',
    version,
    before: { lostEdits },
    after: { lostEdits: [] },
  });
  return ok(undefined);
}

export async function checkServable(
  { db }: Edit,
  name: string,
  { version, upstream, steps, lostEdits }: VersionHead,
): Promise<Result<void>> {
  if (lostEdits) return fail('conflict', explainLostEdits(name, version, lostEdits), { lostEdits });
  if (steps.length > 0) {
    const catalogue = await loadCatalogue(db);
    return refuseFaults(
      faultsInWorkflows(
        catalogue,
        catalogue.get(name)?.versions.find((head) => head.version === version),
      ),
    );
  }
  if (!upstream || (await db.upstream.count({ where: { name: upstream, retired: false } })) > 0)
    return ok(undefined);
  return fail('conflict', say('version_upstream_retired', { version, upstream }));
}

const advice: Partial<Record<VersionState, Sentence>> = {
  stable: say('advice_when_stable'),
  candidate: say('advice_when_candidate'),
  superseded: say('advice_when_superseded'),
  retired: say('advice_when_retired'),
};

export async function findMovable(
  edit: Edit,
  name: string,
  version: number,
  to: VersionState,
): Promise<Result<{ tool: ToolHead; target: VersionHead }>> {
  const tool = await findLiveTool(edit, name);
  if (!tool.ok) return tool;
  const { versions } = tool.value;
  const target = versions.find((candidate) => candidate.version === version);
  if (!target)
    return fail('invalid_request', say('version_missing', { name, version, last: versions.length }));
  if (target.state === to || nextStates[target.state].includes(to)) return ok({ tool: tool.value, target });
  return fail(
    'conflict',
    say('version_cannot_move', {
      version,
      name,
      state: target.state,
      to,
      advice: advice[target.state] ?? '',
    }),
  );
}

export async function moveVersion(
  edit: Edit,
  tool: string,
  version: number,
  state: VersionState,
): Promise<void> {
  await setStates(edit.db, [{ tool, version }], state);
  await touchTools(edit, [{ tool }]);
}

export async function findLiveTool({ db }: Edit, name: string): Promise<Result<ToolHead>> {
  const tool = (await loadCatalogue(db, name)).get(name);
  return tool && !tool.retired
    ? ok(tool)
    : fail('not_found', say(tool ? 'tool_is_retired' : 'tool_missing', { name }));
}

export async function setEnabled(edit: Edit, name: string, enabled: boolean): Promise<Result<void>> {
  const tool = await findLiveTool(edit, name);
  if (!tool.ok) return tool;
  const before = tool.value.settings;
  if (before.enabled !== enabled) {
    const after = { ...before, enabled };
    await edit.db.tool.update({
      where: { name },
      data: { settings: writeJson(after), revision: edit.revision },
    });
    edit.changes.push({ kind: 'tool', name, action: 'updated', before, after });
  }
  return ok(undefined);
}
