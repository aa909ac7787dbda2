import { isObject, objectsIn, type Json, type JsonObject } from '#kernel';
import { describingSubschemas, listAt, mapAt } from '../schema/keywords.js';
import { targetOf, type Lowered } from '../schema/lower-schema.js';
import { takesNothing } from '../schema/read-only.js';

/** Subschemas that all apply to one value. */
export type Parts = readonly JsonObject[];

function expand(
  schemas: readonly Json[],
  lowered: Lowered,
  inside: (node: JsonObject) => (Json | undefined)[],
): Json[] {
  const found = new Set(schemas);
  for (const node of found)
    for (const part of isObject(node) ? [...inside(node), targetOf(node, lowered)] : [])
      if (part !== undefined) found.add(part);
  return [...found];
}

/** `schemas` with all that they include by `allOf` and `$ref`. Undefined where no value fits. */
export function partsOf(schemas: readonly Json[], lowered: Lowered): Parts | undefined {
  const parts = expand(schemas, lowered, (node) => listAt(node, 'allOf'));
  return parts.some(takesNothing) ? undefined : objectsIn(parts);
}

/** The same, with those that apply to some values only: branches and conditions. */
export const possibleParts = (schemas: readonly Json[], lowered: Lowered): Parts =>
  objectsIn(expand(schemas, lowered, describingSubschemas));

export const firstOf = (parts: Parts, keyword: string): Json | undefined =>
  parts.find((part) => part[keyword] !== undefined)?.[keyword];

export const requiredBy = (parts: Parts): string[] => [
  ...new Set(parts.flatMap((part) => listAt(part, 'required').map(String))),
];

/** The branches of each `anyOf` and `oneOf`. */
export const unionsOf = (parts: Parts): Json[][] =>
  parts.flatMap((part) => [part.anyOf, part.oneOf]).filter((union) => Array.isArray(union));

/** Every schema that each name has under `properties`. */
export function propertiesOf(parts: Parts): Map<string, Json[]> {
  const schemas = new Map<string, Json[]>();
  for (const part of parts)
    for (const [name, schema] of Object.entries(mapAt(part, 'properties')))
      schemas.set(name, [...(schemas.get(name) ?? []), schema]);
  return schemas;
}
