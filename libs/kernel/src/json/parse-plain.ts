import { isObject, type Json } from './value.js';

/** A member that is kept as text is parsed only to check it. Its later reader takes that value, rather than parse it again. */
let unused: { readonly text: string; readonly value: Json } | undefined;

export function parsePlain(text: string, isUnused: boolean): Json {
  const value = unused?.text === text ? unused.value : (JSON.parse(text) as Json);
  unused = isUnused ? { text, value } : undefined;
  return value;
}

/** Adds the members and the items in a value, at any depth. */
export function count(value: Json | undefined, counts: { members: number; items: number }): void {
  if (Array.isArray(value)) {
    counts.items += value.length;
    for (const item of value) if (typeof item === 'object') count(item, counts);
  } else if (isObject(value)) {
    for (const key in value) {
      counts.members++;
      if (typeof value[key] === 'object') count(value[key], counts);
    }
  }
}
