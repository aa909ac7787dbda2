import { distinctPaths, isSecretName, outputOf, pathsBelow, referencesIn, type SecretPath } from '#arguments';
import type { Json, Path } from '#kernel';
import type { ServedTool, ServedVersion } from './served.js';

type Tools = ReadonlyMap<string, ServedTool>;

/** Where a call holds what its record must mask, besides what its own schema and the usual names say. */
export interface Secrets {
  readonly arguments: readonly SecretPath[];
  readonly result: readonly SecretPath[];
  /** Of a workflow, by step. */
  readonly steps: ReadonlyMap<string, Pick<Secrets, 'arguments' | 'result'>>;
}

/** Any of these may be the one that a step gets. */
const versionsOf = (tools: Tools, name: string): ServedVersion[] =>
  [...(tools.get(name)?.versions.values() ?? [])]
    .filter(({ state }) => state === 'stable' || state === 'candidate')
    .map(({ served }) => served);

const namesIn = (path: Path): string[] => path.filter((step) => typeof step === 'string');
const anywhere = (name: string): SecretPath => ['**', name];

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
      const whole = namesIn(at).some((name) => isSecretName(name) || theirs.includes(name));
      const inside = !types || types.has('object') || types.has('array') ? theirs : [];
      for (const name of whole ? (last ? [last] : shape.declared) : inside) names.add(name);
    }
  }
  return [...names];
}

/**
 * Follows secrets through a workflow's references, under whatever names they go on. It goes by the definitions and
 * never by values, so a caller cannot hide an argument by also passing it as a secret. `hidden` comes from a parent.
 */
export function secretsOf(tools: Tools, version: ServedVersion, hidden: readonly SecretPath[] = []): Secrets {
  const { workflow, result } = version.definition;
  const own = (result?.mask ?? []).map((path) => path.split('.'));
  const steps = new Map<string, Pick<Secrets, 'arguments' | 'result'>>();
  if (!workflow) return { arguments: hidden, result: own, steps };

  const input = [...hidden, ...secretNamesOf(tools, version).map(anywhere)];
  const carried = (template: Json): SecretPath[] =>
    distinctPaths(
      referencesIn(template).flatMap(({ at, from }) => {
        const [root, id = '', ...rest] = from;
        const [source, path] =
          root === 'input' ? [input, from.slice(1)] : [steps.get(id)?.result ?? [], rest];
        // A number may be an index, which a path passes through, or a name.
        const below = path.reduce(
          (paths, name) => [...pathsBelow(paths, name), ...(/^\d+$/.test(name) ? paths : [])],
          source,
        );
        return (path.some(isSecretName) ? [[]] : below).map((tail) => [...namesIn(at), ...tail]);
      }),
    );
  for (const step of workflow.steps) {
    const args = carried(step.arguments);
    const results = versionsOf(tools, step.tool).flatMap((served) => secretsOf(tools, served, args).result);
    steps.set(step.id, { arguments: args, result: distinctPaths(results) });
  }
  return { arguments: input, result: [...own, ...carried(outputOf(workflow))], steps };
}
