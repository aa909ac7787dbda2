import {
  isCallerValue,
  testsItem,
  type Attributes,
  type Conditions,
  type Operator,
  type Tests,
} from '#contracts';
import { compareNumbers, foldCase, isNumber, isObject, member, typeOf, type Json } from '#kernel';
import { compilePattern } from '../pattern.js';

/** Undefined means that it cannot be told, as for a value that is missing or of the wrong type. */
export type Truth = boolean | undefined;

export interface Caller {
  readonly name: string;
  readonly attributes: Attributes;
}

export type Matcher = (value: Json, caller: Caller) => Truth;

const missing = Symbol('missing');
const unclear = Symbol('unclear');
type Test = (value: Json | typeof missing | typeof unclear, caller: Caller) => Truth;

export function compileConditions(conditions: Conditions): Matcher {
  const parts = Object.entries(conditions).map(([path, tests]): Matcher => {
    const steps = path.split('.');
    const test = compileTests(tests);
    return (root, caller) => test(find(root, steps), caller);
  });
  return (root, caller) => all(parts.map((part) => part(root, caller)));
}

const all = (truths: readonly Truth[]): Truth =>
  truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;

function find(root: Json, steps: readonly string[]): Json | typeof missing | typeof unclear {
  let value = root;
  for (const [index, step] of steps.entries()) {
    // A name may itself have dots. Where both readings are there, an upstream could take either.
    const dotted = steps.slice(index).join('.');
    if (
      dotted !== step &&
      isObject(value) &&
      Object.keys(value).some((key) => foldCase(key) === foldCase(dotted))
    ) {
      return Object.hasOwn(value, step) ? unclear : find(value, [dotted]);
    }
    let next: Json | undefined;
    if (Array.isArray(value) && /^\d+$/.test(step)) next = value[Number(step)];
    else if (!isObject(value)) return unclear;
    else {
      // Where the schema declares nothing, an upstream could still read `Amount` as `amount`.
      const folded = foldCase(step);
      if (Object.keys(value).some((key) => key !== step && foldCase(key) === folded)) return unclear;
      next = member(value, step);
    }
    if (next === undefined) return missing;
    value = next;
  }
  // To some upstreams null is a value, and to others its absence.
  return value ?? unclear;
}

function compileTests({ exists, ...others }: Tests): Test {
  const parts = Object.entries(others).map(([operator, operand]) =>
    compileTest(operator as Operator, operand),
  );
  return (value, caller) => {
    if (value === unclear) return undefined;
    const presence = exists === undefined || exists === (value !== missing);
    return all([presence, ...parts.map((part) => (value === missing ? undefined : part(value, caller)))]);
  };
}

function compileTest(operator: Operator, operand: unknown): Matcher {
  if (operator === 'every' || operator === 'some') {
    const inner = operand as Tests | Conditions;
    const test = testsItem(inner) ? compileTests(inner) : compileConditions(inner);
    return (value, caller) => {
      const truths = Array.isArray(value)
        ? value.map((item) => (item === null ? undefined : test(item, caller)))
        : [undefined];
      // To many upstreams an empty list of regions means all of them.
      if (truths.includes(undefined) || (operator === 'every' && truths.length === 0)) return undefined;
      return operator === 'every' ? !truths.includes(false) : truths.includes(true);
    };
  }
  if (operator === 'matches') {
    const pattern = compilePattern(String(operand));
    return (value) => (pattern.ok && typeof value === 'string' ? pattern.value.test(value) : undefined);
  }
  const compare = comparisons[operator];
  const fixed = ![operand].flat().some(isCallerValue);
  return (value, caller) => compare?.(value, fixed ? (operand as Json) : resolve(operand as Json, caller));
}

/** A missing attribute becomes null, with which nothing compares. */
function resolve(operand: Json, caller: Caller): Json {
  if (Array.isArray(operand)) return operand.map((item) => resolve(item, caller));
  if (!isCallerValue(operand)) return operand;
  if (operand.caller === 'name') return caller.name;
  return member(caller.attributes, operand.caller.slice('attributes.'.length)) ?? null;
}

type Comparison = (value: Json, operand: Json) => Truth;

const equals: Comparison = (value, operand) => {
  if (typeOf(value) !== typeOf(operand)) return undefined;
  if (isNumber(value) && isNumber(operand)) return compareNumbers(value, operand) === 0;
  return typeof value === 'object' ? undefined : value === operand;
};

const isIn: Comparison = (value, list) => {
  if (!Array.isArray(list)) return undefined;
  const truths = list.map((item) => equals(value, item));
  if (truths.includes(true)) return true;
  // "Not in the list" needs an item of the value's type, and no item left unresolved.
  return truths.includes(false) && !list.some((item) => item === null || Array.isArray(item))
    ? false
    : undefined;
};

const not =
  (compare: Comparison): Comparison =>
  (value, operand) => {
    const truth = compare(value, operand);
    return truth === undefined ? undefined : !truth;
  };

const ordered =
  (holds: (order: number) => boolean): Comparison =>
  (value, operand) =>
    isNumber(value) && isNumber(operand) ? holds(compareNumbers(value, operand)) : undefined;

const textual =
  (holds: (value: string, operand: string) => boolean): Comparison =>
  (value, operand) =>
    typeof value === 'string' && typeof operand === 'string' ? holds(value, operand) : undefined;

const comparisons: Partial<Record<Operator, Comparison>> = {
  eq: equals,
  ne: not(equals),
  in: isIn,
  notIn: not(isIn),
  lt: ordered((order) => order < 0),
  lte: ordered((order) => order <= 0),
  gt: ordered((order) => order > 0),
  gte: ordered((order) => order >= 0),
  startsWith: textual((value, prefix) => value.startsWith(prefix)),
  endsWith: textual((value, suffix) => value.endsWith(suffix)),
};
