import { createContext, use, useEffect, useId, useState } from 'react';
import {
  formatPath,
  isObject,
  member,
  setMember,
  type Json,
  type JsonObject,
  type Path,
  type Problem,
} from '#kernel';

/** A document that a form edits in place, so that whatever the form has no field for is kept. */
export interface Draft {
  readonly value: JsonObject;
  /** From the server, with paths inside the document. */
  readonly problems: readonly Problem[];
  /** Undefined removes it. */
  set(path: Path, value: Json | undefined): void;
  /** The fields whose text is no value yet. */
  readonly unreadable: Set<string>;
  /** A handler that goes to such a field, while there is one, in place of acting. */
  readonly ifReadable: (act: () => void) => () => void;
}

export const DraftContext = createContext<Draft | undefined>(undefined);

function withValue(root: Json | undefined, [step, ...rest]: Path, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  if (typeof step === 'number') {
    const items = Array.isArray(root) ? root : [];
    const item = withValue(items[step], rest, value);
    return items.toSpliced(step, 1, ...(item === undefined ? [] : [item]));
  }
  const copy = isObject(root) ? { ...root } : {};
  const item = withValue(member(copy, step), rest, value);
  // An object whose last field was emptied goes with it. A flag that is off is as good as empty.
  const isEmptied =
    value === undefined &&
    rest.length === 1 &&
    isObject(item) &&
    Object.values(item).every((left) => left === false);
  if (item === undefined || isEmptied) delete copy[step];
  else setMember(copy, step, item);
  return copy;
}

export function useNewDraft(initial: JsonObject, problems: readonly Problem[]): Draft {
  const [value, setValue] = useState(initial);
  const [unreadable] = useState(() => new Set<string>());
  const faulty = problems.map(({ path }) => path).join('\n');
  useEffect(() => (faulty ? focusFault() : undefined), [faulty]);
  return {
    value,
    problems,
    unreadable,
    ifReadable: (act) => () => (unreadable.size > 0 ? focusFault() : act()),
    set: (path, next) => setValue((old) => withValue(old, path, next) as JsonObject),
  };
}

export interface FieldState {
  readonly value: Json | undefined;
  readonly faults: string[];
  readonly set: (value: Json | undefined) => void;
}

export type At = string | Path;

/** `fault` says why the field's text cannot be read, if it cannot. */
export function useField(at: At, fault?: string): FieldState {
  const [draft, id] = [use(DraftContext), useId()];
  const unreadable = draft?.unreadable;
  useEffect(() => {
    if (fault) unreadable?.add(id);
    return () => void unreadable?.delete(id);
  }, [fault, id, unreadable]);
  const path = typeof at === 'string' ? at.split('.') : at;
  const here = formatPath(path);
  const own = (draft?.problems ?? []).flatMap((problem) => {
    const below = problem.path.slice(here.length);
    if (!problem.path.startsWith(here) || (here && /^[^.[]/.test(below))) return [];
    return /^(\[\d+\])?$/.test(below) ? problem.message : `${below.replace(/^\./, '')}: ${problem.message}`;
  });
  return {
    value: path.reduce<Json | undefined>(
      (item, step) =>
        Array.isArray(item) ? item[Number(step)] : isObject(item) ? member(item, String(step)) : undefined,
      draft?.value,
    ),
    faults: fault ? [fault] : own,
    set: (value) => draft?.set(path, value),
  };
}

/** Takes the person to the first field that is wrong. */
export function focusFault(): void {
  requestAnimationFrame(() =>
    [...document.querySelectorAll<HTMLElement>('[aria-invalid=true]')]
      .find((field) => field.checkVisibility())
      ?.focus(),
  );
}
