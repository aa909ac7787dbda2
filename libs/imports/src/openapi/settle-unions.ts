import { listAt, nodesOf, takesNothing } from '#arguments';
import { canonicalJson, isObject, limits, type Json, type JsonObject } from '#kernel';
import { areDisjoint, Outlines, placedAt, tagsBetween, type Outline } from '../schema/outline.js';

interface Comparison {
  /** The names that the schema around the branches requires of them all. */
  readonly common: readonly string[];
  readonly hasDiscriminator: boolean;
  /** The places above this one, to which a recursive schema comes back. */
  readonly above: readonly Outline[];
  /** Shared by the whole union. Below zero, the comparison was cut short. */
  readonly budget: { places: number };
}

/** Branches are compared in pairs, so a longer `oneOf` stays as it is written. */
const branchesMax = 100;
const placesMax = 2000;
const depthMax = 8;

/**
 * In place. No branch of a `oneOf` takes the names that mark another, whatever their values. Where branches overlap,
 * a `oneOf` would refuse requests that its author means to allow, so it becomes an `anyOf`.
 */
export function settleUnions(schema: JsonObject): void {
  const outlines = new Outlines(schema);
  const nodes = nodesOf(schema);
  let room = limits.schemaNodesMax - nodes.length;
  for (const node of nodes) {
    const written = listAt(node, 'oneOf');
    if (written.length < 2 || written.length > branchesMax) continue;
    const branches = written.map((branch) => outlines.of([branch]));
    const around = outlines.of([node]);
    const union: Comparison = {
      common: around.required,
      hasDiscriminator: around.valuesOf('discriminator').length > 0,
      above: [],
      budget: { places: placesMax },
    };
    const overlaps =
      branches.filter(({ nullable }) => nullable).length > 1 ||
      branches.some((branch) =>
        rivalsOf(branch, branches, union).some((other) => !differInRequired(branch, other, union)),
      );
    const settled = written.map((branch) =>
      refusing(branch, marksOf(outlines.of([branch]), branches, union)),
    );
    const added = nodesOf({ oneOf: settled }).length - nodesOf({ oneOf: written }).length;
    if (added >= room) continue;
    room -= added + 1;
    node.oneOf = settled;
    if (!overlaps || union.budget.places < 0) continue;
    delete node.oneOf;
    if (node.anyOf) node.allOf = [...listAt(node, 'allOf'), { anyOf: settled }];
    else node.anyOf = settled;
  }
  for (const node of nodes) delete node.discriminator;
}

/** Those of `others` that neither a type nor a required tag tells from `one`. */
const rivalsOf = (one: Outline, others: readonly Outline[], { common }: Comparison): Outline[] =>
  others.filter(
    (other) =>
      other !== one &&
      !areDisjoint(one, other) &&
      !tagsBetween(one, other).some((name) => [...one.required, ...other.required, ...common].includes(name)),
  );

const namesOf = ({ family }: Outline): string[] =>
  family.flatMap(({ properties, required }) => [
    ...[...properties].flatMap(([name, { parts }]) => (parts.some(takesNothing) ? [] : name)),
    ...required,
  ]);

/** Each requires a name that the other does not. Under a discriminator, the other must not even offer that name. */
function differInRequired(one: Outline, other: Outline, { hasDiscriminator }: Comparison): boolean {
  const needsMore = ({ required }: Outline, than: Outline): boolean =>
    required.some((name) => !(hasDiscriminator ? namesOf(than) : than.required).includes(name));
  return needsMore(one, other) && needsMore(other, one);
}

/** Schemas that a value fits when it is written as one of the others, at any depth. `branch` must then not take it. */
function marksOf(branch: Outline, others: readonly Outline[], comparison: Comparison): JsonObject[] {
  if (branch.types?.some((type) => type === 'object' || type === 'array') === false) return [];
  const rivals = rivalsOf(branch, others, comparison);
  const own = [...namesOf(branch), ...comparison.common];
  const marks: JsonObject[] = [];
  // By the names that the rivals require, so that a long union stays small.
  const foreign = new Map<string, Set<string>>();
  const markNames = (required: string[], names: string[]): void => {
    const key = JSON.stringify(required);
    if (names.length > 0) foreign.set(key, new Set([...(foreign.get(key) ?? []), ...names]));
  };
  for (const rival of rivals) {
    const required = rival.required.filter((name) => !branch.required.includes(name));
    // An optional tag, where it is given, says which branch is meant.
    const tags = tagsBetween(branch, rival).map((name): [string, Json] => [
      name,
      { enum: rival.properties.get(name)?.choices ?? [] },
    ]);
    const asRival = { required, properties: Object.fromEntries(tags) };
    if (!differInRequired(branch, rival, comparison)) {
      markNames(
        required,
        namesOf(rival).filter((name) => !own.includes(name)),
      );
      marks.push(...marksBelow(branch, rival, comparison).map((mark) => ({ ...asRival, ...mark })));
    } else if (required.length === 1 && tags.length === 0) markNames([], required);
    else marks.push({ type: 'object', ...asRival });
  }
  for (const [required, names] of foreign)
    marks.push({
      required: JSON.parse(required) as string[],
      not: { propertyNames: { not: { enum: [...names] } } },
    });
  return [...new Map(marks.map((mark) => [canonicalJson(mark), mark])).values()];
}

/** The marks inside the properties and items that both have. */
function marksBelow(branch: Outline, rival: Outline, comparison: Comparison): JsonObject[] {
  const { above, budget } = comparison;
  const own = branch.members;
  return [...rival.members].flatMap(([key, { steps, schemas }]) => {
    const mine = own.get(key)?.schemas ?? (steps[0] === 'items' ? [] : schemas);
    if (canonicalJson(mine) === canonicalJson(schemas)) return [];
    const [one, other] = [branch.outlines.of(mine), branch.outlines.of(schemas)];
    if (above.includes(other) || (namesOf(other).length === 0 && other.members.size === 0)) return [];
    if (above.length >= depthMax) budget.places = 0;
    if (--budget.places < 0) return [];
    const anyOf = marksOf(one, [other], { ...comparison, common: [], above: [...above, other] });
    return anyOf.length > 0 ? { not: placedAt(steps, { not: { anyOf } }) } : [];
  });
}

function refusing(branch: Json, marks: JsonObject[]): Json {
  if (marks.length === 0 || !isObject(branch)) return branch;
  const description = 'It mixes the properties of different forms; use those of one';
  const not = { description, anyOf: marks };
  return branch.not === undefined ? { ...branch, not } : { allOf: [branch], not };
}
