import { isCallerValue, testsItem, type Conditions, type Operator, type Tests } from '#contracts';
import { shorten, writeJson } from '#kernel';

const phrases: Record<Exclude<Operator, 'exists' | 'every' | 'some'>, string> = {
  eq: 'is',
  ne: 'is not',
  in: 'is one of',
  notIn: 'is none of',
  lt: 'is below',
  lte: 'is at most',
  gt: 'is above',
  gte: 'is at least',
  startsWith: 'starts with',
  endsWith: 'ends with',
  matches: 'matches',
};

/** Conditions in words, such as "amount is at most 100". */
export function describeConditions(conditions: Conditions): string {
  return Object.entries(conditions)
    .map(([path, tests]) => `${path} ${describeTests(tests)}`)
    .join(' and ');
}

function describeTests({ exists, every, some, ...others }: Tests): string {
  const parts = Object.entries(others).map(
    ([operator, operand]) =>
      `${phrases[operator as keyof typeof phrases]} ${shorten(describeOperand(operand), 200)}`,
  );
  if (exists !== undefined) parts.unshift(exists ? 'is given' : 'is left out');
  if (every) parts.push(`has only items ${describeItems(every)}`);
  if (some) parts.push(`has some items ${describeItems(some)}`);
  return parts.join(' and ');
}

const describeItems = (inner: Tests | Conditions): string =>
  testsItem(inner) ? `of which each ${describeTests(inner)}` : `whose ${describeConditions(inner)}`;

function describeOperand(operand: unknown): string {
  if (Array.isArray(operand)) return operand.map(describeOperand).join(', ');
  return isCallerValue(operand)
    ? `the caller's ${operand.caller.replace('attributes.', '')}`
    : writeJson(operand);
}
