import { canonicalJson, formatPath, isObject, member, type Json, type JsonObject, type Path } from '#kernel';
import { remembered } from '../api/tab-memory.js';
import type { Store } from '../store.js';
import type { Opened, Section } from './sections.js';

/** An entry as it was opened, with what has been done to it since. */
export interface Start extends Opened {
  readonly typed?: JsonObject;
  /** As `Draft` has it. */
  readonly unreadable?: JsonObject;
  readonly asJson?: boolean;
  /** A reload dropped secrets, or text that may have held one. */
  readonly lostSecrets?: boolean;
  /** Set once the edits were put on top of someone else's: the fields that both changed. */
  readonly clashes?: readonly string[];
}

/** The edits that were left unsaved on a page. */
export const unsavedAt = (page: string, { withoutSecrets }: Section): Store<Start | undefined> =>
  remembered<Start | undefined>(
    `draft ${page}`,
    () => undefined,
    (start) => {
      if (!start?.typed || !withoutSecrets) return start;
      const typed = withoutSecrets(start.typed);
      const lostSecrets = start.lostSecrets || !same(typed, start.typed) || !same(start.unreadable ?? {}, {});
      return { ...start, typed, unreadable: undefined, lostSecrets };
    },
  );

const same = (a: Json | undefined, b: Json | undefined): boolean => canonicalJson([a]) === canonicalJson([b]);

/** Makes the person's own edits again on the entry as it is now. Where both changed a field, theirs is replaced. */
export function onTopOf(current: Opened, opened: Opened, typed: JsonObject): Start {
  const clashes: string[] = [];
  function merge(
    base: Json | undefined,
    mine: Json | undefined,
    theirs: Json | undefined,
    path: Path,
  ): Json | undefined {
    if (same(mine, base)) return theirs;
    if (isObject(base) && isObject(mine) && isObject(theirs)) {
      const members = Object.keys({ ...mine, ...theirs }).flatMap((name): [string, Json][] => {
        const value = merge(member(base, name), member(mine, name), member(theirs, name), [...path, name]);
        return value === undefined ? [] : [[name, value]];
      });
      return Object.fromEntries(members);
    }
    if (!same(theirs, base) && !same(theirs, mine)) clashes.push(formatPath(path));
    return mine;
  }
  return { ...current, typed: merge(opened.entry, typed, current.entry, []) as JsonObject, clashes };
}
