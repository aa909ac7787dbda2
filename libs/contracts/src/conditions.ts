import { z } from 'zod';
import { isNumber, isObject, limits, type JsonNumber, type Path, type Sentence } from '#kernel';
import { say } from './sentences.js';

export type Literal = string | boolean | JsonNumber;
/** `name`, or `attributes.KEY`. */
export type CallerValue = { caller: string };
export type Operand<T> = T | CallerValue;

/** Tests of one value. All must hold. */
export type Tests = {
  eq?: Operand<Literal>;
  ne?: Operand<Literal>;
  in?: Operand<Operand<Literal>[]>;
  notIn?: Operand<Operand<Literal>[]>;
  lt?: Operand<JsonNumber>;
  lte?: Operand<JsonNumber>;
  gt?: Operand<JsonNumber>;
  gte?: Operand<JsonNumber>;
  startsWith?: Operand<string>;
  endsWith?: Operand<string>;
  matches?: string;
  exists?: boolean;
  every?: Tests | Conditions;
  some?: Tests | Conditions;
};
export type Operator = keyof Tests;

/** Tests by dotted path. All must hold. */
export interface Conditions {
  [path: string]: Tests;
}

export const isCallerValue = (value: unknown): value is CallerValue =>
  isObject(value) &&
  Object.keys(value).length === 1 &&
  typeof value.caller === 'string' &&
  /^(name|attributes\..+)$/.test(value.caller);

const isLiteral = (value: unknown): boolean =>
  typeof value === 'string' || typeof value === 'boolean' || isNumber(value) || isCallerValue(value);

type Expectation = readonly [fits: (operand: unknown) => boolean, wanted: Sentence];

const orCaller = (operand: Sentence): Sentence => say('or_caller_value', { operand });
const literal: Expectation = [isLiteral, orCaller(say('literal_operand'))];
const number: Expectation = [
  (operand) => isNumber(operand) || isCallerValue(operand),
  orCaller(say('number_operand')),
];
const text: Expectation = [
  (operand) => typeof operand === 'string' || isCallerValue(operand),
  orCaller(say('text_operand')),
];
const list: Expectation = [
  (operand) =>
    isCallerValue(operand) ||
    (Array.isArray(operand) &&
      operand.length > 0 &&
      operand.length <= limits.longListItemsMax &&
      operand.every(isLiteral)),
  orCaller(say('list_operand', { max: limits.longListItemsMax })),
];
const nested: Expectation = [isObject, say('nested_operand')];

const operands: Record<Operator, Expectation> = {
  eq: literal,
  ne: literal,
  in: list,
  notIn: list,
  lt: number,
  lte: number,
  gt: number,
  gte: number,
  startsWith: text,
  endsWith: text,
  matches: [(operand) => typeof operand === 'string', say('pattern_operand')],
  exists: [(operand) => typeof operand === 'boolean', say('boolean_operand')],
  every: nested,
  some: nested,
};

const isOperator = (key: string): key is Operator => Object.hasOwn(operands, key);

/** Under `every` and `some`: does this test each item itself, rather than its fields? */
export const testsItem = (inner: object): inner is Tests =>
  Object.entries(inner).some(([key, operand]) => isOperator(key) && operands[key][0](operand)) ||
  !Object.values(inner).every(isObject);

type Report = (path: Path, problem: Sentence) => void;

function checkConditions(conditions: unknown, path: Path, report: Report): void {
  if (!isObject(conditions) || Object.keys(conditions).length === 0) {
    report(path, say('needs_conditions'));
    return;
  }
  for (const [key, tests] of Object.entries(conditions)) {
    if (key.split('.').includes('')) report([...path, key], say('bad_dotted_path'));
    checkTests(tests, [...path, key], report);
  }
}

function checkTests(tests: unknown, path: Path, report: Report): void {
  if (!isObject(tests) || Object.keys(tests).length === 0) {
    report(path, say('needs_operator'));
    return;
  }
  for (const [key, operand] of Object.entries(tests)) {
    const at = [...path, key];
    if (!isOperator(key)) report(at, say('unknown_operator', { operators: Object.keys(operands) }));
    else if (!operands[key][0](operand)) report(at, say('operator_takes', { operand: operands[key][1] }));
    else if (operands[key] === nested && isObject(operand)) {
      (testsItem(operand) ? checkTests : checkConditions)(operand, at, report);
    }
  }
}

export const conditionsSchema = z
  .custom<Conditions>()
  .superRefine((conditions, context) => {
    checkConditions(conditions, [], (path, { message, wording }) =>
      context.addIssue({ code: 'custom', path: [...path], message, params: { wording } }),
    );
  })
  .meta({ type: 'object', description: 'Tests by dotted argument path.', example: { amount: { lte: 100 } } });
