import type { ArgumentFilter } from '#contracts';
import { canonicalNumber, isNumber, isObject, numberFrom, type Json } from '#kernel';

/** One spelling for each number, so that 19.90 finds 19.9. */
export function spelt(text: string): string {
  const number =
    text.charCodeAt(0) < 58 && /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text)
      ? numberFrom(text)
      : undefined;
  return number === undefined ? text : canonicalNumber(number);
}

/** A step of the path may be a list's index, or may be left out, to stand for any item. */
export function hasArgument(value: Json | undefined, { path, value: wanted }: ArgumentFilter): boolean {
  const number = spelt(wanted);
  const steps = `${path}.`;
  // Each place is visited once, with every way of having got there, since trying them in turn takes exponential time.
  function at(item: Json | undefined, reached: readonly number[]): boolean {
    if (reached.length === 0 || item === undefined) return false;
    const past = (key: string): number[] =>
      reached.flatMap((start) => (steps.startsWith(`${key}.`, start) ? start + key.length + 1 : []));
    if (Array.isArray(item))
      return item.some((inner, index) => at(inner, [...new Set([...reached, ...past(String(index))])]));
    if (isObject(item)) return Object.entries(item).some(([key, inner]) => at(inner, past(key)));
    return (
      reached.includes(steps.length) &&
      (isNumber(item) ? canonicalNumber(item) === number : String(item) === wanted)
    );
  }
  return at(value, [0]);
}
