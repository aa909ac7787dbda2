import { member, objectIn, type Json } from '#kernel';
import type { Compiled, Evaluation } from './evaluation.js';
import { mapAt } from './keywords.js';
import type { Compiler } from './value-checks.js';

/**
 * Gives the branches of a union whose errors are worth telling. A tag such as `kind: dog` says which one was meant, and
 * what the others lack would be wrong advice.
 */
export function meantBranches(
  branches: readonly Json[],
  { schema, partsOf }: Compiler,
): (value: Json, evaluation: Evaluation) => Compiled[] {
  const listsValues = (node: Json): boolean => partsOf(node).some((part) => part.enum ?? 'const' in part);
  const tagsOf = (branch: Json): [string, Json][] =>
    partsOf(branch).flatMap((part) =>
      Object.entries(mapAt(part, 'properties')).filter(([, node]) => listsValues(node)),
    );
  let tags: [string, Json][][] | undefined;
  return (value, evaluation) => {
    tags ??= evaluation.meter.untimed(() => branches.map(tagsOf));
    const verdicts = tags.map((own) => {
      const fits = new Map<string, boolean>();
      evaluation.meter.spend(own.length);
      for (const [name, node] of own) {
        const given = member(objectIn(value), name);
        if (given !== undefined)
          fits.set(name, fits.get(name) !== false && evaluation.attempt(schema(node), given));
      }
      return [...fits];
    });
    const taken = new Set(verdicts.flat().flatMap(([name, fits]) => (fits ? name : [])));
    const meant = branches.filter((_, index) =>
      verdicts[index]?.every(([name, fits]) => fits || !taken.has(name)),
    );
    return (meant.length > 0 ? meant : branches).map(schema);
  };
}
