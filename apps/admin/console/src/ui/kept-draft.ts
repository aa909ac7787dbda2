import { useEffect } from 'react';
import type { JsonObject, Problem } from '#kernel';
import { remembered } from '../api/tab-memory.js';
import { useNewDraft, type Draft } from './draft.js';

/** A draft that outlasts a visit to another page, and a reload too unless it may hold a secret. */
export function useKeptDraft(
  name: string,
  initial: JsonObject,
  problems: readonly Problem[],
  isSecret = false,
): Draft & { readonly forget: () => void } {
  type Kept = Pick<Draft, 'value' | 'unreadable'>;
  const blank = { value: initial, unreadable: {} };
  const kept = remembered<Kept>(
    `draft ${name}`,
    () => blank,
    (typed) => (isSecret ? blank : typed),
  );
  const draft = useNewDraft(kept.value.value, problems, kept.value.unreadable);
  const { value, unreadable } = draft;
  useEffect(() => kept.set({ value, unreadable }), [value, unreadable]);
  return { ...draft, forget: () => kept.set(blank) };
}
