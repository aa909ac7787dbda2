import { createContext, use, useEffect, useMemo, useState } from 'react';
import {
  formatPath,
  isObject,
  member,
  setMember,
  type Json,
  type JsonObject,
  type Path,
  type Problem,
  type Result,
} from '#kernel';
import { worded } from '../i18n/worded.js';

/** A document that a form edits in place, so that whatever the form has no field for is kept. */
export interface Draft {
  readonly value: JsonObject;
  /** From the server, with paths inside the document. */
  readonly problems: readonly Problem[];
  /** Undefined removes it. */
  set(path: Path, value: Json | undefined): void;
  /** By path: what was typed into the fields that hold no value yet. */
  readonly unreadable: JsonObject;
  /** The same from an earlier visit, until its field has taken it. */
  readonly restored: Map<string, Json>;
  readonly setUnreadable: (path: string, typed: Json | undefined) => void;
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
  // An object whose last field was emptied goes with it.
  const isEmptied =
    value === undefined && typeof rest[0] === 'string' && isObject(item) && Object.keys(item).length === 0;
  if (item === undefined || isEmptied) delete copy[step];
  else setMember(copy, step, item);
  return copy;
}

export function useNewDraft(
  initial: JsonObject,
  problems: readonly Problem[],
  earlier: JsonObject = {},
): Draft {
  const [value, setValue] = useState(initial);
  const [unreadable, setAll] = useState(earlier);
  const [restored] = useState(() => new Map(Object.entries(earlier)));
  // Fields have said by now what they took. The rest is of fields that are no longer there.
  useEffect(() => {
    for (const path of restored.keys()) setUnreadable(path, undefined);
    restored.clear();
  }, []);
  const setUnreadable: Draft['setUnreadable'] = (path, typed) =>
    setAll((old) => (member(old, path) === typed ? old : (withValue(old, [path], typed) as JsonObject)));
  const faulty = problems.map(({ path }) => path).join('\n');
  useEffect(() => (faulty ? focusFault() : undefined), [faulty]);
  return {
    value,
    problems,
    unreadable,
    restored,
    setUnreadable,
    ifReadable: (act) => () => (Object.keys(unreadable).length > 0 ? focusFault() : act()),
    set: (path, next) => setValue((old) => withValue(old, path, next) as JsonObject),
  };
}

export interface FieldState {
  readonly value: Json | undefined;
  readonly faults: string[];
  readonly set: (value: Json | undefined) => void;
}

export type At = string | Path;

const pathOf = (at: At): Path => (typeof at === 'string' ? at.split('.') : at);

export function useField(at: At): FieldState {
  const [draft, path] = [use(DraftContext), pathOf(at)];
  const here = formatPath(path);
  const own = (draft?.problems ?? []).flatMap((problem) => {
    const below = problem.path.slice(here.length);
    if (!problem.path.startsWith(here) || (here && /^[^.[]/.test(below))) return [];
    return /^(\[\d+\])?$/.test(below) ? worded(problem) : `${below.replace(/^\./, '')}: ${worded(problem)}`;
  });
  return {
    value: path.reduce<Json | undefined>(
      (item, step) =>
        Array.isArray(item) ? item[Number(step)] : isObject(item) ? member(item, String(step)) : undefined,
      draft?.value,
    ),
    faults: own,
    set: (value) => draft?.set(path, value),
  };
}

interface TypedField<T> extends Omit<FieldState, 'set'> {
  /** Undefined until something is typed. */
  readonly typed: T | undefined;
  readonly type: (typed: T) => void;
}

/** For a value that is made from what is typed. That stays as it was typed, whether or not it can be read yet. */
export function useTypedField<T extends Json>(
  at: At,
  read: (typed: T) => Result<Json | undefined, string>,
): TypedField<T> {
  const [draft, key] = [use(DraftContext), formatPath(pathOf(at))];
  const { value, faults, set } = useField(at);
  const [typed, setTyped] = useState(draft?.restored.get(key) as T | undefined);
  const parsed = useMemo(() => (typed === undefined ? undefined : read(typed)), [typed]);
  const fault = parsed?.ok === false ? parsed.error : undefined;
  useEffect(() => {
    draft?.restored.delete(key);
    if (!fault) return undefined;
    draft?.setUnreadable(key, typed);
    return () => draft?.setUnreadable(key, undefined);
  }, [fault, key, typed]);
  return {
    value,
    typed,
    faults: fault ? [fault] : faults,
    type(next) {
      const result = read(next);
      setTyped(next);
      if (result.ok) set(result.value);
    },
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
