import { isObject, limits, type Json, type JsonObject } from '#kernel';
import { describingSubschemas, listAt, mapAt, subschemasOf } from './keywords.js';
import { targetOf, type Lowered } from './lower-schema.js';

/** Of all that applies to one value. */
interface Weight {
  readonly subschemas: number;
  readonly depth: number;
  /** Subschemas, names and values. */
  readonly size: number;
}

const endless: Weight = { subschemas: Infinity, depth: Infinity, size: Infinity };

const partsOf = (node: JsonObject, lowered: Lowered): Json[] =>
  [...describingSubschemas(node), node.if, node.not, targetOf(node, lowered)].filter(
    (part) => part !== undefined,
  );

/** Finds references that would apply to one value without end, or an enormous number of times. */
export function findRunaway(lowered: Lowered): string | undefined {
  if (lowered.dynamic === 'unresolved')
    return 'has a $dynamicRef or $recursiveRef with too many meanings to follow. Write $ref, to the schema that is meant';
  const weights = new Map<JsonObject, Weight>();
  let loops = false;

  function weigh(node: Json, above: number): Weight {
    if (!isObject(node)) return { subschemas: 0, depth: 0, size: 1 };
    const known = weights.get(node);
    // Meeting this node again before it is weighed means a loop.
    loops ||= known === endless;
    if (known || above > limits.documentDepthMax) return known ?? endless;
    weights.set(node, endless);
    const names = Object.keys(mapAt(node, 'properties')).length + listAt(node, 'required').length;
    const weight = { subschemas: 1, depth: 1, size: 1 + names + listAt(node, 'enum').length };
    for (const part of partsOf(node, lowered)) {
      const { subschemas, depth, size } = weigh(part, above + 1);
      weight.subschemas += subschemas;
      weight.depth = Math.max(weight.depth, depth + 1);
      weight.size += size;
    }
    weights.set(node, weight);
    return weight;
  }

  // Each node, and whether it is the first to describe some value.
  const nodes = new Map([[lowered.root as Json, true]]);
  let expandedSize = 0;
  for (const [node, isPlace] of nodes) {
    if (!isObject(node)) continue;
    const { subschemas, depth, size } = weigh(node, 0);
    if (loops)
      return `has a ${lowered.dynamic ? '$dynamicRef, $recursiveRef or ' : ''}$ref that leads back to itself without entering a property or an item. Put it under properties or items`;
    if (depth > limits.documentDepthMax + 1)
      return `nests $ref, allOf and the like more than ${limits.documentDepthMax} deep on one value. Refer to the last of them directly`;
    if (subschemas > limits.schemaNodesMax)
      return `applies more than ${limits.schemaNodesMax} subschemas to one value`;
    if (isPlace) expandedSize += size;
    for (const part of partsOf(node, lowered)) if (!nodes.has(part)) nodes.set(part, false);
    for (const [, child] of subschemasOf(node)) if (!nodes.has(child)) nodes.set(child, true);
  }
  return expandedSize > limits.schemaExpandedSizeMax
    ? `has more than ${limits.schemaExpandedSizeMax} subschemas, names and values once each $ref is written out. Split the tool, or shorten what it refers to most`
    : undefined;
}
