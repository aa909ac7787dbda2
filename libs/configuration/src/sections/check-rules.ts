import { checkAskIsReached, checkRuleTargets, misfitsOfRule, toolsOfRule, type ToolsInForce } from '#access';
import { Parameters, type Shape } from '#arguments';
import type { RoleEntry, Rule } from '#contracts';
import { formatPath, paced, sentenceOf, type Findings, type Path } from '#kernel';
import type { Db } from '#platform';
import { currentVersions, loadCatalogue, loadDefinitions, type Catalogue } from '#registry';
import { say } from '../sentences.js';
import { agents } from './agents.js';
import type { Apply } from './section.js';

// After a rollback, a rule may test an argument that only the rolled-back version had. That must not stop every
// later apply, so a misfit is refused only where this apply changes the role or the tool's versions.

function changedIn({ changes }: Apply): { roles: Set<string>; tools: Set<string> } {
  return {
    roles: new Set(changes.flatMap(({ kind, name }) => (kind === 'role' ? name : []))),
    tools: new Set(changes.flatMap(({ kind, name, version }) => (kind === 'tool' && version ? name : []))),
  };
}

/** Checks the manifest's roles against all tools. */
export async function checkRules(apply: Apply, roles: readonly RoleEntry[]): Promise<void> {
  const { db, findings } = apply;
  if (roles.length === 0) return;
  const tools = await toolsInForce(db, await loadCatalogue(db), roles);
  const changed = changedIn(apply);
  for (const [place, role] of roles.entries())
    for await (const [index, rule] of paced(role.rules.entries())) {
      const at = ['roles', place, 'rules', index];
      checkRule(rule, at, tools, findings, (tool) => changed.roles.has(role.name) || changed.tools.has(tool));
      checkAskIsReached(rule, role.rules, at, tools.byName, findings);
    }
}

/** Checks the manifest's tools against the roles that it does not name. */
export async function checkRulesOfOtherRoles(
  apply: Apply,
  catalogue: Catalogue,
  roles: readonly RoleEntry[],
): Promise<void> {
  const { db, manifest, findings } = apply;
  const named = new Set(manifest.roles?.map(({ name }) => name));
  const changed = changedIn(apply).tools;
  const places = new Map(
    manifest.tools?.flatMap(({ name }, index) => (changed.has(name) ? [[name, index]] : [])),
  );
  if (places.size === 0) return;
  const others = roles.filter(({ name }) => !named.has(name));
  const tools = await toolsInForce(db, catalogue, others);
  for (const role of others)
    for await (const [index, rule] of paced(role.rules.entries()))
      for (const tool of rule.tools?.filter((name) => places.has(name)) ?? [])
        for (const misfit of misfitsOfRule(rule, tool, tools))
          findings.refuse(
            ['tools', places.get(tool) ?? 0, 'parameters'],
            say('tested_by_role', {
              misfit: sentenceOf(misfit),
              role: role.name,
              path: formatPath(['rules', index, ...misfit.path]),
            }),
          );
}

function checkRule(
  rule: Rule,
  at: Path,
  tools: ToolsInForce,
  findings: Findings,
  isChanged: (tool: string) => boolean,
): void {
  checkRuleTargets(rule, at, tools, findings);
  if (!rule.when) return;
  const targets = toolsOfRule(rule, tools.byName).map(({ name }) => ({
    name,
    misfits: misfitsOfRule(rule, name, tools),
  }));
  const unfit = targets.filter(({ misfits }) => misfits.length > 0);
  for (const { name, misfits } of unfit) {
    if (rule.tools?.includes(name) && isChanged(name))
      for (const misfit of misfits) findings.refuse([...at, ...misfit.path], misfit);
  }
  // A group or a wildcard may well cover tools without the argument. That is safe, and seldom meant.
  const [example] = unfit.flatMap(({ misfits }) => misfits);
  if (example) {
    const code = rule.decision === 'allow' ? 'rule_never_allows_unfit' : 'rule_always_applies_to_unfit';
    findings.warn([...at, ...example.path], say(code, { misfit: sentenceOf(example), count: unfit.length }));
  }
}

async function toolsInForce(
  db: Db,
  catalogue: Catalogue,
  roles: readonly RoleEntry[],
): Promise<ToolsInForce> {
  const rules = roles.flatMap((role) => role.rules);
  const live = [...catalogue.values()].filter((tool) => !tool.retired);
  const byName = new Map(live.map(({ name, settings }) => [name, { name, group: settings.group }]));
  const tested = new Set(
    rules.flatMap((rule) => (rule.when ? toolsOfRule(rule, byName).map(({ name }) => name) : [])),
  );
  const keys = live
    .filter(({ name }) => tested.has(name))
    .flatMap((tool) => currentVersions(tool).map(({ version }) => ({ tool: tool.name, version })));

  const shapes = new Map<string, Shape[]>();
  for await (const { tool, definition } of paced(await loadDefinitions(db, keys))) {
    shapes.set(tool, [...(shapes.get(tool) ?? []), new Parameters(definition.parameters).shape]);
  }
  return {
    byName,
    agents: (await agents.load(db)).map(({ name }) => name),
    groups: new Set(live.map((tool) => tool.settings.group)),
    shapesOf: (name) => shapes.get(name) ?? [],
  };
}
