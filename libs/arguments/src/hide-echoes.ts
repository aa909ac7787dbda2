import { changeItems, changeMembers, isNumber, isObject, type Json } from '#kernel';

export const masked = '[masked]';

/** Shorter text occurs by chance all over a payload. */
export const echoCharsMin = 4;

const entities: Readonly<Record<string, string>> = {
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  apos: "'",
  sol: '/',
  plus: '+',
  equals: '=',
};

const unescaped = (text: string): string =>
  text.replace(
    /\\{1,4}(?:u([\da-f]{4})|(\/))|%([2-7][\da-f])|&#x([\da-f]{1,4});|&#(\d{1,4});|&([a-z]{2,6});/gi,
    (whole, json?: string, slash?: string, url?: string, hex?: string, decimal?: string, name?: string) => {
      if (name ?? slash) return slash ?? entities[name ?? ''] ?? whole;
      return String.fromCharCode(decimal ? Number(decimal) : parseInt(json ?? url ?? hex ?? '', 16));
    },
  );

/** Hides each of `secrets`, as it is and as a URL, HTML or JSON text would spell it. `then` goes on with each string. */
export function hideEchoes(
  value: Json,
  secrets: readonly string[],
  then = (text: string): string => text,
): Json {
  const spellings = secrets.flatMap((secret) => [
    secret,
    encodeURIComponent(secret.toWellFormed()),
    JSON.stringify(secret).slice(1, -1),
  ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const asSpelt = (text: string): string =>
    longestFirst.reduce(
      (rest, secret) => (rest.includes(secret) ? rest.replaceAll(secret, masked) : rest),
      text,
    );
  const shortest = longestFirst.at(-1)?.length ?? Infinity;
  function inText(text: string): string {
    if (text.length < shortest) return text;
    const hidden = asSpelt(text);
    // Each encoder escapes other characters. The text loses its escapes only where they hid a secret.
    const plain = /[\\%&]/.test(hidden) ? unescaped(hidden) : hidden;
    if (plain === hidden) return hidden;
    // A URL inside another's query is escaped twice.
    const twice = plain.includes('%') ? unescaped(plain) : plain;
    const showing = [twice, plain].find((spelt) => longestFirst.some((secret) => spelt.includes(secret)));
    return showing === undefined ? hidden : asSpelt(showing);
  }

  const hasNumbers = secrets.some((secret) => /^-?\d/.test(secret));
  function visit(item: Json): Json {
    if (typeof item === 'string') return item === masked ? item : then(inText(item));
    if (isNumber(item)) return hasNumbers && secrets.includes(String(item)) ? masked : item;
    if (Array.isArray(item)) return changeItems(item, visit);
    return isObject(item) ? changeMembers(item, visit, inText) : item;
  }
  return visit(value);
}

/** Text that was cut short can end in the start of a secret. */
export function hideCutEcho(text: string, secrets: readonly string[]): string {
  const end = text.lastIndexOf('…');
  let start = end;
  for (const secret of end > 0 ? secrets : []) {
    const at = text.indexOf(secret.slice(0, echoCharsMin), Math.max(0, end - secret.length));
    // A secret that repeats its own start may be hidden from a little early, which is harmless.
    if (at >= 0 && at + echoCharsMin <= end) start = Math.min(start, at);
  }
  return start < end ? text.slice(0, start) + masked + text.slice(end) : text;
}
