import { isObject, limits, type Json, type JsonObject } from '#kernel';
import { describingSubschemas } from './keywords.js';
import { targetOf, type Lowered } from './lower-schema.js';

/** Finds references that would apply to one value without end, or an enormous number of times. */
export function findRunaway(lowered: Lowered): string | undefined {
  const weights = new Map<JsonObject, number>();

  function weigh(node: Json | undefined, depth: number): number {
    if (!isObject(node)) return 0;
    const known = weights.get(node);
    if (known !== undefined) return known;
    if (depth > limits.documentDepthMax) return Infinity;
    // Meeting this node again before it is weighed means a loop.
    weights.set(node, Infinity);
    const parts = [...describingSubschemas(node), node.if, node.not, targetOf(node, lowered)];
    const weight = parts.reduce<number>((sum, part) => sum + weigh(part, depth + 1), 1);
    weights.set(node, weight);
    return weight;
  }

  const heaviest = Math.max(...[lowered.root, ...lowered.defs].map((node) => weigh(node, 0)));
  if (heaviest === Infinity)
    return 'has a $ref that leads back to itself without entering a property or an item';
  if (heaviest > limits.schemaNodesMax)
    return `applies more than ${limits.schemaNodesMax} subschemas to one value`;
  return undefined;
}
