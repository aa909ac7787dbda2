import { isReadOnlyProperty, listAt, nodesOf, placesMax, readOnlyProperty } from '#arguments';
import { objectIn, type JsonObject } from '#kernel';
import { Unimportable } from '../offer.js';
import { Outlines, placedAt, unionKeywords, type Outline } from '../schema/outline.js';
import { say } from '../sentences.js';

/**
 * In place. A branch that does not know a read-only property would take it, as it takes any other name. So each union
 * gets a guard beside it, which refuses at any depth the properties that are read-only in every branch that has them.
 */
export function guardReadOnly(schema: JsonObject): void {
  const nodes = nodesOf(schema);
  if (!nodes.some(isReadOnlyProperty)) return;
  const outlines = new Outlines(schema);
  const unions = nodes.filter(
    (node) => unionKeywords.some((keyword) => node[keyword]) && outlines.of([node]).branches.length > 0,
  );

  const parents = new Map(unions.map((node): [Outline, Outline[]] => [outlines.of([node]), []]));
  const guarded = new Set<Outline>();
  for (const place of parents.keys()) {
    if (parents.size > placesMax) throw new Unimportable(say('skipped_large_unions'));
    for (const { schemas } of place.members.values()) {
      const below = outlines.of(schemas);
      if (schemas.every(isReadOnlyProperty)) guarded.add(place);
      else parents.set(below, [...(parents.get(below) ?? []), place]);
    }
  }
  for (const place of guarded) for (const parent of parents.get(place) ?? []) guarded.add(parent);
  if (guarded.size === 0) return;

  // No name from the document has a ! in it.
  const names = new Map([...guarded].map((place, index) => [place, `guard!${index}`]));
  const guardOf = (place: Outline): JsonObject[] =>
    names.has(place) ? [{ $ref: `#/$defs/${names.get(place)}` }] : [];
  const guards = [...names].map(([place, name]): [string, JsonObject] => {
    const allOf = [...place.members.values()].flatMap(({ steps, schemas }) =>
      (schemas.every(isReadOnlyProperty) ? [readOnlyProperty()] : guardOf(outlines.of(schemas))).map(
        (guard) => placedAt(steps, guard),
      ),
    );
    // Beside the other names, so that additionalProperties does not reach them.
    const map = allOf.find((part) => part.additionalProperties);
    const named = [...place.members.values()].filter(
      ({ steps, schemas }) => steps[0] === 'properties' && !schemas.every(isReadOnlyProperty),
    );
    if (map) map.properties = Object.fromEntries(named.map(({ steps }) => [String(steps[1]), true]));
    return [name, { allOf }];
  });
  schema.$defs = { ...objectIn(schema.$defs), ...Object.fromEntries(guards) };
  for (const node of unions)
    for (const guard of guardOf(outlines.of([node]))) node.allOf = [...listAt(node, 'allOf'), guard];
}
