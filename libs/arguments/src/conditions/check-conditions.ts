import { isCallerValue, testsItem, type Conditions, type Tests } from '#contracts';
import { isNumber, shorten, type Json, type Path } from '#kernel';
import { compilePattern } from '../pattern.js';
import type { Shape } from '../schema/shape.js';
import { describeTypeOf, describeTypes } from '../schema/types.js';

export interface Misfit {
  readonly path: Path;
  readonly message: string;
}

/** Conditions that arguments of this shape could never be tested by. */
export function misfitsOf(conditions: Conditions, root: Shape): Misfit[] {
  return Object.entries(conditions).flatMap(([key, tests]) => {
    let shape = root;
    for (const steps = key.split('.'); steps.length > 0;) {
      const step = steps.splice(0, shape.declared.has(steps.join('.')) ? steps.length : 1).join('.');
      if (shape.types?.has('array') && /^\d+$/.test(step)) shape = shape.child(Number(step));
      else if (shape.types?.has('object') !== false && shape.admits(step) && !shape.miscased(step))
        shape = shape.child(step);
      else return [{ path: [key], message: `has no argument ${key}${hint(shape)}` }];
    }
    return testMisfits(tests, shape, key).map(({ path, message }) => ({ path: [key, ...path], message }));
  });
}

function hint(shape: Shape): string {
  if (shape.types?.has('array')) return ' (use every or some for the items of a list)';
  return shape.declared.size > 0 ? ` (it has ${shorten([...shape.declared].join(', '), 200)})` : '';
}

function testMisfits(tests: Tests, shape: Shape, name: string): Misfit[] {
  return Object.entries(tests).flatMap(([operator, operand]): Misfit[] => {
    const wrong = samplesOf(operator, operand as Json).find(
      (sample) => !shape.allowsTypeOf(sample) && !(isNumber(sample) && shape.types?.has('integer')),
    );
    if (wrong !== undefined && shape.types) {
      const message = `takes ${name} as ${describeTypes(shape.types)}, and this tests ${describeTypeOf(wrong)}`;
      return [{ path: [operator], message }];
    }
    const inner = operator === 'every' ? tests.every : operator === 'some' ? tests.some : undefined;
    if (!inner) return [];
    const found = testsItem(inner)
      ? testMisfits(inner, shape.child(0), `each of ${name}`)
      : misfitsOf(inner, shape.child(0));
    return found.map(({ path, message }) => ({ path: [operator, ...path], message }));
  });
}

/** Values of the types that an operator can test. */
function samplesOf(operator: string, operand: Json): Json[] {
  if (operator === 'exists') return [];
  if (/^[lg]te?$/.test(operator)) return [0];
  if (/^(every|some)$/.test(operator)) return [[]];
  if (/^(startsWith|endsWith|matches)$/.test(operator)) return [''];
  return [operand].flat().filter((item) => !isCallerValue(item));
}

/** Each `matches` in the conditions, with why it is unusable if it is. */
export function* patternsOf(
  conditions: Conditions,
  at: Path,
): Generator<{ path: Path; source: string; fault?: string }> {
  for (const [key, tests] of Object.entries(conditions)) yield* patternsIn(tests, [...at, key]);
}

function* patternsIn(tests: Tests, at: Path): ReturnType<typeof patternsOf> {
  if (tests.matches !== undefined) {
    const pattern = compilePattern(tests.matches);
    yield { path: [...at, 'matches'], source: tests.matches, fault: pattern.ok ? undefined : pattern.error };
  }
  for (const operator of ['every', 'some'] as const) {
    const inner = tests[operator];
    if (inner)
      yield* testsItem(inner) ? patternsIn(inner, [...at, operator]) : patternsOf(inner, [...at, operator]);
  }
}
