import type { Difference } from '#contracts';
import {
  canonicalJson,
  compareNumbers,
  formatPath,
  isNumber,
  limits,
  shorten,
  type Json,
  type Path,
} from '#kernel';
import type { Shape } from './shape.js';
import { describeTypes } from './types.js';

type Note = (message: string, breaking: boolean, before?: Json, after?: Json) => void;

const lowerBounds = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties', 'minContains'];
const upperBounds = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties', 'maxContains'];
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
const annotations = ['description', 'default', 'writeOnly'];

/** How two schemas differ, by argument. A change is breaking where arguments that passed may now be refused. */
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
      (message, breaking, before, after) =>
        found.push({ path: formatPath(where), message, breaking, before, after });
    compareValues(old, now, noteAt(path));

    for (const name of new Set([...old.declared, ...now.declared])) {
      const note = noteAt([...path, name]);
      const [wasRequired, isRequired] = [old.required.has(name), now.required.has(name)];
      if (now.forbids(name) !== old.forbids(name))
        note(now.forbids(name) ? 'is now forbidden' : 'is now allowed', now.forbids(name));
      else if (!now.declared.has(name)) note('was removed', true);
      else if (!isRequired && timesRequired(now, name) !== timesRequired(old, name) && !wasRequired) {
        const more = timesRequired(now, name) > timesRequired(old, name);
        note(`is required in ${more ? 'more' : 'fewer'} cases`, more);
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      } else if (!old.declared.has(name))
        note(`is a new ${isRequired ? 'required' : 'optional'} argument`, isRequired);
      else {
        if (wasRequired !== isRequired) note(isRequired ? 'is now required' : 'is now optional', isRequired);
        waiting.push([old.child(name), now.child(name), [...path, name]]);
      }
    }
    // Only the top level refuses undeclared names by default.
    const takesOthers = (shape: Shape): boolean =>
      shape.annotation('additionalProperties') !== false && (old !== oldRoot || shape.admits('\0'));
    if (takesOthers(old) !== takesOthers(now))
      noteAt(path)(
        `${takesOthers(now) ? 'now takes' : 'no longer takes'} undeclared names`,
        takesOthers(old),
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

function compareValues(old: Shape, now: Shape, note: Note): void {
  const typesOf = ({ types }: Shape): string => (types ? describeTypes(types) : 'any value');
  if (typesOf(old) !== typesOf(now)) {
    const narrower =
      now.types !== undefined && (!old.types || [...old.types].some((type) => !now.types?.has(type)));
    note(`was ${typesOf(old)}, and is now ${typesOf(now)}`, narrower);
  }

  const [had, has] = [old.onlyValues(), now.onlyValues()];
  const without = (values: ReadonlySet<string>, others?: ReadonlySet<string>): string =>
    shorten([...values].filter((value) => !others?.has(value)).join(', '), 300);
  if (has && !had) note(`now takes only ${without(has)}`, true);
  if (had && !has) note('is no longer limited to a list of values', false);
  if (had && has && without(had, has)) note(`no longer takes ${without(had, has)}`, true);
  if (had && has && without(has, had)) note(`now also takes ${without(has, had)}`, false);

  for (const keyword of [...lowerBounds, ...upperBounds, ...constraints, ...annotations]) {
    const only = (shape: Shape, other: Shape): Json[] => {
      const known = new Set(other.valuesOf(keyword).map(canonicalJson));
      return shape.valuesOf(keyword).filter((value) => !known.has(canonicalJson(value)));
    };
    const [[before], added] = [only(old, now), only(now, old)];
    const [after] = added;
    if (before === undefined && after === undefined) continue;
    const direction = lowerBounds.includes(keyword) ? -1 : upperBounds.includes(keyword) ? 1 : 0;
    const harmless = (value: Json): boolean =>
      value === false ||
      (isNumber(before) && isNumber(value) && direction * compareNumbers(value, before) > 0);
    const what = before === undefined ? 'was added' : after === undefined ? 'was removed' : 'changed';
    note(`${keyword} ${what}`, !annotations.includes(keyword) && !added.every(harmless), before, after);
  }
}
