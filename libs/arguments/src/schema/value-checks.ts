import {
  canonicalJson,
  compareNumbers,
  isMultipleOf,
  isNumber,
  isObject,
  textIn,
  type Json,
  type JsonNumber,
  type JsonObject,
} from '#kernel';
import type { Pattern } from '../pattern.js';
import { TooCostly, type Check, type Compiled, type Evaluation } from './evaluation.js';
import { formats } from './formats.js';
import { listAt, mapAt } from './keywords.js';
import { hasType } from './types.js';

/** What a keyword needs from the schema around it. */
export interface Compiler {
  readonly schema: (node: Json | undefined) => Compiled;
  readonly target: (node: JsonObject) => Compiled;
  readonly pattern: (source: string) => Pattern;
  /** The schema, and all that it brings in by `$ref` and `allOf`. */
  readonly partsOf: (schema: Json) => JsonObject[];
}

export type Keyword = (operand: Json, node: JsonObject, compiler: Compiler) => Check;

type Test = (value: Json, evaluation: Evaluation) => boolean;

export function matches(pattern: Pattern, text: string, { meter }: Evaluation): boolean {
  meter.spend(10 + pattern.cost(text));
  const found = pattern.test(text);
  if (found === undefined) throw new TooCostly();
  return found;
}

function canonical(value: Json, { meter }: Evaluation): string {
  const text = canonicalJson(value);
  meter.spend(text.length);
  return text;
}

function isAmong(choices: readonly Json[]): Test {
  const strings = new Set(choices.filter((choice) => typeof choice === 'string'));
  const others = new Set(choices.filter((choice) => typeof choice !== 'string').map(canonicalJson));
  const nests = (value: Json): boolean => isObject(value) || Array.isArray(value);
  const scalarsOnly = !choices.some(nests);
  return (value, evaluation) =>
    typeof value === 'string'
      ? strings.has(value)
      : !(scalarsOnly && nests(value)) && others.has(canonical(value, evaluation));
}

const numeric =
  (fits: (value: JsonNumber, operand: JsonNumber) => boolean) =>
  (operand: Json): Test =>
  (value, { meter }) => {
    if (!isNumber(value) || !isNumber(operand)) return true;
    // It may be reckoned in decimal.
    meter.spend(50);
    return fits(value, operand);
  };

/** Undefined for a value of another type. */
type Size = (value: Json, evaluation: Evaluation) => number | undefined;

const characters: Size = (value, { meter }) => {
  if (typeof value !== 'string') return undefined;
  meter.spend(value.length);
  return value.replace(/[\u{10000}-\u{10ffff}]/gu, '.').length;
};
const items: Size = (value) => (Array.isArray(value) ? value.length : undefined);
const members: Size = (value, { meter }) => {
  if (!isObject(value)) return undefined;
  const { length } = Object.keys(value);
  meter.spend(length);
  return length;
};

const atLeast =
  (size: Size) =>
  (operand: Json): Test =>
  (value, evaluation) =>
    (size(value, evaluation) ?? Infinity) >= Number(operand);
const atMost =
  (size: Size) =>
  (operand: Json): Test =>
  (value, evaluation) =>
    (size(value, evaluation) ?? 0) <= Number(operand);

const tests: Record<string, (operand: Json, compiler: Compiler) => Test> = {
  type(operand) {
    const types = [...new Set([operand].flat())];
    return (value) => types.some((type) => hasType(value, type));
  },
  const: (operand) => isAmong([operand]),
  enum: (operand) => isAmong(Array.isArray(operand) ? operand : []),
  maximum: numeric((value, bound) => compareNumbers(value, bound) <= 0),
  minimum: numeric((value, bound) => compareNumbers(value, bound) >= 0),
  exclusiveMaximum: numeric((value, bound) => compareNumbers(value, bound) < 0),
  exclusiveMinimum: numeric((value, bound) => compareNumbers(value, bound) > 0),
  multipleOf: numeric(isMultipleOf),
  maxLength: atMost(characters),
  minLength: atLeast(characters),
  maxItems: atMost(items),
  minItems: atLeast(items),
  maxProperties: atMost(members),
  minProperties: atLeast(members),
  pattern(operand, compiler) {
    const pattern = compiler.pattern(textIn(operand));
    return (value, evaluation) => typeof value !== 'string' || matches(pattern, value, evaluation);
  },
  format(operand) {
    const fits = Object.hasOwn(formats, textIn(operand)) ? formats[textIn(operand)] : undefined;
    return (value, { meter }) => {
      if (!fits || typeof value !== 'string') return true;
      meter.spend(value.length);
      return fits(value);
    };
  },
  uniqueItems:
    (wanted) =>
    (value, { meter }) => {
      if (!wanted || !Array.isArray(value)) return true;
      const texts = value.map(canonicalJson);
      meter.spend(texts.reduce((length, text) => length + text.length, 0));
      return new Set(texts).size === value.length;
    },
};

/** Visits the entries of `map` that a value has a member for. A wide schema costs no more than the value's own size. */
export function eachPresent<T>(
  map: ReadonlyMap<string, T>,
): (value: JsonObject, evaluation: Evaluation, fits: (entry: T, name: string) => boolean) => boolean {
  const names = map.size <= 32 ? [...map.keys()] : undefined;
  return (value, evaluation, fits) =>
    evaluation.every(names ?? Object.keys(value), (name) => {
      const entry = map.get(name);
      return entry === undefined || !Object.hasOwn(value, name) || fits(entry, name);
    });
}

const hasAll = (
  value: JsonObject,
  names: readonly Json[],
  evaluation: Evaluation,
  property?: string,
): boolean =>
  evaluation.every(
    names,
    (name) =>
      Object.hasOwn(value, textIn(name)) ||
      evaluation.fail('required', name, { missingProperty: textIn(name), property }),
  );

/** The keywords that hold no subschema. */
export const valueKeywords: Readonly<Record<string, Keyword>> = {
  ...Object.fromEntries(
    Object.entries(tests).map(([keyword, compile]): [string, Keyword] => [
      keyword,
      (operand, _, compiler) => {
        const test = compile(operand, compiler);
        return (value, evaluation) => test(value, evaluation) || evaluation.fail(keyword, operand);
      },
    ]),
  ),
  required(_, node) {
    const names = listAt(node, 'required');
    return (value, evaluation) => !isObject(value) || hasAll(value, names, evaluation);
  },
  dependentRequired(_, node) {
    const needs = mapAt(node, 'dependentRequired');
    const each = eachPresent(new Map(Object.keys(needs).map((name) => [name, listAt(needs, name)])));
    return (value, evaluation) =>
      !isObject(value) || each(value, evaluation, (names, name) => hasAll(value, names, evaluation, name));
  },
};
