import type { Difference } from '#contracts';
import {
  canonicalJson,
  compareNumbers,
  formatPath,
  isNumber,
  limits,
  shorten,
  textIn,
  type Json,
  type Path,
  type Sentence,
} from '#kernel';
import { say } from '../sentences.js';
import { formatExamples } from './formats.js';
import type { Shape } from './shape.js';
import { describeTypes } from './types.js';

type Note = (text: Sentence, more: Partial<Difference>) => void;

const loosensIf = (looser: boolean): Partial<Difference> => ({ loosens: looser ? 'limit' : undefined });
/** For a change that goes one way or the other. */
const tighterIf = (tighter: boolean): Partial<Difference> => ({ breaking: tighter, ...loosensIf(!tighter) });

export const lowerBounds = [
  'minimum',
  'exclusiveMinimum',
  'minLength',
  'minItems',
  'minProperties',
  'minContains',
];
export const upperBounds = [
  'maximum',
  'exclusiveMaximum',
  'maxLength',
  'maxItems',
  'maxProperties',
  'maxContains',
];
/** Whether one value of these implies another cannot be told in general, so any new value may refuse more. */
const constraints = [
  'pattern',
  'format',
  'multipleOf',
  'uniqueItems',
  'dependentRequired',
  'propertyNames',
  'contains',
  'not',
  'if',
];
const annotations = ['description', 'default'];

/**
 * How two schemas differ, by argument. A change is breaking where arguments that passed may now be refused, and it
 * loosens where arguments that were refused may now pass, or a value that was masked is no longer.
 */
export function diffShapes(oldRoot: Shape, newRoot: Shape, at: Path = []): Difference[] {
  const found: Difference[] = [];
  const seen = new Map<Shape, Set<Shape>>();
  const waiting: [Shape, Shape, Path][] = [[oldRoot, newRoot, at]];

  // Two recursive schemas can pair up in very many ways.
  for (const [old, now, path] of waiting) {
    const partners = seen.get(old) ?? new Set();
    if (partners.has(now) || (old.blank && now.blank) || waiting.length > 20 * limits.schemaNodesMax)
      continue;
    seen.set(old, partners.add(now));
    const noteAt =
      (where: Path): Note =>
      (text, more) =>
        found.push({ path: formatPath(where), ...text, breaking: false, ...more });
    compareValues(old, now, noteAt(path));
    compareKeywords(old, now, noteAt(path));
    // Only the top level refuses undeclared names by default.
    const takesOthers = (shape: Shape): boolean =>
      !['additionalProperties', 'unevaluatedProperties'].some((key) => shape.annotation(key) === false) &&
      (old !== oldRoot || shape.admits('\0'));

    for (const name of new Set([...old.declared, ...now.declared])) {
      const note = noteAt([...path, name]);
      const [wasRequired, isRequired] = [old.required.has(name), now.required.has(name)];
      if (now.forbids(name) !== old.forbids(name))
        note(now.forbids(name) ? say('diff_forbidden') : say('diff_allowed'), tighterIf(now.forbids(name)));
      else if (!now.declared.has(name) && holdsSecret(old.child(name)))
        note(say('diff_removed_with_mask'), { breaking: true, loosens: 'mask' });
      else if (!now.declared.has(name))
        note(say('diff_removed'), { breaking: true, ...loosensIf(takesOthers(now)) });
      else if (!isRequired && timesRequired(now, name) !== timesRequired(old, name) && !wasRequired) {
        const more = timesRequired(now, name) > timesRequired(old, name);
        note(say(more ? 'diff_required_more' : 'diff_required_less'), tighterIf(more));
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      } else if (!old.declared.has(name)) {
        note(say(isRequired ? 'diff_new_required' : 'diff_new_optional'), { breaking: isRequired });
        // It may have had a limit or a mask as one of the undeclared names.
        if (!old.child(name).blank) waiting.push([old.child(name), now.child(name), [...path, name]]);
      } else {
        if (wasRequired !== isRequired)
          note(isRequired ? say('diff_required') : say('diff_optional'), tighterIf(isRequired));
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      }
    }
    if (takesOthers(old) !== takesOthers(now))
      noteAt(path)(
        say(takesOthers(now) ? 'diff_takes_undeclared' : 'diff_refuses_undeclared'),
        tighterIf(takesOthers(old)),
      );
    waiting.push([old.child('\0'), now.child('\0'), [...path, '*']]);
    for (let index = 0; index <= Math.max(old.tupleLength, now.tupleLength); index++)
      waiting.push([old.child(index), now.child(index), [...path, index]]);
  }
  return found;
}

