import type { Edit } from '#audit';
import { bindingOf, type ToolEntry } from '#contracts';
import { ok, writeJson, type Findings, type Result } from '#kernel';
import {
  addVersions,
  currentVersions,
  defineTool,
  exportTools,
  findLookalikes,
  loadCatalogue,
  newestOf,
  retireAllVersions,
  stableOf,
  type Catalogue,
  type DefinedTool,
  type ToolHead,
} from '#registry';
import { endOvertakenRollouts, startRollout } from '#releases';
import { checkRulesOfOtherRoles } from './check-rules.js';
import { checkSharedCaches } from './check-shared-caches.js';
import { checkWorkflows } from './check-workflows.js';
import { roles } from './roles.js';
import type { Section } from './section.js';

/** A tool's row holds its settings. Its definition is kept as versions, which never change. */
export const tools: Section<ToolEntry, DefinedTool, ToolHead> = {
  kind: 'tool',
  noun: 'tool',
  table: 'tools',
  dependencies: {
    upstreams({ definition }) {
      const bound = bindingOf(definition);
      return bound ? [{ name: bound.binding.upstream, kind: bound.kind, at: [bound.kind, 'upstream'] }] : [];
    },
  },
  storedDependencies: {
    upstreams: (tool) =>
      currentVersions(tool).flatMap(({ upstream }) => (upstream ? { name: upstream } : [])),
  },
  check: defineTool,
  load: async (db, name) => [...(await loadCatalogue(db, name)).values()].filter(({ retired }) => !retired),
  export: exportTools,
  toStored: ({ name, settings }, old) => ({ name, settings, retired: false, versions: old?.versions ?? [] }),
  toColumns: ({ settings }) => ({ settings: writeJson(settings) }),
  view: (tool, retiring) =>
    retiring ? { ...tool.settings, stable: stableOf(tool)?.version ?? null } : tool.settings,
  afterWrite: (apply, entries) => addVersions(apply, entries, apply.findings),
  afterRetire: retireAllVersions,

  async finish(apply, entries) {
    const { db, findings } = apply;
    await endOvertakenRollouts(apply);
    const catalogue = await loadCatalogue(db);
    await checkSharedCaches(apply);
    await checkRulesOfOtherRoles(apply, catalogue, await roles.load(db));
    await warnOfLookalikes(catalogue, entries, findings);
    const checked = await checkWorkflows(db, catalogue, entries, findings);
    return checked.ok && findings.problems.length === 0 ? startPlannedRollouts(apply, entries) : checked;
  },
};

async function startPlannedRollouts(edit: Edit, entries: readonly DefinedTool[]): Promise<Result<void>> {
  const created = new Map(
    edit.changes
      .filter(({ action }) => action === 'version_created')
      .map(({ name, version }) => [name, version]),
  );
  for (const { name, release } of entries) {
    const version = created.get(name);
    const started =
      version && typeof release === 'object' ? await startRollout(edit, name, version, release) : undefined;
    if (started?.ok === false) return started;
  }
  return ok(undefined);
}

async function warnOfLookalikes(
  catalogue: Catalogue,
  entries: readonly DefinedTool[],
  findings: Findings,
): Promise<void> {
  if (entries.length === 0) return;
  const named = new Set(entries.map(({ name }) => name));
  const others = [...catalogue.keys()].filter((name) => !named.has(name));
  const described = [...others, ...named].map((name) => {
    const tool = catalogue.get(name);
    return { name, summary: (tool && newestOf(tool)?.summary) ?? '' };
  });
  const lookalikes = await findLookalikes(described);
  for (const { name, at } of entries) {
    const twin = lookalikes.get(name);
    if (twin)
      findings.warn(
        [...at, 'description'],
        `${name} reads nearly like ${twin}. Say how they differ, or a model will mix them up`,
      );
  }
}
