import { isObject, mapMembers, type Json, type JsonObject } from '#kernel';
import { bounds, counts, holdsList, holdsSchema, listAt, mapAt, refs, type Schema } from './keywords.js';
import { References } from './references.js';

/** A schema in draft 2020-12 alone, where every reference is `#/$defs/N`. */
export interface Lowered {
  readonly root: Schema;
  readonly defs: readonly Schema[];
  readonly dangling: boolean;
}

const refPrefix = '#/$defs/';

export const targetOf = (node: JsonObject, { defs }: Lowered): Schema | undefined =>
  typeof node.$ref === 'string' ? defs[Number(node.$ref.slice(refPrefix.length))] : undefined;

const copied = new Set([
  ...'type enum const required dependentRequired multipleOf uniqueItems pattern format'.split(' '),
  ...'writeOnly description default'.split(' '),
  ...bounds,
]);

/** The drafts' keywords do not clash, so one pass reads them all, whatever `$schema` says. */
export function lowerSchema(schema: JsonObject): Lowered {
  const references = new References(schema);
  const targets = new Map<Json, number>();
  let dangling = false;

  function refer(from: JsonObject, reference: string): JsonObject {
    const target = references.resolve(from, reference)?.schema;
    dangling ||= target === undefined;
    if (!targets.has(target ?? false)) targets.set(target ?? false, targets.size);
    return { $ref: `${refPrefix}${targets.get(target ?? false)}` };
  }

  function lower(node: Json): Schema {
    if (!isObject(node)) return node !== false;
    const out: JsonObject = {};
    const also: Json[] = [];
    for (const [key, value] of Object.entries(node)) {
      if (copied.has(key)) out[key] = value;
      else if (counts.has(key)) out[key] = Number(value);
      else if (refs.has(key) && typeof value === 'string') also.push(refer(node, value));
      else if (holdsList.has(key)) out[key] = listAt(node, key).map(lower);
      else if (holdsSchema.has(key) && !/^(items|additionalItems|contentSchema)$/.test(key))
        out[key] = lower(value);
      else if (/^(properties|patternProperties|dependentSchemas)$/.test(key))
        out[key] = mapMembers(mapAt(node, key), lower);
    }

    const tuple = Array.isArray(node.items);
    if (listAt(node, 'items').length > 0) out.prefixItems = listAt(node, 'items').map(lower);
    const rest = tuple ? node.additionalItems : node.items;
    if (rest !== undefined) out.items = metered(lower(rest));
    for (const [name, needs] of Object.entries(mapAt(node, 'dependencies'))) {
      also.push(
        Array.isArray(needs)
          ? { dependentRequired: { [name]: needs } }
          : { dependentSchemas: { [name]: lower(needs) } },
      );
    }
    lowerExclusive(out, 'exclusiveMinimum', 'minimum');
    lowerExclusive(out, 'exclusiveMaximum', 'maximum');
    if (also.length > 0) out.allOf = [...listAt(out, 'allOf'), ...also];
    return out;
  }

  const root = lower(schema);
  const defs: Schema[] = [];
  // Lowering a target can add more, and a Map's iterator sees them.
  for (const target of targets.keys()) defs.push(metered(lower(target)));
  return { root, defs, dangling };
}

/** Marks a subschema that the input can make run any number of times, so that validation watches the clock there. */
const metered = (schema: Schema): Schema => (isObject(schema) ? { ...schema, metered: true } : schema);

function lowerExclusive(node: JsonObject, exclusive: string, inclusive: string): void {
  const bound = node[inclusive];
  if (node[exclusive] === true && bound !== undefined) node[exclusive] = bound;
  else if (typeof node[exclusive] === 'boolean') delete node[exclusive];
}
