import type { Edit } from '#audit';
import type { VersionState } from '#contracts';
import { fail, ok, writeJson, type Result } from '#kernel';
import { loadCatalogue, setStates, stableOf, type ToolHead, type VersionHead } from './catalogue.js';
import { explainLostEdits } from './lost-edits.js';
import { nextStates } from './version-states.js';
import { faultsInWorkflows, refuseFaults } from './workflows/check-graph.js';

/** Serves one version to everyone. Releasing an older one is a rollback. */
export async function releaseVersion(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const found = await findMovable(edit, name, version, 'stable');
  if (!found.ok) return found;
  const { tool, target } = found.value;
  const stable = stableOf(tool);
  if (stable === target) return ok(undefined);
  const servable = await checkServable(edit, name, target);
  if (!servable.ok) return servable;

  const rollback = stable !== undefined && version < stable.version;
  // A rollback takes back everything newer, so that no caller stays on it by pinning.
  const replaced = tool.versions.filter(
    (old) => old === stable || (rollback && old.state === 'superseded' && old.version > version),
  );
  await setStates(
    edit.db,
    replaced.map((old) => ({ tool: name, version: old.version })),
    rollback ? 'rolled_back' : 'superseded',
  );
  await moveVersion(edit, name, version, 'stable');
  edit.changes.push({
    kind: 'tool',
    name,
    action: rollback ? 'rolled_back' : 'released',
    version,
    before: { stable: stable?.version ?? null },
    after: { stable: version },
  });
  return ok(undefined);
}

/** Ends pinning of an old version, or withdraws a held one. */
export async function retireVersion(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const found = await findMovable(edit, name, version, 'retired');
  if (!found.ok) return found;
  const { tool, target } = found.value;
  if (target.state === 'retired') return ok(undefined);
  if (tool.versions.every((other) => other === target || other.state === 'retired')) {
    return fail('conflict', `Version ${version} is the only one left. Retire the tool instead.`);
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
  return fail(
    'conflict',
    `Version ${version} uses the upstream ${upstream}, which is retired. Register it again first.`,
  );
}

const advice: Partial<Record<VersionState, string>> = {
  stable: 'It is what callers get now.',
  candidate: 'Promote or abort its rollout first.',
  superseded: 'You can release it directly, or retire it.',
  retired: 'Apply its definition again to make a new one.',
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
    return fail(
      'invalid_request',
      `${name} has no version ${version}. Its versions are 1 to ${versions.length}.`,
    );
  if (target.state === to || nextStates[target.state].includes(to)) return ok({ tool: tool.value, target });
  return fail(
    'conflict',
    `Version ${version} of ${name} is ${target.state}, and cannot become ${to}. ${advice[target.state] ?? ''}`,
  );
}

export async function moveVersion(
  { db, revision }: Edit,
  name: string,
  version: number,
  state: VersionState,
): Promise<void> {
  await setStates(db, [{ tool: name, version }], state);
  await db.tool.update({ where: { name }, data: { revision } });
}

export async function findLiveTool({ db }: Edit, name: string): Promise<Result<ToolHead>> {
  const tool = (await loadCatalogue(db, name)).get(name);
  return tool && !tool.retired
    ? ok(tool)
    : fail('not_found', tool ? `The tool ${name} is retired.` : `There is no tool ${name}.`);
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
