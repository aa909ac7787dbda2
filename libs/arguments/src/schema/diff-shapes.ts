import type { Difference } from '#contracts';
import {
  canonicalJson,
  compareNumbers,
  formatPath,
  isNumber,
  limits,
  shorten,
  writeJson,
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
      if (!now.declared.has(name)) note('was removed', true);
      else if (!old.declared.has(name))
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

function compareValues(old: Shape, now: Shape, note: Note): void {
  const typesOf = ({ types }: Shape): string => (types ? describeTypes(types) : 'any value');
  if (typesOf(old) !== typesOf(now)) {
    const narrower =
      now.types !== undefined && (!old.types || [...old.types].some((type) => !now.types?.has(type)));
    note(`was ${typesOf(old)}, and is now ${typesOf(now)}`, narrower);
  }

  const missingFrom = (shape: Shape, values: readonly Json[]): string => {
    const known = new Set(shape.choices.map(canonicalJson));
    return shorten(
      values
        .filter((value) => !known.has(canonicalJson(value)))
        .map(writeJson)
        .join(', '),
      300,
    );
  };
  const [removed, added] = [missingFrom(now, old.choices), missingFrom(old, now.choices)];
  if (old.choices.length === 0 && added) note(`now takes only ${added}`, true);
  else if (now.choices.length === 0 && removed) note('is no longer limited to a list of values', false);
  else {
    if (removed) note(`no longer takes ${removed}`, true);
    if (added) note(`now also takes ${added}`, false);
  }

  for (const keyword of [...lowerBounds, ...upperBounds, ...constraints, ...annotations]) {
    const [before, after] = [old.annotation(keyword), now.annotation(keyword)];
    if (canonicalJson([before === undefined, before]) === canonicalJson([after === undefined, after]))
      continue;
    const direction = lowerBounds.includes(keyword) ? -1 : upperBounds.includes(keyword) ? 1 : 0;
    const looser = isNumber(before) && isNumber(after) && direction * compareNumbers(after, before) > 0;
    const breaking = !annotations.includes(keyword) && after !== undefined && after !== false && !looser;
    note(
      `${keyword} ${before === undefined ? 'was added' : after === undefined ? 'was removed' : 'changed'}`,
      breaking,
      before,
      after,
    );
  }
  if (
    old.branches.length > 0 &&
    now.branches.length > 0 &&
    old.branches.some((branch) => !now.branches.includes(branch))
  ) {
    note('no longer takes one of its forms, or needs more in it', true);
  } else if (old.branches.length === 0 && now.branches.length > 0 && !now.branches.includes('')) {
    note('must now take one of several forms', true);
  }
}
