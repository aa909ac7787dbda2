import type { ErrorCode, Failure } from './errors.js';
import type { Json } from './json/value.js';
import { sentenceOf, type Sentence } from './sentence.js';

export interface Ok<T> {
  readonly ok: true;
  readonly value: T;
}
export interface Err<E> {
  readonly ok: false;
  readonly error: E;
}

/** Expected failures are values. Only bugs and a lost database throw. */
export type Result<T, E = Failure> = Ok<T> | Err<E>;

export const ok = <T>(value: T): Ok<T> => ({ ok: true, value });
export const err = <E>(error: E): Err<E> => ({ ok: false, error });

export function fail(code: ErrorCode, text: string | Sentence, details?: Json): Err<Failure> {
  return err(details === undefined ? { code, ...sentenceOf(text) } : { code, ...sentenceOf(text), details });
}

/** There was no room, and there soon may be. */
export const overloaded = (message: string): Failure =>
  fail('overloaded', message, { retryAfterSeconds: 1 }).error;
