import { isObject, limits, readStored, setMember, type Json, type JsonObject } from '#kernel';
import type { Aliases } from '../schema/aliases.js';
import { bounds, isNullBranch } from '../schema/keywords.js';
import type { Shape } from '../schema/shape.js';
import { listTypes, type SchemaType } from '../schema/types.js';
import { finishSchema } from './finish-schema.js';
import { isPlainValue, isPortablePattern, joinNotes } from './portable.js';

const kept = [...bounds, 'multipleOf', 'minLength', 'maxLength', 'minItems', 'maxItems'];
// llama.cpp makes a grammar of each pattern, and knows neither shorthand classes nor (?...) groups.
const grammarPattern = /^\^(?:[^\\(]|\\[^a-zA-Z]|\((?!\?))*\$$/;

interface Place {
  readonly shape: Shape;
  readonly node: JsonObject;
  readonly above: readonly Shape[];
  /** It lies under a union or in a tuple, so a bound here may hold in one branch or slot only. */
  readonly branched?: boolean;
  readonly name?: string;
}

/**
 * The schema that a model is shown: no references and no unions of schemas, a type everywhere, properties on every
 * object and items on every list. It is a guide. Calls are checked against the real schema.
 */
export function simplifySchema(root: Shape, aliases: Aliases): JsonObject {
  const schema: JsonObject = {};
  // Breadth first, so that running out of room costs the deepest details.
  const places: Place[] = [{ shape: root, node: schema, above: [] }];
  for (const { shape, node, above, name = '', ...outer } of places) {
    const branched = outer.branched || branches(shape);
    const types = above.length === 0 ? ['object'] : typesOf(shape);
    node.type = types.length === 1 ? (types[0] ?? null) : types;
    annotate(node, shape, branched);
    if (above.length > 0) addValues(node, shape, name);

    const deeper =
      !shape.blank &&
      places.length < limits.modelSchemaNodesMax &&
      above.length < limits.modelSchemaDepthMax &&
      above.filter((other) => other === shape).length < 2;
    const below = (child: Shape, key = name): JsonObject => {
      const place = {
        branched: branched || shape.tupleLength > 0,
        name: key,
        shape: child,
        node: {},
        above: [...above, shape],
      };
      places.push(place);
      return place.node;
    };
    if (types.includes('object')) describeObject(node, shape, deeper ? below : undefined, above.length === 0);
    if (branched && node.additionalProperties === false) delete node.additionalProperties;
    if (types.includes('array')) node.items = deeper ? below(shape.items) : anyItem;
  }
  return finishSchema(schema, aliases, anyItem);
}

const anyItem = {
  type: ['string', 'number', 'boolean', 'object', 'null'],
  properties: {},
  additionalProperties: true,
};

function typesOf({ types, declared }: Shape): SchemaType[] {
  if (!types?.size)
    return declared.size > 0 ? ['object'] : ['string', 'number', 'boolean', 'object', 'array', 'null'];
  return listTypes(types);
}

function branches(shape: Shape): boolean {
  const all = ['anyOf', 'oneOf'].flatMap((key) => shape.valuesOf(key)).flat();
  const conditions = ['if', 'dependentSchemas'].flatMap((key) => shape.valuesOf(key));
  return all.filter((branch) => !isNullBranch(branch)).length > 1 || conditions.length > 0;
}

function addValues(node: JsonObject, shape: Shape, name: string): void {
  const isPlain = (value: Json): boolean => isPlainValue(value, shape, name);
  const choices = [...(shape.onlyValues() ?? [])].map((choice) => readStored(choice));
  if (choices.length > 0 && choices.every(isPlain)) node.enum = choices;
  const fallback = shape.annotation('default');
  if (fallback !== undefined && isPlain(fallback)) node.default = fallback;
}

function annotate(node: JsonObject, shape: Shape, branching: boolean): void {
  const sole = (keyword: string): Json | undefined => {
    const values = shape.valuesOf(keyword);
    return values.length === 1 && !branching ? values[0] : undefined;
  };

  const [pattern, format] = [sole('pattern'), sole('format')];
  const notes = [shape.annotation('description')];
  if (typeof pattern === 'string' && grammarPattern.test(pattern) && isPortablePattern(pattern))
    node.pattern = pattern;
  else if (typeof pattern === 'string') notes.push(`Must match ${pattern}`);
  // The only format that Gemini takes.
  if (format === 'date-time') node.format = format;
  else if (typeof format === 'string') notes.push(`Format: ${format}.`);
  if (shape.tupleLength > 0) {
    const slots = Array.from({ length: shape.tupleLength }, (_, index) =>
      typesOf(shape.child(index)).join(' or '),
    );
    notes.push(`In order: ${slots.join(', ')}.`);
  }
  const description = joinNotes(...notes);
  if (description) node.description = description;
  for (const keyword of kept) {
    const value = sole(keyword);
    if (value !== undefined) node[keyword] = value;
  }
}

function describeObject(
  node: JsonObject,
  shape: Shape,
  below: ((child: Shape, name: string) => JsonObject) | undefined,
  isRoot: boolean,
): void {
  const properties: JsonObject = {};
  node.properties = properties;
  const others = shape.valuesOf('additionalProperties');
  // A grammar made from an object without properties would let the model write only {}.
  const open = others.some(Boolean) || shape.valuesOf('patternProperties').length > 0;
  if (below && others.length === 1 && isObject(others[0]) && shape.valuesOf('patternProperties').length === 0)
    node.additionalProperties = below(shape.child('\0'), '');
  else if (!below || open || (shape.declared.size === 0 && others.length === 0 && !isRoot))
    node.additionalProperties = true;
  else if (others.length > 0) node.additionalProperties = false;
  if (!below) return;
  const names = shape.offered;
  for (const name of names) setMember(properties, name, below(shape.child(name), name));
  if (shape.valuesOf('required').length > 0)
    node.required = [...shape.required].filter((name) => !shape.forbids(name));
}
