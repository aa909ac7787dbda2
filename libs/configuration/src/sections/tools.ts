import { bindingOf, type ToolEntry } from '#contracts';
import { ok, writeJson } from '#kernel';
import {
  addVersions,
  currentVersions,
  defineTool,
  exportTools,
  loadCatalogue,
  retireAllVersions,
  stableOf,
  warnOfLookalikes,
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
    if (!checked.ok || findings.problems.length > 0) return checked;

    // Last, since a plan may name principals and roles of the same manifest.
    const plans = new Map(entries.map(({ name, release }) => [name, release]));
    for (const { name, version = 0 } of apply.changes.filter(({ action }) => action === 'version_created')) {
      const plan = plans.get(name);
      const started = typeof plan === 'object' ? await startRollout(apply, name, version, plan) : undefined;
      if (started?.ok === false) return started;
    }
    return ok(undefined);
  },
};
