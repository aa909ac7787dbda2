import { canonicalJson, textIn, type Json } from '#kernel';
import { Masker } from '../mask.js';
import type { Shape } from '../schema/shape.js';

// Python knows no \p{…}, and JavaScript no (?i) or [[:alpha:]].
const commonSyntax =
  /^(?:[^\\([]|\[(?!:)|\\(?:[^a-zA-Z\d]|[dDwWsSbBnrt]|[ux][\da-fA-F]{2})|\((?:\?:|(?!\?)))*$/;

/** Whether clients in JavaScript and providers in Python can both compile a pattern. One that cannot fails a whole request. */
export function isPortablePattern(pattern: string): boolean {
  try {
    return commonSyntax.test(pattern) && new RegExp(pattern, 'u').unicode;
  } catch {
    return false;
  }
}

/** False where a record would mask this value of the argument `name`: nothing secret goes into a prompt. */
export const isPlainValue = (value: Json, shape: Shape, name: string): boolean =>
  canonicalJson(new Masker().maskArguments({ [name]: new Masker().maskArguments(value, shape) })) ===
  canonicalJson({ [name]: value });

export const joinNotes = (...notes: (Json | undefined)[]): string =>
  notes.map(textIn).filter(Boolean).join(' ');
