import { holdsList, holdsSchema, readOnlyProperty } from '#arguments';
import {
  isObject,
  jsonBytes,
  limits,
  mapMembers,
  objectIn,
  setMember,
  shorten,
  textIn,
  type Json,
  type JsonObject,
  type Sentence,
} from '#kernel';
import { intOrStringMark } from '../schema/read-int-or-string.js';
import { say } from '../sentences.js';
import type { OpenApiDocument } from './document.js';
import { contradicts, readOnlyNames } from './read-only.js';

const copied = new Set(
  `type format enum const required dependentRequired minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
   maxLength pattern minItems maxItems uniqueItems minContains maxContains minProperties maxProperties nullable writeOnly
   deprecated default contentEncoding contentMediaType discriminator ${intOrStringMark}`.split(/\s+/),
);
const maps = ['properties', 'patternProperties', 'dependentSchemas'];
/** Even 3.0, where the rest beside a $ref counts for nothing, is read with these. */
const annotations = ['description', 'nullable', 'x-nullable', 'writeOnly', 'default', 'deprecated'];

const inlineDepthMax = 24;

interface Job {
  readonly from: JsonObject;
  readonly into: JsonObject;
  readonly depth: number;
  /** Set where it is only a part or a branch of a value's schema: the names that the rest makes read-only. */
  readonly readOnly?: ReadonlySet<string>;
}

/** Copies a schema out of its document, with all that it refers to, as the JSON Schema of a request. */
export function extractSchema(
  document: OpenApiDocument,
  schema: JsonObject,
  warn: (note: Sentence) => void,
): JsonObject {
  const { uses, combined } = survey(document, schema);
  const defs = new Map<JsonObject, { name: string; into: JsonObject }>();
  const root: JsonObject = {};
  // Breadth first, so that running out of room costs the deepest details.
  const jobs: Job[] = [{ from: schema, into: root, depth: 0 }];
  let bytes = 0;
  let cut = false;

  function later(from: Json, depth: number, readOnly?: ReadonlySet<string>): Json {
    if (!isObject(from)) return typeof from === 'boolean' ? from : {};
    const into = {};
    jobs.push({ from, into, depth, readOnly });
    return into;
  }

  function refer(reference: string, target: JsonObject): string {
    const base = (reference.split('/').at(-1) ?? '').replace(/[^\w.-]+/g, '_').slice(0, 64);
    const taken = [...defs.values()].some(({ name }) => name === base) || base === '__proto__';
    const def = defs.get(target) ?? {
      name: taken || !base ? `${base}_${defs.size}` : base,
      into: later(target, 0, new Set()) as JsonObject,
    };
    defs.set(target, def);
    return `#/$defs/${def.name}`;
  }

  for (const { from, into, depth, readOnly: inherited } of jobs) {
    const full = jobs.length > limits.importedSchemaNodesMax || bytes > limits.importedSchemaBytesMax;
    // readOnly speaks of an object's properties, and the root's are parameters.
    const readOnly = new Set([
      ...(inherited ?? []),
      ...(from === schema ? [] : readOnlyNames(document, from)),
    ]);
    let node = from;
    for (let hops = 0; typeof node.$ref === 'string'; hops++) {
      const { $ref, ...all } = node;
      const beside = Object.fromEntries(
        Object.entries(all).filter(
          ([key, value]) =>
            document.version === '3.1' ||
            annotations.includes(key) ||
            (key === 'format' && value === 'password'),
        ),
      );
      const target = document.target($ref);
      if (target === undefined) warn(say('openapi_dead_reference', { reference: shorten($ref, 100) }));
      if (target === false) into.not = {};
      const shared =
        isObject(target) &&
        (uses.get(target) ?? 2) > 1 &&
        partsIn(target).length > 0 &&
        !contradicts(document, target, readOnly);
      const clashes = Object.keys(beside).some(
        (key) => !annotations.includes(key) && (key in objectIn(target) || isClosed(objectIn(target))),
      );
      if (isObject(target) && !full && (shared || clashes || depth > inlineDepthMax || hops > 20)) {
        into.$ref = refer($ref, target);
        node = beside;
      } else node = hops > 20 ? beside : { ...objectIn(target), ...beside };
    }

    for (const key of ['$dynamicRef', '$recursiveRef', 'dependencies'])
      if (key in node) warn(say('openapi_keyword_unchecked', { keyword: key }));
    bytes += copyKeywords(node, into, readOnly, full);
    cut ||= full && partsIn(node).length > 0;
    const handedDown = (key: string): Job['readOnly'] =>
      /^(allOf|anyOf|oneOf|then|else|dependentSchemas)$/.test(key)
        ? readOnly
        : /^(if|not)$/.test(key)
          ? new Set()
          : undefined;
    for (const [key, value] of full ? [] : Object.entries(node)) {
      if (Array.isArray(value) && (holdsList.has(key) || key === 'items')) {
        into[key] = value.map((part) =>
          later(key === 'allOf' ? asParent(document, part, value) : part, depth + 1, handedDown(key)),
        );
      } else if (key === 'additionalProperties' && isClosedPart(node, combined)) continue;
      else if (holdsSchema.has(key)) into[key] = later(value, depth + 1, handedDown(key));
      else if (maps.includes(key)) {
        into[key] = mapMembers(objectIn(value), (part, name) =>
          key === 'properties' && readOnly.has(name)
            ? readOnlyProperty()
            : later(part, depth + 1, handedDown(key)),
        );
      }
    }
    if (inherited) continue;
    const names = full
      ? undefined
      : namesOfClosedFamily(document, from, combined)?.filter((name) => !readOnly.has(name));
    if (names?.length) into.propertyNames ??= { enum: names };
    if (full && readOnly.size > 0)
      into.properties = Object.fromEntries([...readOnly].map((name) => [name, readOnlyProperty()]));
  }

  if (cut) warn(say('openapi_schema_cut'));
  const named: JsonObject = {};
  for (const { name, into } of defs.values()) setMember(named, name, into);
  return defs.size > 0 ? { ...root, $defs: named } : root;
}

