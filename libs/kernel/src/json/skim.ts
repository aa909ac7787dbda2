/** What a list or an object holds, as far as can be told without reading it. */
export interface Skimmed {
  /** Just past its last bracket. */
  readonly end: number;
  readonly members: number;
  readonly commas: number;
}

export interface SkimBounds {
  /** The last position to look at. */
  readonly end: number;
  readonly depthMax: number;
  /** Asked of each number that a double may round, or may print another way. */
  readonly acceptsNumber: (literal: string) => boolean;
}

const [quote, backslash, comma, colon, minus, dot, zero, nine] = [34, 92, 44, 58, 45, 46, 48, 57];

/** A double holds any number with so few characters. */
const safeChars = 15;

/**
 * Finds the end of the list or object at `start`, taking it to be JSON. Where it passes a bound or has a number that is not
 * accepted, this gives the position that it had reached.
 */
export function skim(
  text: string,
  start: number,
  { end, depthMax, acceptsNumber }: SkimBounds,
): Skimmed | number {
  let [depth, members, commas] = [0, 0, 0];
  let at = start;
  while (at < end) {
    const code = text.charCodeAt(at++);
    if (code === quote) at = endOfString(text, at);
    else if (code === colon) members++;
    else if (code === comma) commas++;
    // Square and curly brackets differ in one bit.
    else if ((code | 32) === 123) {
      if (++depth > depthMax) break;
    } else if ((code | 32) === 125) {
      if (--depth === 0) return { end: at, members, commas };
    } else if (code === minus || (code >= zero && code <= nine)) {
      const first = at - 1;
      let [hasDot, hasExponent] = [false, false];
      for (; at < text.length; at++) {
        const next = text.charCodeAt(at);
        if (next === dot) hasDot = true;
        else if ((next | 32) === 101) hasExponent = true;
        else if ((next < zero || next > nine) && next !== minus && next !== 43) break;
      }
      const endsInZero = (hasDot || code === minus) && text.charCodeAt(at - 1) === zero;
      const isTiny =
        hasDot && at - first > 8 && text.startsWith('.000000', code === minus ? first + 2 : first + 1);
      const isPlain = at - first <= safeChars && !hasExponent && !endsInZero && !isTiny;
      if (!isPlain && !acceptsNumber(text.slice(first, at))) break;
    }
  }
  return at;
}

/** `from` is just past its first quote. */
function endOfString(text: string, from: number): number {
  for (let at = text.indexOf('"', from); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === backslash) before--;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return text.length;
}
