import { listAt, nodesOf, takesNothing } from '#arguments';
import { isObject, type Json, type JsonObject } from '#kernel';
import { areDisjoint, Outlines, tagsBetween, type Outline } from '../schema/outline.js';

interface Union {
  /** The names that the schema around the branches declares for all of them. */
  readonly common: ReadonlySet<string>;
  readonly hasDiscriminator: boolean;
}

/** Branches are compared in pairs, so a longer `oneOf` stays as it is written. */
const branchesMax = 100;

/**
 * In place. A `oneOf` stays where its branches can be told apart. Where they overlap, it would refuse requests that its
 * author means to allow. It then becomes an `anyOf`, in which no branch takes the properties that mark another.
 */
export function settleUnions(schema: JsonObject): void {
  const outlines = new Outlines(schema);
  const nodes = nodesOf(schema);
  for (const node of nodes) {
    const branches = listAt(node, 'oneOf').map((branch) => outlines.of([branch]));
    if (branches.length < 2 || branches.length > branchesMax) continue;
    const around = outlines.of([node]);
    const union = {
      common: new Set(around.properties.keys()),
      hasDiscriminator: around.valuesOf('discriminator').length > 0,
    };
    const rivalsOf = (branch: Outline): Outline[] =>
      branches.filter((other) => other !== branch && !cannotBothFit(branch, other, around));
    const overlaps =
      branches.filter(({ nullable }) => nullable).length > 1 ||
      branches.some((branch) => rivalsOf(branch).some((other) => !differInRequired(branch, other, union)));
    if (!overlaps) continue;
    const anyOf = listAt(node, 'oneOf').map((written) => {
      const branch = outlines.of([written]);
      return refusing(written, marksOf(rivalsOf(branch), branch, union));
    });
    delete node.oneOf;
    if (node.anyOf) node.allOf = [...listAt(node, 'allOf'), { anyOf }];
    else node.anyOf = anyOf;
  }
  for (const node of nodes) delete node.discriminator;
}

const cannotBothFit = (one: Outline, other: Outline, around: Outline): boolean =>
  areDisjoint(one, other) ||
  tagsBetween(one, other).some((name) =>
    [one, other, around].some(({ required }) => required.includes(name)),
  );

const namesOf = ({ properties, required }: Outline): string[] => [...properties.keys(), ...required];

/** Each requires a name that the other does not. Under a discriminator, the other must not even offer that name. */
function differInRequired(one: Outline, other: Outline, { hasDiscriminator }: Union): boolean {
  const needsMore = ({ required }: Outline, than: Outline): boolean =>
    required.some((name) => !(hasDiscriminator ? namesOf(than) : than.required).includes(name));
  return needsMore(one, other) && needsMore(other, one);
}

/** Schemas that an object fits when it is written as one of the rivals, and that `branch` must then not take. */
function marksOf(rivals: readonly Outline[], branch: Outline, union: Union): JsonObject[] {
  const own = namesOf(branch);
  const marks: JsonObject[] = [];
  // By the names that the rivals require, so that a long union stays small.
  const foreign = new Map<string, { required: string[]; names: Set<string> }>();
  for (const rival of rivals) {
    const { required, properties } = rival;
    if (differInRequired(branch, rival, union)) {
      marks.push({ required });
      continue;
    }
    const offered = [...properties].flatMap(([name, { parts }]) =>
      union.common.has(name) || parts.some(takesNothing) ? [] : name,
    );
    const group = foreign.get(required.join()) ?? { required, names: new Set() };
    for (const name of [...required, ...offered]) if (!own.includes(name)) group.names.add(name);
    // A branch that names nothing takes any object.
    if (own.length > 0 && group.names.size > 0) foreign.set(required.join(), group);
  }
  const hasOneOf = (names: Set<string>): JsonObject => ({
    not: { propertyNames: { not: { enum: [...names] } } },
  });
  return [
    ...marks,
    ...[...foreign.values()].map(({ required, names }) => ({ required, ...hasOneOf(names) })),
  ];
}

function refusing(branch: Json, marks: JsonObject[]): Json {
  if (marks.length === 0 || !isObject(branch)) return branch;
  const description = 'It mixes the properties of different forms; use those of one';
  const not = { type: 'object', description, anyOf: marks };
  return branch.not === undefined ? { ...branch, not } : { allOf: [branch], not };
}
