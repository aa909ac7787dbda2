import { isCallerValue, testsItem, type Conditions, type Tests } from '#contracts';
import { canonicalJson, type Json } from '#kernel';
import { compileConditions } from './match-conditions.js';

const nobody = { name: '', attributes: {} };

/** True only where it is certain that an `allow`'s conditions and a stricter rule's share no call, but for the bound where two ranges meet. */
export const excludeEachOther = (allow: Conditions = {}, stricter: Conditions = {}): boolean =>
  Object.entries(allow).some(
    ([path, tests]) => Object.hasOwn(stricter, path) && testsExclude(tests, stricter[path] ?? {}),
  );

function testsExclude(allow: Tests, stricter: Tests): boolean {
  if (stricter.exists !== undefined && allow.exists === !stricter.exists) return true;
  const [items, others] = [allow.every, stricter.some ?? stricter.every];
  if (items && others) {
    if (testsItem(items) && testsItem(others)) return testsExclude(items, others);
    return !testsItem(items) && !testsItem(others) && excludeEachOther(items, others);
  }
  const operands = [allow, stricter].flatMap(operandsOf);
  if (!operands.some(isCallerValue)) return literalsExclude(allow, stricter);
  // Where both compare with one and the same value of the caller, any number can stand for it.
  return (
    new Set(operands.map(canonicalJson)).size === 1 &&
    literalsExclude(againstZero(allow), againstZero(stricter))
  );
}

const comparisonsOf = (tests: Tests): [string, unknown][] =>
  Object.entries(tests).filter(([operator]) => operator !== 'exists');

const operandsOf = (tests: Tests): unknown[] => comparisonsOf(tests).flatMap(([, operand]) => operand);

const againstZero = (tests: Tests): Tests =>
  Object.fromEntries(
    comparisonsOf(tests).map(([operator]) => [operator, /^(in|notIn)$/.test(operator) ? [0] : 0]),
  );

const listed = ({ eq, in: among }: Tests): Json[] | undefined =>
  (eq === undefined ? among : [eq]) as Json[] | undefined;

function literalsExclude(allow: Tests, stricter: Tests): boolean {
  const [allowing, holding] = [
    compileConditions({ value: allow }, 'all'),
    compileConditions({ value: stricter }, 'any'),
  ];
  const allows = (value: Json): boolean => allowing({ value }, nobody) === true;
  const holds = (value: Json): boolean => holding({ value }, nobody) !== false;
  const passesNone = (values: Json[]): boolean => !values.some((value) => allows(value) && holds(value));
  const values = listed(allow) ?? listed(stricter);
  if (values) return passesNone(values);
  const bounds = [allow, stricter].flatMap(operandsOf);
  const isRange = (allow.lt ?? allow.lte ?? allow.gt ?? allow.gte) !== undefined;
  if (!isRange || !bounds.every((bound) => typeof bound === 'number')) return false;
  // One number in each stretch between the bounds stands for all of it.
  const sorted = [-Infinity, ...new Set(bounds.toSorted((a, b) => a - b))];
  const between = sorted.map((bound, index) => (bound + (sorted[index + 1] ?? Infinity)) / 2);
  return passesNone(between.some(allows) && between.some(holds) ? between : bounds);
}
