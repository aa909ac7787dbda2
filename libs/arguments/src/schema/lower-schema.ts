import { isObject, limits, mapMembers, textIn, type Json, type JsonObject } from '#kernel';
import { bounds, counts, holdsList, holdsSchema, listAt, mapAt, refs, type Schema } from './keywords.js';
import { References, type Resource } from './references.js';

/** A schema in draft 2020-12 alone, where every reference is a plain `#/$defs/N`. */
export interface Lowered {
  readonly root: Schema;
  readonly defs: readonly Schema[];
  readonly dangling: boolean;
  /** `resolved`: a dynamic reference leads elsewhere than a plain one would. `unresolved`: they have too many meanings to follow. */
  readonly dynamic?: 'resolved' | 'unresolved';
}

/** What the dynamic anchors mean on one way through the schema: the outermost of each name wins. */
class Scope {
  readonly inner = new Map<Resource, Scope>();
  readonly lowered = new Map<JsonObject, JsonObject>();
  readonly defIndexes = new Map<Json, number>();

  constructor(readonly anchors: ReadonlyMap<string, JsonObject>) {}
}

const refPrefix = '#/$defs/';

export const targetOf = (node: JsonObject, { defs }: Lowered): Schema | undefined =>
  typeof node.$ref === 'string' ? defs[Number(node.$ref.slice(refPrefix.length))] : undefined;

const copied = new Set([
  ...'type enum const required dependentRequired multipleOf uniqueItems pattern format'.split(' '),
  ...'writeOnly description default title examples deprecated x-mcp-header'.split(' '),
  ...bounds,
]);

/**
 * The drafts' keywords do not clash, so one pass reads them all, whatever `$schema` says.
 * Dynamic references are resolved here, so that masking and repair follow them as validation does.
 */
export function lowerSchema(schema: JsonObject, { followDynamic = true } = {}): Lowered {
  const references = new References(schema);
  const outside = new Scope(new Map());
  const targets: [Json, Scope][] = [];
  let dangling = false;
  let dynamic: Lowered['dynamic'];
  let copies = 0;

  function enter(outer: Scope, resource: Resource): Scope {
    if (copies > limits.schemaCopiesMax) dynamic = 'unresolved';
    if (!followDynamic || dynamic === 'unresolved') return outside;
    const known = outer.inner.get(resource);
    if (known) return known;
    const added = [...resource.dynamicAnchors].filter(
      ([name]) => references.isContested(name) && !outer.anchors.has(name),
    );
    const scope = added.length > 0 ? new Scope(new Map([...outer.anchors, ...added])) : outer;
    if (scope !== outer) copies += scope.anchors.size;
    outer.inner.set(resource, scope);
    return scope;
  }

  function refer(from: JsonObject, keyword: string, scope: Scope): JsonObject {
    const plain = references.resolve(from, textIn(from[keyword]))?.schema;
    dangling ||= plain === undefined;
    const name = references.dynamicName(from, keyword, plain ?? false);
    const target = (name === undefined ? undefined : scope.anchors.get(name)) ?? plain ?? false;
    if (name !== undefined && target !== plain) dynamic ??= 'resolved';
    if (!scope.defIndexes.has(target)) scope.defIndexes.set(target, targets.push([target, scope]) - 1);
    return { $ref: `${refPrefix}${scope.defIndexes.get(target)}` };
  }

  function lower(node: Json, outer: Scope): Schema {
    if (outer !== outside) copies++;
    if (!isObject(node)) return node !== false;
    const resource = references.resourceOf(node);
    const scope = enter(outer, resource);
    const known = scope.lowered.get(node);
    if (known) return known;
    const out = lowerKeywords(
      node,
      (child) => lower(child, scope),
      (keyword) => refer(node, keyword, scope),
    );
    // Only since 2020-12 do the items that `contains` finds count as evaluated.
    if (out.contains !== undefined && resource.dialect.includes('2019-09')) out.containsEvaluates = false;
    scope.lowered.set(node, out);
    return out;
  }

  const root = lower(schema, outside);
  const defs: Schema[] = [];
  // Lowering a target can add more, and the loop sees them.
  for (const [target, scope] of targets) defs.push(lower(target, scope));
  return { root, defs, dangling, dynamic };
}

function lowerKeywords(
  node: JsonObject,
  lower: (child: Json) => Schema,
  refer: (keyword: string) => JsonObject,
): JsonObject {
  const out: JsonObject = {};
  const also: Json[] = [];
  for (const [key, value] of Object.entries(node)) {
    if (copied.has(key)) out[key] = value;
    else if (counts.has(key)) out[key] = Number(value);
    else if (refs.has(key) && typeof value === 'string') also.push(refer(key));
    else if (holdsList.has(key)) out[key] = listAt(node, key).map(lower);
    else if (holdsSchema.has(key) && !/^(items|additionalItems|contentSchema)$/.test(key))
      out[key] = lower(value);
    else if (/^(properties|patternProperties|dependentSchemas)$/.test(key))
      out[key] = mapMembers(mapAt(node, key), lower);
  }

  const tuple = Array.isArray(node.items);
  if (listAt(node, 'items').length > 0) out.prefixItems = listAt(node, 'items').map(lower);
  const rest = tuple ? node.additionalItems : node.items;
  if (rest !== undefined) out.items = lower(rest);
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

function lowerExclusive(node: JsonObject, exclusive: string, inclusive: string): void {
  const bound = node[inclusive];
  if (node[exclusive] === true && bound !== undefined) node[exclusive] = bound;
  else if (typeof node[exclusive] === 'boolean') delete node[exclusive];
}