/** Merged with what stands beside its `$ref`, it would take names or items that it forbids. */
const isClosed = (node: JsonObject): boolean => 'unevaluatedProperties' in node || 'unevaluatedItems' in node;

/** A parent that lists its children would lead back to the child whose `allOf` names it. */
function asParent(document: OpenApiDocument, part: Json, allOf: Json): Json {
  const { $ref } = objectIn(part);
  const parent = objectIn(typeof $ref === 'string' ? document.target($ref) : undefined);
  const { oneOf: _, anyOf: __, ...own } = parent;
  return document.branchesOf(parent).some((branch) => branch.allOf === allOf) ? own : part;
}

/** Returns about how many bytes it added. `bare`: there is room only for what types and masks the value. */
function copyKeywords(
  node: JsonObject,
  into: JsonObject,
  readOnly: ReadonlySet<string>,
  bare: boolean,
): number {
  for (const [key, value] of Object.entries(node)) {
    if (bare ? /^(type|nullable|writeOnly|format)$/.test(key) : copied.has(key))
      into[key] = Array.isArray(value) ? [...value] : value;
  }
  if (node['x-nullable'] === true) into.nullable = true;
  if (into.type === 'file') Object.assign(into, { type: 'string', format: 'binary' });
  if (Array.isArray(into.required))
    into.required = into.required.filter((name) => !readOnly.has(textIn(name)));
  const description = shorten(textIn(node.description).trim() || textIn(node.title).trim(), 1000);
  if (description && !bare) into.description = description;
  const [example = node.example] = Array.isArray(node.examples) ? node.examples : [];
  if (!bare && (typeof example === 'number' || (typeof example === 'string' && example.length <= 100)))
    into.examples = [example];
  return jsonBytes(into) + 20;
}

/**
 * Generators close each class of a family, and so each would refuse the others' fields. The family is closed as a whole
 * instead: these are all the names that it takes. Undefined where it is open, or is closed as it stands.
 */
function namesOfClosedFamily(
  document: OpenApiDocument,
  node: JsonObject,
  combined: Survey['combined'],
): string[] | undefined {
  if (!document.partsOf(node).some((part) => isClosedPart(part, combined))) return undefined;
  const family = document.familyOf(node);
  if (family.some((part) => part.patternProperties ?? part.additionalProperties)) return undefined;
  return [...new Set(family.flatMap(({ properties }) => Object.keys(objectIn(properties))))];
}

const isClosedPart = (node: JsonObject, combined: Survey['combined']): boolean =>
  node.additionalProperties === false && (node.allOf !== undefined || combined.has(node.properties));

const partsIn = (node: JsonObject): Json[] =>
  Object.entries(node).flatMap(([key, value]) => {
    if (maps.includes(key)) return Object.values(objectIn(value));
    return holdsSchema.has(key) || holdsList.has(key) || key === '$ref' ? value : [];
  });

interface Survey {
  /** What is referred to once is written in its place, which is easier to read. */
  readonly uses: Map<JsonObject, number>;
  /** The `properties` that an allOf joins with others. */
  readonly combined: Set<Json | undefined>;
}

function survey(document: OpenApiDocument, schema: JsonObject): Survey {
  const { uses, combined }: Survey = { uses: new Map(), combined: new Set() };
  const nodes = new Set([schema]);
  for (const node of nodes) {
    if (nodes.size > 2 * limits.importedSchemaNodesMax) break;
    const target =
      typeof node.$ref === 'string' && node.$ref.startsWith('#') ? document.target(node.$ref) : undefined;
    if (isObject(target)) uses.set(target, (uses.get(target) ?? 0) + 1);
    const joined = node.allOf ? document.partsOf(node).filter(({ properties }) => properties) : [];
    if (joined.length > 1) for (const { properties } of joined) combined.add(properties);
    for (const part of [target, ...partsIn(node)]) if (isObject(part)) nodes.add(part);
  }
  return { uses, combined };
}
