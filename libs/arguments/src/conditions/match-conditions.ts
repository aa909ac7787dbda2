import {
  isCallerValue,
  testsItem,
  type Attributes,
  type Conditions,
  type Operator,
  type Tests,
} from '#contracts';
import { compareNumbers, foldCase, isNumber, isObject, limits, member, typeOf, type Json } from '#kernel';
import { compilePattern } from '../pattern.js';
import { Expression, Literal } from './operands.js';
import { placesOf, readingsOf, type Readable } from './readings.js';

/** Undefined means that it cannot be told, as for a value that is missing or of the wrong type. */
export type Truth = boolean | undefined;

export interface Caller {
  readonly name: string;
  readonly attributes: Attributes;
}

export type Matcher = (value: Json, caller: Caller) => Truth;

/** On which of a string's readings a test must hold. `written` takes it letter for letter. */
export type Readings = 'all' | 'any' | 'written';

interface Context {
  readonly caller: Caller;
  /** Past this, further readings cannot be told. */
  readonly deadline: number;
}

const missing = Symbol('missing');
const unclear = Symbol('unclear');
type Test<T = Json> = (value: T, context: Context) => Truth;

export function compileConditions(conditions: Conditions, readings: Readings): Matcher {
  const test = compilePaths(conditions, readings);
  return (root, caller) => test(root, { caller, deadline: performance.now() + limits.validationMsMax });
}

function compilePaths(conditions: Conditions, readings: Readings): Test {
  const parts = Object.entries(conditions).map(([path, tests]): Test => {
    const steps = path.split('.');
    const test = compileTests(tests, readings);
    return (root, context) => test(find(root, steps), context);
  });
  return (root, context) => all(parts.map((part) => part(root, context)));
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

function compileTests(
  { exists, ...others }: Tests,
  readings: Readings,
): Test<Json | typeof missing | typeof unclear> {
  const parts = Object.entries(others).map(([operator, operand]) =>
    compileTest(operator as Operator, operand, readings),
  );
  return (value, context) => {
    if (value === unclear) return undefined;
    const presence = exists === undefined || exists === (value !== missing);
    return all([presence, ...parts.map((part) => (value === missing ? undefined : part(value, context)))]);
  };
}

const opposite = { all: 'any', any: 'all', written: 'written' } as const;

function compileTest(operator: Operator, operand: unknown, readings: Readings): Test {
  if (operator === 'every' || operator === 'some') {
    const inner = operand as Tests | Conditions;
    const test = testsItem(inner) ? compileTests(inner, readings) : compilePaths(inner, readings);
    return (value, context) => {
      const truths = Array.isArray(value)
        ? value.map((item) => (item === null ? undefined : test(item, context)))
        : [undefined];
      // To many upstreams an empty list of regions means all of them.
      if (truths.includes(undefined) || (operator === 'every' && truths.length === 0)) return undefined;
      return operator === 'every' ? !truths.includes(false) : truths.includes(true);
    };
  }
  if (operator === 'ne' || operator === 'notIn') {
    const test = compileTest(operator === 'ne' ? 'eq' : 'in', operand, opposite[readings]);
    return (value, context) => {
      const truth = test(value, context);
      return truth === undefined ? undefined : !truth;
    };
  }
  const loose = readings === 'any';
  if (operator === 'matches') {
    const compiled = compilePattern(String(operand));
    const expression = compiled.ok && new Expression(String(operand), compiled.value, loose);
    return (value, context) =>
      expression && typeof value === 'string'
        ? onReadings(value, expression, readings, context, (text, { pattern }) => pattern.test(text))
        : undefined;
  }
  const compare = (value: Json, against: Literal): Truth =>
    comparisons[operator]?.(value, against.value, loose);
  const open = { before: operator === 'endsWith', after: operator === 'startsWith', keepsSigns: loose };
  const fixed = ![operand].flat().some(isCallerValue) && new Literal(operand as Json, open);
  return (value, context) => {
    const against = fixed || new Literal(resolve(operand as Json, context.caller), open);
    return typeof value === 'string'
      ? onReadings(value, against, readings, context, compare)
      : compare(value, against);
  };
}

function onReadings<T extends Readable<T>>(
  value: string,
  operand: T,
  readings: Readings,
  { deadline }: Context,
  test: (value: string, operand: T) => Truth,
): Truth {
  if (readings === 'written') return test(value, operand);
  const decisive = readings === 'any';
  for (const reading of readingsOf(value, operand, decisive)) {
    const truth = performance.now() > deadline ? undefined : test(...reading);
    if (truth !== !decisive) return truth;
  }
  return !decisive;
}

/** A missing attribute becomes null, with which nothing compares. */
function resolve(operand: Json, caller: Caller): Json {
  if (Array.isArray(operand)) return operand.map((item) => resolve(item, caller));
  if (!isCallerValue(operand)) return operand;
  if (operand.caller === 'name') return caller.name;
  return member(caller.attributes, operand.caller.slice('attributes.'.length)) ?? null;
}

/** `loose`: it is enough that a path may name the same place. */
type Comparison = (value: Json, operand: Json, loose: boolean) => Truth;

const equals: Comparison = (value, operand, loose) => {
  if (loose && typeof value === 'string' && typeof operand === 'string')
    return value === operand || (operand.startsWith('/') && placesOf(value, operand).includes(operand));
  if (typeOf(value) !== typeOf(operand)) return undefined;
  if (isNumber(value) && isNumber(operand)) return compareNumbers(value, operand) === 0;
  return typeof value === 'object' ? undefined : value === operand;
};

const isIn: Comparison = (value, list, loose) => {
  if (!Array.isArray(list)) return undefined;
  const truths = list.map((item) => equals(value, item, loose));
  if (truths.includes(true)) return true;
  // "Not in the list" needs an item of the value's type, and no item left unresolved.
  return truths.includes(false) && !list.some((item) => item === null || Array.isArray(item))
    ? false
    : undefined;
};

const ordered =
  (holds: (order: number) => boolean): Comparison =>
  (value, operand) =>
    isNumber(value) && isNumber(operand) ? holds(compareNumbers(value, operand)) : undefined;

const textual =
  (holds: (value: string, operand: string, loose: boolean) => boolean): Comparison =>
  (value, operand, loose) =>
    typeof value === 'string' && typeof operand === 'string' ? holds(value, operand, loose) : undefined;

const comparisons: Partial<Record<Operator, Comparison>> = {
  eq: equals,
  in: isIn,
  lt: ordered((order) => order < 0),
  lte: ordered((order) => order <= 0),
  gt: ordered((order) => order > 0),
  gte: ordered((order) => order >= 0),
  startsWith: textual((value, prefix, loose) =>
    loose
      ? placesOf(value, prefix).some(
          (place) => place.startsWith(prefix) || (place !== '' && `${place}/` === prefix),
        )
      : value.startsWith(prefix),
  ),
  endsWith: textual((value, suffix) => value.endsWith(suffix)),
};
