import { Decimal } from 'decimal.js';
import { limits } from '../limits.js';

const mark = `n${crypto.getRandomValues(new Uint32Array(4)).join('n')}n`;
const markedStrings = new RegExp(`"${mark}([^"]*)"`, 'g');
/** How many the writing that is in progress has marked. */
let marked: number | undefined;

/** A JSON number that a double would round, kept as it was written. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** A stray JSON.stringify fails, rather than change the value. */
  toJSON(): string {
    if (marked === undefined) throw new TypeError('An ExactNumber must be written with writeJson.');
    marked++;
    return mark + this.text;
  }
}

/** JSON.stringify cannot write raw text. So each ExactNumber becomes a string with a mark that no input can know. */
export function withExactNumbers(value: unknown): string {
  marked = 0;
  try {
    const text = JSON.stringify(value);
    return marked > 0 ? text.replace(markedStrings, '$1') : text;
  } finally {
    marked = undefined;
  }
}

export type JsonNumber = number | ExactNumber;

export const isNumber = (value: unknown): value is JsonNumber =>
  typeof value === 'number' || value instanceof ExactNumber;

/** Reads a JSON number literal. Undefined where it is past `numberDigitsMax`, written out. */
export function numberFrom(text: string): JsonNumber | undefined {
  const double = Number(text);
  if (text.length <= 15 && !/e/i.test(text)) return double;
  const exponent = Number(/e(.+)/i.exec(text)?.[1] ?? 0);
  if (Math.max(text.length, Math.abs(exponent)) > limits.numberDigitsMax) return undefined;
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(double) ? double : new ExactNumber(text);
  return String(double) === text || new Decimal(text).eq(double) ? double : new ExactNumber(text);
}

// Wide enough that the remainder of any two accepted numbers is exact.
const Wide = Decimal.clone({ precision: 4 * limits.numberDigitsMax });
const decimal = (value: JsonNumber): Decimal => new Wide(String(value));

export function compareNumbers(a: JsonNumber, b: JsonNumber): number {
  return typeof a === 'number' && typeof b === 'number' ? Math.sign(a - b) : decimal(a).cmp(decimal(b));
}

export const isInteger = (value: JsonNumber): boolean =>
  typeof value === 'number' ? Number.isInteger(value) : decimal(value).isInteger();

/** In decimal, where 19.99 is a multiple of 0.01. */
export const isMultipleOf = (value: JsonNumber, step: JsonNumber): boolean =>
  decimal(value).mod(decimal(step)).isZero();

/** One spelling for each value, the one that a double has. */
export const canonicalNumber = (value: JsonNumber): string =>
  typeof value === 'number' ? String(value) : decimal(value).toString();
