import type { FuncKeywordDefinition } from 'ajv';
import {
  canonicalJson,
  compareNumbers,
  ExactNumber,
  isInteger,
  isMultipleOf,
  isNumber,
  isObject,
  mapMembers,
  type Json,
  type JsonNumber,
} from '#kernel';

// Ajv knows only doubles. It gets a copy in which each exact number is a stand-in of the same type,
// and the keywords that look at a number's value are replaced by ones that look at the original.

const originals = new WeakMap<object, Json>();

function holdsExact(value: Json): boolean {
  return (
    value instanceof ExactNumber ||
    (typeof value === 'object' && value !== null && Object.values(value).some(holdsExact))
  );
}

function standIn(value: Json): Json {
  if (value instanceof ExactNumber) return isInteger(value) ? 0 : 0.5;
  if (!Array.isArray(value) && !isObject(value)) return value;
  const copy = Array.isArray(value) ? value.map(standIn) : mapMembers(value, standIn);
  originals.set(copy, value);
  return copy;
}

export const forAjv = (value: Json): Json => (holdsExact(value) ? standIn(value) : value);

interface Place {
  parentData?: object;
  parentDataProperty?: string | number;
}

function original(data: Json, place: Place | undefined): Json {
  if (typeof data === 'object' && data !== null) return originals.get(data) ?? data;
  const parent = typeof data === 'number' && place?.parentData ? originals.get(place.parentData) : undefined;
  return parent ? ((parent as Record<string | number, Json>)[place?.parentDataProperty ?? ''] ?? data) : data;
}

function keyword(name: string, compile: (operand: Json) => (value: Json) => boolean): FuncKeywordDefinition {
  return {
    keyword: name,
    errors: false,
    compile(operand: Json) {
      const fits = compile(operand);
      return (data: Json, place?: Place) => fits(original(data, place));
    },
  };
}

const numeric = (
  name: string,
  fits: (value: JsonNumber, operand: JsonNumber) => boolean,
): FuncKeywordDefinition =>
  keyword(name, (operand) => (value) => !isNumber(value) || !isNumber(operand) || fits(value, operand));

function oneOf(values: Json[]): (value: Json) => boolean {
  const texts = new Set(values.map(canonicalJson));
  const scalarsOnly = values.every((value) => !isObject(value) && !Array.isArray(value));
  return (value) =>
    !(scalarsOnly && (isObject(value) || Array.isArray(value))) && texts.has(canonicalJson(value));
}

export const exactKeywords: readonly FuncKeywordDefinition[] = [
  numeric('minimum', (value, bound) => compareNumbers(value, bound) >= 0),
  numeric('maximum', (value, bound) => compareNumbers(value, bound) <= 0),
  numeric('exclusiveMinimum', (value, bound) => compareNumbers(value, bound) > 0),
  numeric('exclusiveMaximum', (value, bound) => compareNumbers(value, bound) < 0),
  numeric('multipleOf', isMultipleOf),
  keyword('const', (operand) => oneOf([operand])),
  keyword('enum', (operand) => oneOf(Array.isArray(operand) ? operand : [])),
  // Ajv's own compares every pair.
  keyword(
    'uniqueItems',
    (wanted) => (value) =>
      !wanted || !Array.isArray(value) || new Set(value.map(canonicalJson)).size === value.length,
  ),
];
