import type { Repair } from '#contracts';
import {
  failWithProblems,
  formatPath,
  isObject,
  limits,
  problemAt,
  setMember,
  type Failure,
  type Json,
  type JsonObject,
  type Path,
  type Problem,
} from '#kernel';
import { Aliases } from '../schema/aliases.js';
import type { Parameters } from '../parameters.js';
import type { Shape } from '../schema/shape.js';
import type { ErrorObject } from '../schema/validator.js';
import { say } from '../sentences.js';
import { cannotBeSet, explainErrors, unknownArgument } from './explain-errors.js';
import { locate, type Located } from './locate.js';
import type { Read } from './read-arguments.js';
import { isFiller, recode } from './repair-value.js';
import { NameRestorer } from './restore-names.js';

export interface Checked {
  /** The one value that the rules, the record and the upstream all get. */
  readonly value: JsonObject;
  readonly repairs: readonly Repair[];
  /** The caller wrote an alias. That is no repair: it is the name that models are shown. */
  readonly aliased: boolean;
  readonly failure?: Failure;
}

/** Maps aliases back, validates the arguments, and repairs them in place. Only a value that the schema rejects is ever touched. */
export function checkArguments(
  read: Read,
  { shape, validator }: Parameters,
  aliases = Aliases.none,
): Checked {
  const names = new NameRestorer(aliases);
  const value = names.restore(read.value);
  const repairs = [...read.repairs];
  const respelled = new Set(read.respelled);
  const note = (kind: string, path: Path): void => {
    const listed = repairs.length < limits.repairsListedMax;
    if (listed) repairs.push({ kind, path: formatPath(path) });
    else if (!repairs.some((repair) => repair.kind === kind && !repair.path)) repairs.push({ kind });
  };

  const refuse = (problems: readonly Problem[]): Checked => ({
    value,
    repairs,
    aliased: names.metAlias,
    failure: invalidArguments(problems),
  });
  let { errors, partial } = validator.check(value);
  for (let round = 0; errors.length > 0 && !partial && round < limits.repairRoundsMax; round++) {
    const rejected = rejectedPlaces(errors, value);
    partial = rejected === undefined;
    // Filler goes last: once its neighbours are mended, another branch of a union may accept it.
    if (
      !rejected ||
      (!recodeAll(rejected, shape, respelled, names, note) && !dropFiller(rejected, shape, note))
    )
      break;
    ({ errors, partial } = validator.check(value));
  }

  // Other complaints would only follow from these, and would put the alias into the record.
  if (names.problems.length > 0) return refuse(names.problems);
  const problems = strayKeys(value, shape);
  if (errors.length === 0 && problems.length === 0 && !partial)
    return { value, repairs, aliased: names.metAlias };
  const named = new Set(problems.map(({ path }) => path));
  problems.push(...explainErrors(errors, value, shape).filter(({ path }) => !named.has(path)));
  if (partial) problems.unshift(problemAt([], say('arguments_too_slow')));
  return refuse(problems);
}

export const invalidArguments = (problems: readonly Problem[]): Failure =>
  failWithProblems('invalid_arguments', say('correct_arguments'), problems).error;

export const tooManyNames = invalidArguments([problemAt([], say('arguments_too_many_names'))]);

type Note = (kind: string, path: Path) => void;

/** Undefined where there are too many to mend. */
function rejectedPlaces(errors: readonly ErrorObject[], args: JsonObject): Located[] | undefined {
  const pointers = new Set<string>();
  for (const { instancePath } of errors)
    if (pointers.add(instancePath).size > limits.repairsMax) return undefined;
  return [...pointers].flatMap((pointer) => locate(args, pointer) ?? []);
}

function recodeAll(
  places: readonly Located[],
  root: Shape,
  respelled: Set<number>,
  names: NameRestorer,
  note: Note,
): boolean {
  let changed = false;
  for (const { path, value, parent } of places) {
    const recoded = parent && recode(value, root.at(path), respelled);
    if (!recoded) continue;
    // JSON from inside a string can hold aliases too.
    const mended = names.restore(recoded.value, path);
    if (Array.isArray(parent)) parent[Number(path.at(-1))] = mended;
    else setMember(parent, String(path.at(-1)), mended);
    note(recoded.kind, path);
    changed = true;
  }
  return changed;
}

function dropFiller(places: readonly Located[], root: Shape, note: Note): boolean {
  let changed = false;
  for (const { path, value, parent } of places) {
    const name = String(path.at(-1));
    const holder = root.at(path.slice(0, -1));
    if (!isObject(parent) || !holder.declared.has(name) || holder.required.has(name)) continue;
    if (!isFiller(value, holder.child(name))) continue;
    delete parent[name];
    note('filler_dropped', path);
    changed = true;
  }
  return changed;
}

/** Keys that an upstream could read although no rule was written with them in mind. */
function strayKeys(args: JsonObject, root: Shape): Problem[] {
  const problems: Problem[] = [];
  const path: (string | number)[] = [];

  function visit(value: Json, shape: Shape): void {
    if (problems.length > 4 * limits.problemsShownMax) return;
    if (path.length > limits.argumentsDepthMax) {
      // JSON from inside a string adds to the depth that the reader allowed.
      problems.push(problemAt(path.slice(0, 1), say('argument_too_deep', { max: limits.argumentsDepthMax })));
      return;
    }
    if (!Array.isArray(value) && !isObject(value)) return;
    for (const step of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const item = (value as JsonObject)[step] as Json;
      path.push(step);
      const declared = typeof step === 'string' ? shape.miscased(step) : undefined;
      if (declared !== undefined && shape.forbids(declared)) problems.push(problemAt(path, cannotBeSet));
      else if (declared !== undefined) problems.push(problemAt(path, say('argument_miscased', { declared })));
      else if (value === args && !shape.admits(String(step))) problems.push(unknownArgument(path, shape));
      else if (typeof item === 'object') visit(item, shape.child(step));
      path.pop();
      if (problems.length > 4 * limits.problemsShownMax) return;
    }
  }

  visit(args, root);
  return problems;
}
