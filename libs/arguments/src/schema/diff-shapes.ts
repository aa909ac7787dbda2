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
} from '#kernel';
import { formatExamples } from './formats.js';
import type { Shape } from './shape.js';
import { describeTypes } from './types.js';

type Note = (message: string, more: Partial<Difference>) => void;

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
      (message, more) =>
        found.push({ path: formatPath(where), message, breaking: false, ...more });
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
        note(now.forbids(name) ? 'is now forbidden' : 'is now allowed', tighterIf(now.forbids(name)));
      else if (!now.declared.has(name) && holdsSecret(old.child(name)))
        note('was removed, with its mask', { breaking: true, loosens: 'mask' });
      else if (!now.declared.has(name))
        note('was removed', { breaking: true, ...loosensIf(takesOthers(now)) });
      else if (!isRequired && timesRequired(now, name) !== timesRequired(old, name) && !wasRequired) {
        const more = timesRequired(now, name) > timesRequired(old, name);
        note(`is required in ${more ? 'more' : 'fewer'} cases`, tighterIf(more));
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      } else if (!old.declared.has(name)) {
        note(`is a new ${isRequired ? 'required' : 'optional'} argument`, { breaking: isRequired });
        // It may have had a limit or a mask as one of the undeclared names.
        if (!old.child(name).blank) waiting.push([old.child(name), now.child(name), [...path, name]]);
      } else {
        if (wasRequired !== isRequired)
          note(isRequired ? 'is now required' : 'is now optional', tighterIf(isRequired));
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      }
    }
    if (takesOthers(old) !== takesOthers(now))
      noteAt(path)(
        `${takesOthers(now) ? 'now takes' : 'no longer takes'} undeclared names`,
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
  const typesOf = ({ types }: Shape): string => (types ? describeTypes(types) : 'any value');
  const takesMore = (one: Shape, { types }: Shape): boolean =>
    types !== undefined && (!one.types || [...one.types].some((type) => !types.has(type)));
  if (typesOf(old) !== typesOf(now))
    note(`was ${typesOf(old)}, and is now ${typesOf(now)}`, {
      breaking: takesMore(old, now),
      ...loosensIf(takesMore(now, old)),
    });

  const [had, has] = [old.onlyValues(), now.onlyValues()];
  const without = (values: ReadonlySet<string>, others?: ReadonlySet<string>): string =>
    shorten([...values].filter((value) => !others?.has(value)).join(', '), 300);
  if (has && !had) note(`now takes only ${without(has)}`, tighterIf(true));
  if (had && !has) note('is no longer limited to a list of values', tighterIf(false));
  if (had && has && without(had, has)) note(`no longer takes ${without(had, has)}`, tighterIf(true));
  if (had && has && without(has, had)) note(`now also takes ${without(has, had)}`, tighterIf(false));

  if (old.secret !== now.secret)
    note(now.secret ? 'is now masked' : 'is no longer masked', { loosens: old.secret ? 'mask' : undefined });
  const isExclusive = (shape: Shape): boolean => shape.valuesOf('oneOf').length > 0;
  const forms = (shape: Shape): number =>
    [...shape.valuesOf('anyOf'), ...shape.valuesOf('oneOf')].flat().length;
  if (isExclusive(old) !== isExclusive(now) && forms(old) > 0 && forms(now) > 0 && old.declared.size > 0)
    note(
      `${isExclusive(now) ? 'must now fit exactly one' : 'may now fit several'} of its forms`,
      tighterIf(isExclusive(now)),
    );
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
      note(`${keyword} no longer holds in every form`, tighterIf(false));
    if (before === undefined && after === undefined) continue;
    const direction = lowerBounds.includes(keyword) ? -1 : upperBounds.includes(keyword) ? 1 : 0;
    const isLooser = (value: Json | undefined, than: Json | undefined): boolean =>
      value === false || (isNumber(value) && isNumber(than) && direction * compareNumbers(value, than) > 0);
    const isLost = (value: Json): boolean =>
      (keyword !== 'format' || Object.hasOwn(formatExamples, textIn(value))) &&
      !(added.length > 0 ? added : [undefined]).every((other) => isLooser(value, other));
    const what = before === undefined ? 'was added' : after === undefined ? 'was removed' : 'changed';
    note(`${keyword} ${what}`, {
      breaking: isLimit && !added.every((value) => isLooser(value, before)),
      ...loosensIf(isLimit && removed.some(isLost)),
      before,
      after,
    });
  }
}
