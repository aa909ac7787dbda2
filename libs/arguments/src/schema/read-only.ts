import { cloneObject, isObject, type Json, type JsonObject } from '#kernel';
import { mapAt } from './keywords.js';
import { nodesOf } from './nodes-of.js';

/** The schema of a property that only the upstream sets. No value fits it. */
export const readOnlyProperty = (): JsonObject => ({ readOnly: true, not: {} });

export const takesNothing = (schema: Json | undefined): boolean =>
  schema === false || (isObject(schema) && isObject(schema.not) && Object.keys(schema.not).length === 0);

export const isReadOnlyProperty = (schema: Json): boolean =>
  isObject(schema) && schema.readOnly === true && takesNothing(schema);

/** A copy to offer to callers, since a model that reads a name is tempted to send it. */
export function withoutReadOnly(schema: JsonObject): JsonObject {
  const copy = cloneObject(schema);
  for (const node of nodesOf(copy)) {
    const properties = mapAt(node, 'properties');
    for (const [name, property] of Object.entries(properties))
      if (isReadOnlyProperty(property)) delete properties[name];
  }
  return copy;
}
