import { isObject, limits, type JsonObject } from '#kernel';
import { subschemasOf } from './keywords.js';

/** Bounds a walk that follows references, since it can reach one node in very many ways. */
export const placesMax = 4 * limits.schemaNodesMax;

/** A schema and all the subschemas that are written inside it. */
export function nodesOf(root: JsonObject): JsonObject[] {
  const nodes = [root];
  for (const node of nodes)
    for (const [, child] of subschemasOf(node)) if (isObject(child)) nodes.push(child);
  return nodes;
}
