import {
  checkRole,
  keepAnOwner,
  putMappings,
  putPrincipals,
  putRoles,
  retireMappings,
  retirePrincipals,
  retireRoles,
  type AdminAbility,
} from '#access';
import { commitChange, type Actor, type Edit } from '#audit';
import { checkUpstream } from '#connectors';
import type { ApplyQuery, ChangeReport, Manifest } from '#contracts';
import { fail, failWithProblems, Findings, ok, paced, type Result } from '#kernel';
import type { Db, Platform } from '#platform';
import {
  checkAgent,
  defineTool,
  findLookalikes,
  loadCatalogue,
  newestOf,
  putAgents,
  putGroups,
  putTools,
  putUpstreams,
  retireAgents,
  retireTools,
  retireUpstreams,
  type Catalogue,
  type DefinedTool,
} from '#registry';
import { endOvertakenRollouts, startRollout } from '#releases';
import { checkRules } from './check-rules.js';
import { checkUnchanged } from './check-unchanged.js';
import { checkUpstreams } from './check-upstreams.js';
import { checkWorkflows } from './check-workflows.js';
import { reportChanges } from './report-changes.js';

export interface Applier extends Actor {
  readonly can: AdminAbility;
}

/** Creates or updates what the manifest names, all or nothing. A repeat changes nothing. `inspect` sees the result before it commits. */
export async function applyManifest(
  platform: Platform,
  applier: Applier,
  manifest: Manifest,
  { dryRun, prune, ifRevision, ifUnchangedSince }: ApplyQuery,
  inspect?: (db: Db) => Promise<void>,
): Promise<Result<ChangeReport>> {
  const findings = new Findings();
  const checked = (): Result<void> =>
    findings.problems.length === 0
      ? ok(undefined)
      : failWithProblems('invalid_request', 'The manifest was not applied.', findings.problems);

  for (const [index, entry] of (manifest.upstreams ?? []).entries())
    checkUpstream(entry, ['upstreams', index], findings);
  const tools: DefinedTool[] = [];
  for await (const [index, entry] of paced((manifest.tools ?? []).entries()))
    tools.push(defineTool(entry, ['tools', index], findings));
  for await (const [index, role] of paced((manifest.roles ?? []).entries()))
    checkRole(role, ['roles', index], findings);
  for (const [index, agent] of (manifest.agents ?? []).entries())
    checkAgent(agent, ['agents', index], findings);
  const sound = checked();
  if (!sound.ok) return sound;

  async function apply(edit: Edit): Promise<Result<void>> {
    if (ifRevision !== undefined && ifRevision !== edit.revision - 1)
      return fail(
        'conflict',
        `The configuration is no longer at revision ${ifRevision}. Read it again, and repeat your change.`,
      );
    const unchanged =
      ifUnchangedSince === undefined ? undefined : await checkUnchanged(edit.db, manifest, ifUnchangedSince);
    if (unchanged?.ok === false) return unchanged;
    const { upstreams, roles, principals, ssoMappings, agents } = manifest;
    if (upstreams) await putUpstreams(edit, platform.keyring, upstreams, findings);
    if (manifest.groups) await putGroups(edit, manifest.groups, prune);
    if (manifest.tools) {
      const before = await loadCatalogue(edit.db);
      await putTools(edit, before, tools, findings);
      const omitted = omittedFrom(manifest.tools);
      if (prune)
        await retireTools(
          edit,
          [...before.values()].filter((tool) => !tool.retired && omitted(tool.name)),
        );
      await endOvertakenRollouts(edit);
    }
    if (agents) await putAgents(edit, agents);
    if (agents && prune) await retireAgents(edit, omittedFrom(agents));
    await checkUpstreams(edit, manifest, findings);
    if (roles) await putRoles(edit, roles);
    if (manifest.tools || roles) {
      const catalogue = await loadCatalogue(edit.db);
      await checkRules(edit.db, catalogue, manifest, findings);
      await warnOfLookalikes(catalogue, tools, findings);
      const fitting = await checkWorkflows(edit.db, catalogue, tools, findings);
      if (!fitting.ok) return fitting;
    }

    // In this order, so that nothing is retired while something that stays still needs it.
    const steps = [
      principals && (() => putPrincipals(edit, applier.can, principals, findings)),
      ssoMappings && (() => putMappings(edit, applier.can, ssoMappings, findings)),
      () => Promise.resolve(checked()),
      prune && ssoMappings && (() => retireMappings(edit, applier.can, omittedFrom(ssoMappings))),
      prune && principals && (() => retirePrincipals(edit, applier.can, omittedFrom(principals))),
      prune && roles && (() => retireRoles(edit, omittedFrom(roles))),
      prune && upstreams && (() => retireUpstreams(edit, omittedFrom(upstreams))),
      principals && (() => keepAnOwner(edit)),
      () => startPlannedRollouts(edit, tools),
    ];
    for (const step of steps) {
      const done = step ? await step() : undefined;
      if (done?.ok === false) return done;
    }
    await inspect?.(edit.db);
    return ok(undefined);
  }

  const committed = await commitChange(platform, applier, apply, { dryRun });
  return committed.ok ? ok(reportChanges(committed.value, findings.warnings)) : committed;
}

/** Last, since a plan may name principals and roles of the same manifest. */
async function startPlannedRollouts(edit: Edit, tools: readonly DefinedTool[]): Promise<Result<void>> {
  const created = new Map(
    edit.changes
      .filter(({ action }) => action === 'version_created')
      .map(({ name, version }) => [name, version]),
  );
  for (const { name, release } of tools) {
    const version = created.get(name);
    const started =
      version && typeof release === 'object' ? await startRollout(edit, name, version, release) : undefined;
    if (started?.ok === false) return started;
  }
  return ok(undefined);
}

function omittedFrom(entries: readonly { name: string }[]): (name: string) => boolean {
  const named = new Set(entries.map(({ name }) => name));
  return (name) => !named.has(name);
}

async function warnOfLookalikes(
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
  findings: Findings,
): Promise<void> {
  if (tools.length === 0) return;
  const others = [...catalogue.keys()].filter(omittedFrom(tools));
  const described = [...others, ...tools.map(({ name }) => name)].map((name) => {
    const tool = catalogue.get(name);
    return { name, summary: (tool && newestOf(tool)?.summary) ?? '' };
  });
  const lookalikes = await findLookalikes(described);
  for (const { name, at } of tools) {
    const twin = lookalikes.get(name);
    if (twin)
      findings.warn(
        [...at, 'description'],
        `${name} reads nearly like ${twin}. Say how they differ, or a model will mix them up`,
      );
  }
}
