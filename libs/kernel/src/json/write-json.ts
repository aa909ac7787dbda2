import { byteLength } from '../text.js';
import { canonicalNumber, ExactNumber } from './numbers.js';

/** JSON.stringify that keeps every digit. Its output has no NUL and no lone surrogate. */
export function writeJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return write(value, false);
  }
}

/** The same text for equal values, whatever their key order or number spelling. */
export const canonicalJson = (value: unknown): string => write(value, true);

export const jsonBytes = (value: unknown): number => byteLength(writeJson(value));

function write(value: unknown, canonical: boolean): string {
  if (value instanceof ExactNumber) return canonical ? canonicalNumber(value) : value.text;
  if (typeof value !== 'object' || value === null || value instanceof Date)
    return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map((item) => write(item, canonical)).join(',')}]`;
  const keys = Object.keys(value);
  let members = '';
  for (const key of canonical ? keys.sort() : keys) {
    const item = (value as Record<string, unknown>)[key];
    if (item !== undefined) members += `${members && ','}${JSON.stringify(key)}:${write(item, canonical)}`;
  }
  return `{${members}}`;
}
