import { isCallerValue, testsItem, type Conditions, type Tests } from '#contracts';
import { isNumber, shorten, type Json, type Path, type Sentence } from '#kernel';
import { compilePattern } from '../pattern.js';
import type { Shape } from '../schema/shape.js';
import { describeTypeOf, describeTypes } from '../schema/types.js';
import { say } from '../sentences.js';

export type Misfit = Sentence & { readonly path: Path };

/** Conditions that arguments of this shape could never be tested by. */
export function misfitsOf(conditions: Conditions, root: Shape): Misfit[] {
  return Object.entries(conditions).flatMap(([key, tests]) => {
    let shape = root;
    for (const steps = key.split('.'); steps.length > 0;) {
      const step = steps.splice(0, shape.declared.has(steps.join('.')) ? steps.length : 1).join('.');
      if (shape.types?.has('array') && /^\d+$/.test(step)) shape = shape.child(Number(step));
      else if (shape.types?.has('object') !== false && shape.admits(step) && !shape.miscased(step))
        shape = shape.child(step);
      else return [{ path: [key], ...withHint(say('no_such_argument', { key }), shape) }];
    }
    return testMisfits(tests, shape, key).map((misfit) => ({ ...misfit, path: [key, ...misfit.path] }));
  });
}

function withHint(misfit: Sentence, shape: Shape): Sentence {
  if (shape.types?.has('array')) return say('hint_list_items', { misfit });
  const names = shorten([...shape.declared].join(', '), 200);
  return shape.declared.size > 0 ? say('hint_declared', { misfit, names }) : misfit;
}

function testMisfits(tests: Tests, shape: Shape, name: string | Sentence): Misfit[] {
  return Object.entries(tests).flatMap(([operator, operand]): Misfit[] => {
    const wrong = samplesOf(operator, operand as Json).find(
      (sample) => !shape.allowsTypeOf(sample) && !(isNumber(sample) && shape.types?.has('integer')),
    );
    if (wrong !== undefined && shape.types) {
      const misfit = say('tests_other_type', {
        name,
        type: describeTypes(shape.types),
        tested: describeTypeOf(wrong),
      });
      return [{ path: [operator], ...misfit }];
    }
    const inner = operator === 'every' ? tests.every : operator === 'some' ? tests.some : undefined;
    if (!inner) return [];
    const found = testsItem(inner)
      ? testMisfits(inner, shape.child(0), say('each_item_of', { name }))
      : misfitsOf(inner, shape.child(0));
    return found.map((misfit) => ({ ...misfit, path: [operator, ...misfit.path] }));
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
): Generator<{ path: Path; source: string; fault?: Sentence }> {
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
