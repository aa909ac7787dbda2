import { byteLength } from '../text.js';
import { canonicalNumber, ExactNumber, withExactNumbers } from './numbers.js';
import { isObject, type Json } from './value.js';

const written = new WeakMap<object, string>();

/** Writing a shorter text again costs less than keeping it. */
const keptCharsMin = 2048;

/** JSON.stringify that keeps every digit. Its output has no NUL and no lone surrogate. */
export function writeJson(value: unknown): string {
  if (!holdsWritten(value, 2)) return withExactNumbers(value);
  return written.get(value) ?? writeMembers(value, Object.keys(value), writeJson);
}

/** For a value that will not change again. `writeJson` reuses the text, also where the value is a member of another. */
export function writeJsonOnce(value: Json): string {
  const text = writeJson(value);
  if (text.length >= keptCharsMin && typeof value === 'object' && value !== null) written.set(value, text);
  return text;
}

/** For readers that refuse a whole message over half an emoji, as Python's MCP client does. It becomes U+FFFD. */
export function writeWellFormed(value: unknown): string {
  const text = writeJson(value);
  if (!text.includes('\\ud')) return text;
  return text.replace(/\\\\|\\ud[89a-f]../g, (escape) => (escape.length === 2 ? escape : '\ufffd'));
}

function holdsWritten(value: unknown, depth: number): value is object {
  if (typeof value !== 'object' || value === null) return false;
  if (written.has(value)) return true;
  if (depth > 0 && isObject(value))
    for (const key in value) if (holdsWritten(value[key], depth - 1)) return true;
  return false;
}

/** The same text for equal values, whatever their key order or number spelling. */
export function canonicalJson(value: unknown): string {
  if (value instanceof ExactNumber) return canonicalNumber(value);
  if (typeof value !== 'object' || value === null || value instanceof Date)
    return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  return writeMembers(value, Object.keys(value).sort(), canonicalJson);
}

function writeMembers(object: object, keys: readonly string[], write: (value: unknown) => string): string {
  let members = '';
  for (const key of keys) {
    const item = (object as Record<string, unknown>)[key];
    if (item !== undefined) members += `${members && ','}${JSON.stringify(key)}:${write(item)}`;
  }
  return `{${members}}`;
}

export const jsonBytes = (value: unknown): number => byteLength(writeJson(value));

/** False where the value's JSON is surely longer. It looks at no more of the value than would fit. */
export const mayFit = (value: Json, bytesMax: number): boolean => roomAfter(value, bytesMax) >= 0;

function roomAfter(value: Json | undefined, room: number): number {
  if (typeof value === 'string') return room - value.length - 2;
  if (Array.isArray(value)) {
    for (const item of value) if ((room = roomAfter(item, room - 1)) < 0) break;
  } else if (isObject(value)) {
    for (const key in value)
      if (value[key] !== undefined && (room = roomAfter(value[key], room - key.length - 4)) < 0) break;
  }
  return room - 1;
}
