import { checkRuleTargets, loadRoles, misfitsOfRule, toolsOfRule, type ToolsInForce } from '#access';
import { Parameters, type Shape } from '#arguments';
import type { Manifest, Rule } from '#contracts';
import { formatPath, paced, type Findings, type Path } from '#kernel';
import type { Db } from '#platform';
import { currentVersions, loadAgents, loadDefinitions, type Catalogue } from '#registry';

const places = (entries: readonly { name: string }[] = []): Map<string, number> =>
  new Map(entries.map(({ name }, index) => [name, index]));

/** Checks rules against the tools that they name, wherever the manifest has either side. */
export async function checkRules(
  db: Db,
  catalogue: Catalogue,
  manifest: Manifest,
  findings: Findings,
): Promise<void> {
  const [rolePlaces, toolPlaces] = [places(manifest.roles), places(manifest.tools)];
  const roles = await loadRoles(db);
  const tools = await toolsInForce(
    db,
    catalogue,
    roles.flatMap((role) => role.rules),
  );

  for (const role of roles) {
    const place = rolePlaces.get(role.name);
    for await (const [index, rule] of paced(role.rules.entries())) {
      if (place !== undefined) checkRule(rule, ['roles', place, 'rules', index], tools, findings);
      else {
        for (const tool of rule.when ? (rule.tools ?? []).filter((name) => toolPlaces.has(name)) : []) {
          for (const { path, message } of misfitsOfRule(rule, tool, tools)) {
            const where = formatPath(['rules', index, ...path]);
            findings.refuse(
              ['tools', toolPlaces.get(tool) ?? 0, 'parameters'],
              `${message}, which the role ${role.name} tests at ${where}`,
            );
          }
        }
      }
    }
  }
}

function checkRule(rule: Rule, at: Path, tools: ToolsInForce, findings: Findings): void {
  checkRuleTargets(rule, at, tools, findings);
  if (!rule.when) return;
  const targets = toolsOfRule(rule, tools.byName).map(({ name }) => ({
    name,
    misfits: misfitsOfRule(rule, name, tools),
  }));
  const unfit = targets.filter(({ misfits }) => misfits.length > 0);
  for (const { name, misfits } of unfit) {
    if (rule.tools?.includes(name))
      for (const { path, message } of misfits) findings.refuse([...at, ...path], message);
  }
  // A group or a wildcard may well cover tools without the argument. That is safe, and seldom meant.
  const [example] = unfit.flatMap(({ misfits }) => misfits);
  if (example) {
    const effect =
      rule.decision === 'allow' ? 'never allows' : 'always applies to, unless it says exists: true';
    findings.warn(
      [...at, ...example.path],
      `${example.message}. The rule covers ${unfit.length} such tools, which it ${effect}`,
    );
  }
}

async function toolsInForce(db: Db, catalogue: Catalogue, rules: readonly Rule[]): Promise<ToolsInForce> {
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
    agents: (await loadAgents(db)).map(({ name }) => name),
    groups: new Set(live.map((tool) => tool.settings.group)),
    shapesOf: (name) => shapes.get(name) ?? [],
  };
}