const timesRequired = (shape: Shape, name: string): number =>
  shape
    .valuesOf('required')
    .flat()
    .filter((other) => other === name).length;

function holdsSecret(root: Shape): boolean {
  const shapes = new Set([root]);
  for (const shape of shapes) {
    if (shape.secret) return true;
    if (shapes.size > limits.schemaNodesMax) break;
    for (const name of [...shape.declared, '\0']) shapes.add(shape.child(name));
    shapes.add(shape.items);
  }
  return false;
}

function compareValues(old: Shape, now: Shape, note: Note): void {
  const typesOf = ({ types }: Shape): Sentence => (types ? describeTypes(types) : say('type_any'));
  const takesMore = (one: Shape, { types }: Shape): boolean =>
    types !== undefined && (!one.types || [...one.types].some((type) => !types.has(type)));
  if (typesOf(old).message !== typesOf(now).message)
    note(say('diff_type', { before: typesOf(old), after: typesOf(now) }), {
      breaking: takesMore(old, now),
      ...loosensIf(takesMore(now, old)),
    });

  const [had, has] = [old.onlyValues(), now.onlyValues()];
  const without = (values: ReadonlySet<string>, others?: ReadonlySet<string>): string =>
    shorten([...values].filter((value) => !others?.has(value)).join(', '), 300);
  if (has && !had) note(say('diff_only_values', { values: without(has) }), tighterIf(true));
  if (had && !has) note(say('diff_any_value'), tighterIf(false));
  if (had && has && without(had, has))
    note(say('diff_fewer_values', { values: without(had, has) }), tighterIf(true));
  if (had && has && without(has, had))
    note(say('diff_more_values', { values: without(has, had) }), tighterIf(false));

  if (old.secret !== now.secret)
    note(now.secret ? say('diff_masked') : say('diff_unmasked'), {
      loosens: old.secret ? 'mask' : undefined,
    });
  const isExclusive = (shape: Shape): boolean => shape.valuesOf('oneOf').length > 0;
  const forms = (shape: Shape): number =>
    [...shape.valuesOf('anyOf'), ...shape.valuesOf('oneOf')].flat().length;
  if (isExclusive(old) !== isExclusive(now) && forms(old) > 0 && forms(now) > 0 && old.declared.size > 0)
    note(say(isExclusive(now) ? 'diff_one_form' : 'diff_several_forms'), tighterIf(isExclusive(now)));
}

function compareKeywords(old: Shape, now: Shape, note: Note): void {
  for (const keyword of [...lowerBounds, ...upperBounds, ...constraints, ...annotations]) {
    const valuesIn = (shape: Shape): Json[] =>
      shape.valuesOf(keyword).filter((value) => keyword !== 'format' || value !== 'password');
    const only = (shape: Shape, other: Shape): Json[] => {
      const known = new Set(valuesIn(other).map(canonicalJson));
      return valuesIn(shape).filter((value) => !known.has(canonicalJson(value)));
    };
    const [removed, added] = [only(old, now), only(now, old)];
    const [[before], [after]] = [removed, added];
    const isLimit = !annotations.includes(keyword);
    if (isLimit && valuesIn(now).length > 0 && old.alwaysHas(keyword) && !now.alwaysHas(keyword))
      note(say('diff_keyword_partial', { keyword }), tighterIf(false));
    if (before === undefined && after === undefined) continue;
    const direction = lowerBounds.includes(keyword) ? -1 : upperBounds.includes(keyword) ? 1 : 0;
    const isLooser = (value: Json | undefined, than: Json | undefined): boolean =>
      value === false || (isNumber(value) && isNumber(than) && direction * compareNumbers(value, than) > 0);
    const isLost = (value: Json): boolean =>
      (keyword !== 'format' || Object.hasOwn(formatExamples, textIn(value))) &&
      !(added.length > 0 ? added : [undefined]).every((other) => isLooser(value, other));
    const what = before === undefined ? 'added' : after === undefined ? 'removed' : 'changed';
    note(say(`diff_keyword_${what}`, { keyword }), {
      breaking: isLimit && !added.every((value) => isLooser(value, before)),
      ...loosensIf(isLimit && removed.some(isLost)),
      before,
      after,
    });
  }
}
