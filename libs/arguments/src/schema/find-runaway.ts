import { isObject, limits, type Json, type JsonObject, type Sentence } from '#kernel';
import { say } from '../sentences.js';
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
export function findRunaway(lowered: Lowered): Sentence | undefined {
  if (lowered.dynamic === 'unresolved') return say('dynamic_ref_unclear');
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
    if (loops) return say('ref_loops', { keywords: lowered.dynamic ? say('any_ref_keyword') : '$ref' });
    if (depth > limits.documentDepthMax + 1) return say('refs_too_deep', { max: limits.documentDepthMax });
    if (subschemas > limits.schemaNodesMax)
      return say('too_many_on_one_value', { max: limits.schemaNodesMax });
    if (isPlace) expandedSize += size;
    for (const part of partsOf(node, lowered)) if (!nodes.has(part)) nodes.set(part, false);
    for (const [, child] of subschemasOf(node)) if (!nodes.has(child)) nodes.set(child, true);
  }
  return expandedSize > limits.schemaExpandedSizeMax
    ? say('schema_expands_too_far', { max: limits.schemaExpandedSizeMax })
    : undefined;
}
