import {
  compareNumbers,
  isNumber,
  isObject,
  writeJson,
  type Json,
  type JsonObject,
  type Sentence,
} from '#kernel';
import type { Patterns } from '../pattern.js';
import { say } from '../sentences.js';
import { bounds, counts, flags, holdsList, holdsMap, listAt, mapAt, refs, texts } from './keywords.js';
import type { Note } from './rewrite-node.js';
import { hasType, schemaTypes } from './types.js';

const isNames = (value: Json): boolean =>
  Array.isArray(value) && value.every((name) => typeof name === 'string');

/** Reports each keyword of `node` whose value no draft accepts. */
export function checkKeywords(node: JsonObject, patterns: Patterns, refuse: Note): void {
  for (const [key, value] of Object.entries(node)) {
    const fault = faultIn(key, value, node, patterns);
    if (fault) refuse([key], fault);
  }
  for (const source of Object.keys(mapAt(node, 'patternProperties'))) {
    const pattern = patterns.compile(source);
    if (!pattern.ok) refuse(['patternProperties', source], pattern.error);
  }
  if (Object.hasOwn(mapAt(node, 'properties'), '__proto__')) {
    refuse(['properties', '__proto__'], say('property_unsafe'));
  }
}

function faultIn(key: string, value: Json, node: JsonObject, patterns: Patterns): Sentence | false {
  if (counts.has(key))
    return (
      !(Number.isInteger(Number(isNumber(value) ? value : NaN)) && Number(value) >= 0) &&
      say('keyword_needs_count')
    );
  if (flags.has(key)) return typeof value !== 'boolean' && say('keyword_needs_flag');
  if (holdsList.has(key)) return !(Array.isArray(value) && value.length > 0) && say('keyword_needs_schemas');
  if (holdsMap.has(key) && !isObject(value)) return say('keyword_needs_object');
  if ((texts.has(key) || refs.has(key)) && typeof value !== 'string') return say('keyword_needs_string');
  if (bounds.has(key)) {
    // In draft 4, exclusiveMinimum: true turns `minimum` into an exclusive bound.
    const partner =
      key === 'exclusiveMinimum' ? node.minimum : key === 'exclusiveMaximum' ? node.maximum : undefined;
    const draft4 =
      key.startsWith('exclusive') && (value === false || (value === true && partner !== undefined));
    return !isNumber(value) && !draft4 && say('keyword_needs_number');
  }
  switch (key) {
    case 'type': {
      const types = [value].flat();
      const known = types.length > 0 && types.every((type) => schemaTypes.some((name) => name === type));
      return !known && say('unknown_type', { type: writeJson(value), types: [...schemaTypes] });
    }
    case 'enum':
      return !(Array.isArray(value) && value.length > 0) && say('enum_empty');
    case 'required':
      return !isNames(value) && say('keyword_needs_properties');
    case 'dependentRequired':
      return !(isObject(value) && Object.values(value).every(isNames)) && say('keyword_needs_name_map');
    case 'dependencies':
      return (
        Object.values(mapAt(node, key)).some((item) => Array.isArray(item) && !isNames(item)) &&
        say('keyword_needs_names')
      );
    case 'multipleOf':
      return !(isNumber(value) && compareNumbers(value, 0) > 0) && say('keyword_needs_positive');
    case 'pattern': {
      const pattern = patterns.compile(typeof value === 'string' ? value : '');
      return !pattern.ok && pattern.error;
    }
    default:
      return false;
  }
}

const ranges = [
  ['minimum', 'maximum'],
  ['minLength', 'maxLength'],
  ['minItems', 'maxItems'],
] as const;

/** Reports keywords that contradict each other, so that no value fits `node`. */
export function checkSatisfiable(node: JsonObject, report: Note): void {
  const types = [node.type ?? []].flat();
  const values = listAt(node, 'enum');
  if (
    types.length > 0 &&
    values.length > 0 &&
    !values.some((value) => types.some((type) => hasType(value, type)))
  ) {
    report(['enum'], say('enum_of_other_type', { type: writeJson(node.type) }));
  }
  for (const [low, high] of ranges) {
    const [least, most] = [node[low], node[high]];
    if (isNumber(least) && isNumber(most) && compareNumbers(least, most) > 0) {
      report([low], say('range_empty', { high }));
    }
  }
  if (node.additionalProperties !== false || node.patternProperties !== undefined) return;
  for (const [index, name] of listAt(node, 'required').entries()) {
    if (typeof name !== 'string' || Object.hasOwn(mapAt(node, 'properties'), name)) continue;
    report(['required', index], say('required_not_declared', { name }));
  }
}
