import { Decimal } from 'decimal.js';
import { limits } from '../limits.js';

/** A JSON number that a double would round, kept as it was written. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** Makes a stray JSON.stringify fail rather than change the value. */
  toJSON(): never {
    throw new TypeError('An ExactNumber must be written with writeJson.');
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
  return new Decimal(text).eq(double) ? double : new ExactNumber(text);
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
