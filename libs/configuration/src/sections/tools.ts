import { bindingOf, type ToolEntry } from '#contracts';
import { ok, writeJson } from '#kernel';
import {
  addVersions,
  defineTool,
  exportTools,
  findDrift,
  loadCatalogue,
  matchVersions,
  namedIn,
  retireAllVersions,
  stableOf,
  warnOfLookalikes,
  type DefinedTool,
  type ToolHead,
  type VersionHead,
} from '#registry';
import { endOvertakenRollouts, startRollout } from '#releases';
import { usedAsStep } from '../list-dependents.js';
import { say } from '../sentences.js';
import { checkRulesOfOtherRoles } from './check-rules.js';
import { checkSharedCaches } from './check-shared-caches.js';
import { checkWorkflows } from './check-workflows.js';
import { roles } from './roles.js';
import type { Section } from './section.js';

/** Callers may pin a superseded version, and an export may hold a held one. One that was rolled back is checked at its release. */
const mayServe = ({ versions }: ToolHead): VersionHead[] =>
  versions.filter(({ state }) => state !== 'rolled_back' && state !== 'retired');

/** A tool's row holds its settings. Its definition is kept as versions, which never change. */
export const tools: Section<ToolEntry, DefinedTool, ToolHead> = {
  kind: 'tool',
  noun: say('noun_tool'),
  table: 'tools',
  dependencies: {
    upstreams({ definition }) {
      const bound = bindingOf(definition);
      return bound ? [{ name: bound.binding.upstream, kind: bound.kind, at: [bound.kind, 'upstream'] }] : [];
    },
  },
  storedDependencies: {
    upstreams: (tool) =>
      mayServe(tool).flatMap(({ upstream, version }) => (upstream ? { name: upstream, version } : [])),
    tools: (tool) =>
      mayServe(tool).flatMap(({ steps, version }) => [...new Set(steps)].map((name) => ({ name, version }))),
  },
  inUse: usedAsStep,
  check: defineTool,
  load: async (db, name) => [...(await loadCatalogue(db, name)).values()].filter(({ retired }) => !retired),
  export: exportTools,
  async beforeWrite(apply, entries) {
    const matches = await matchVersions(apply.db, entries, apply);
    apply.matches = new Map(matches.map((match) => [match.tool.name, match]));
  },
  toStored({ name, settings, enabled }, _live, _at, { matches }) {
    const { old, same } = matches.get(name) ?? {};
    // A definition that was rolled back does not bring a retired tool back.
    if (old?.retired && same) return undefined;
    return {
      name,
      settings: { ...settings, enabled: enabled ?? old?.settings.enabled ?? true },
      retired: false,
      versions: old?.versions ?? [],
    };
  },
  toColumns: ({ settings }) => ({ settings: writeJson(settings) }),
  view: (tool, retiring) =>
    retiring ? { ...tool.settings, stable: stableOf(tool)?.version ?? null } : tool.settings,
  async afterWrite(apply) {
    apply.versions = await addVersions(apply, apply.matches.values(), apply.findings);
  },
  afterRetire: retireAllVersions,

  async finish(apply, entries) {
    const { db, findings, versions } = apply;
    await endOvertakenRollouts(apply);
    const catalogue = await loadCatalogue(db);
    await checkSharedCaches(apply);
    await checkRulesOfOtherRoles(apply, catalogue, await roles.load(db));
    await warnOfLookalikes(catalogue, entries, versions, findings);
    const checked = await checkWorkflows(apply, catalogue, entries);
    if (!checked.ok || findings.problems.length > 0) return checked;

    // Last, since a plan may name principals and roles of the same manifest.
    const changesBefore = apply.changes.length;
    for (const { name, release } of entries) {
      const tool = catalogue.get(name);
      const head = tool && namedIn(tool, versions);
      if (typeof release !== 'object' || head?.state !== 'held') continue;
      const started = await startRollout(apply, name, head.version, release);
      if (!started.ok) return started;
    }
    apply.drift = findDrift(
      apply.changes.length > changesBefore ? await loadCatalogue(db) : catalogue,
      versions,
    );
    return ok(undefined);
  },
};
