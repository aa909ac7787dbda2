import { isObject, type Json, type JsonObject, type Path } from '#kernel';

export type Schema = JsonObject | boolean;

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

export const holdsSchema = words(`
  additionalProperties unevaluatedProperties propertyNames items additionalItems unevaluatedItems contains
  not if then else contentSchema`);
export const holdsList = words('allOf anyOf oneOf prefixItems');
export const holdsMap = words('properties patternProperties dependentSchemas dependencies $defs definitions');

export const counts = words(
  'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
);
export const bounds = words('minimum maximum exclusiveMinimum exclusiveMaximum');
export const flags = words('uniqueItems readOnly writeOnly deprecated nullable');
export const refs = words('$ref $recursiveRef $dynamicRef');
export const texts = words('title description format pattern $id $schema $anchor $dynamicAnchor $comment');

const others = words(`
  type enum const required dependentRequired multipleOf default examples example id $recursiveAnchor $vocabulary
  contentEncoding contentMediaType discriminator externalDocs xml components`);

const keywords = new Set(
  [holdsSchema, holdsList, holdsMap, counts, bounds, flags, refs, texts, others].flatMap((set) => [...set]),
);

export const isKeyword = (key: string): boolean => keywords.has(key);

/** The values that `node` holds where a schema belongs, each with its path from `node`. */
export function subschemasOf(node: JsonObject): [Path, Json][] {
  const found: [Path, Json][] = [];
  for (const [key, value] of Object.entries(node)) {
    if (Array.isArray(value) && (holdsList.has(key) || key === 'items')) {
      for (const [index, item] of value.entries()) found.push([[key, index], item]);
    } else if (holdsSchema.has(key)) {
      found.push([[key], value]);
    } else if (holdsMap.has(key) && isObject(value)) {
      for (const [name, item] of Object.entries(value)) {
        if (key !== 'dependencies' || !Array.isArray(item)) found.push([[key, name], item]);
      }
    }
  }
  return found;
}

export const listAt = (node: JsonObject, key: string): Json[] => (Array.isArray(node[key]) ? node[key] : []);
export const mapAt = (node: JsonObject, key: string): JsonObject => (isObject(node[key]) ? node[key] : {});

export const isNullBranch = (branch: Json): boolean => isObject(branch) && branch.type === 'null';

/** Subschemas that describe the same value as `node`. `if` and `not` only ask about it. */
export function describingSubschemas(node: JsonObject): (Json | undefined)[] {
  return [
    ...['allOf', 'anyOf', 'oneOf'].flatMap((key) => listAt(node, key)),
    ...Object.values(mapAt(node, 'dependentSchemas')),
    node.then,
    node.else,
  ];
}

export const isSecret = (node: JsonObject): boolean => node.writeOnly === true || node.format === 'password';
