import { isNumber, numberFrom, type Json } from '#kernel';
import type { Shape } from '../schema/shape.js';
import { readEmbedded } from './read-arguments.js';

export interface Recoded {
  readonly kind: string;
  readonly value: Json;
}

/** The same value in the type that the schema states, where it was only encoded wrongly. */
export function recode(value: Json, shape: Shape, respelled: Set<number>): Recoded | undefined {
  if (shape.allowsTypeOf(value)) return undefined;
  const recoded =
    typeof value === 'string' ? fromString(value.trim(), respelled) : toString(value, shape, respelled);
  return recoded && shape.allowsTypeOf(recoded.value) ? recoded : undefined;
}

function fromString(text: string, respelled: Set<number>): Recoded | undefined {
  if (/^(true|false)$/i.test(text)) return { kind: 'boolean_from_string', value: /^t/i.test(text) };
  if (/^(null|None)$/.test(text)) return { kind: 'null_from_string', value: null };
  if (/^[[{]/.test(text)) {
    const read = readEmbedded(text);
    for (const number of read?.respelled ?? []) respelled.add(number);
    return read && { kind: 'json_from_string', value: read.value };
  }
  // Only JSON's own spelling: "007" may be an id, and "1,000" means different things in different places.
  const digits = text.replace(/[０-９．－]/g, (char) => char.normalize('NFKC'));
  const value = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(digits) ? numberFrom(digits) : undefined;
  return value === undefined ? undefined : { kind: 'number_from_string', value };
}

function toString(value: Json, shape: Shape, respelled: ReadonlySet<number>): Recoded | undefined {
  // A version written 1.10 must not become "1.1".
  if (isNumber(value) && !(typeof value === 'number' && respelled.has(value))) {
    return { kind: 'string_from_number', value: String(value) };
  }
  const [choice, ...others] = typeof value === 'boolean' ? shape.choicesLike(String(value)) : [];
  return choice === undefined || others.length > 0
    ? undefined
    : { kind: 'string_from_boolean', value: choice };
}

/** Whether a value that the schema rejects only stands for "not given". */
export function isFiller(value: Json, shape: Shape): boolean {
  if (value === null) return true;
  // Where "none" is a choice, "None" is more likely that choice misspelt.
  return (
    typeof value === 'string' &&
    /^(|null|None|undefined|N\/A|n\/a)$/.test(value.trim()) &&
    shape.choicesLike(value).length === 0
  );
}
