import { isSecretName, referencesIn } from '#arguments';
import type { ServedTool, ServedVersion } from './served.js';

type Tools = ReadonlyMap<string, ServedTool>;

/** Any of these may be the one that a call gets, unless it is pinned. */
export const versionsOf = (tools: Tools, name: string): ServedVersion[] =>
  [...(tools.get(name)?.versions.values() ?? [])]
    .filter(({ state }) => state === 'stable' || state === 'candidate')
    .map(({ served }) => served);

/** The names of a version's secret arguments. For a workflow, also of the inputs that it passes on as a step's. */
export function secretNamesOf(tools: Tools, version: ServedVersion): readonly string[] {
  if (!version.isWorkflow) return version.secretNames;
  const { shape } = version.parameters;
  const names = new Set(version.secretNames);
  for (const step of version.definition.workflow?.steps ?? []) {
    const theirs = versionsOf(tools, step.tool).flatMap((served) => secretNamesOf(tools, served));
    for (const {
      at,
      from: [root, ...path],
    } of referencesIn(step.arguments)) {
      if (root !== 'input') continue;
      const { types } = shape.at(path);
      const last = path.findLast((name) => !/^\d+$/.test(name));
      const whole = at.map(String).some((name) => isSecretName(name) || theirs.includes(name));
      const inside = !types || types.has('object') || types.has('array') ? theirs : [];
      for (const name of whole ? (last ? [last] : shape.declared) : inside) names.add(name);
    }
  }
  return [...names];
}
