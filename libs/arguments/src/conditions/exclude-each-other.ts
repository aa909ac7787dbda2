import type { Conditions, Tests } from '#contracts';
import { writeJson, type Json } from '#kernel';
import { compileConditions } from './match-conditions.js';

const nobody = { name: '', attributes: {} };

/** True only where it is certain that no call meets both an `allow`'s conditions and a stricter rule's. */
export function excludeEachOther(allow: Conditions = {}, stricter: Conditions = {}): boolean {
  return Object.entries(allow).some(([path, value]) => {
    const other = Object.hasOwn(stricter, path) ? stricter[path] : undefined;
    if (!other || writeJson([value, other]).includes('{"caller":')) return false;
    const [allows, holds] = [compileConditions({ value }, 'all'), compileConditions({ value: other }, 'any')];
    return valuesToTry(value, other)?.every(
      (one) => allows({ value: one }, nobody) !== true || holds({ value: one }, nobody) === false,
    );
  });
}

const listed = ({ eq, in: among }: Tests): Json[] | undefined =>
  (eq === undefined ? among : [eq]) as Json[] | undefined;

/** If any value passes both, one of these does. Undefined where no such list is known. */
function valuesToTry(allow: Tests, stricter: Tests): Json[] | undefined {
  const isRange = [allow.lt, allow.lte, allow.gt, allow.gte].some((bound) => bound !== undefined);
  if (listed(allow) || !isRange) return listed(allow) ?? listed(stricter);
  const operands = [allow, stricter].flatMap((tests) =>
    Object.values({ ...tests, exists: [] }).flat<unknown[]>(),
  );
  if (!operands.every((operand) => typeof operand === 'number')) return undefined;
  // Each number that is named, and one in each stretch between them.
  const points = [-Infinity, ...operands.toSorted((a, b) => a - b), Infinity];
  return points.flatMap((point, index) => [point, (point + (points[index + 1] ?? point)) / 2]);
}
