import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { foldCase } from '#kernel';

/** Something that an upstream may do to a string before it acts on it. */
export type Step = (text: string) => string;

const trim: Step = (text) => text.trim();

const escapes = /%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%[ef][\da-f](?:%[89ab][\da-f]){2,3}/gi;
export const decode: Step = (text) =>
  text.includes('%') ? text.replace(escapes, (one) => unescape(one)) : text;

/** Where a program in C takes the string to end. */
const upToNul: Step = (text) => text.split('\0', 1)[0] ?? text;

/** Full-width ASCII, and the other spellings of a dot and a backslash. */
const narrow: Step = (text) =>
  text.replace(/[\uff01-\uff5e\u3000\u2024\u2025\ufe52\ufe68]+/g, (wide) => wide.normalize('NFKC'));

/** As an HTTP client reads an address, or a web server a path. To some servers `..;` is `..`. */
const asUrl: Step = (text) => {
  const base = text.startsWith('/') ? 'http://host' : '';
  const url =
    (base || /^(?:https?:|[a-z][\w+.-]+:\/\/)/i.test(text)) &&
    URL.parse(base + text.replace(/\/(?:\.|%2e){2};[^/]*/gi, '/..'));
  if (!url) return text;
  // Dots in a query must not undo those that a server will find in the path.
  if (narrow(decode(decode(decode(url.pathname)))).includes('..')) url.search = url.hash = '';
  const href = Object.assign(url, { username: '', password: '' }).href.slice(base.length);
  // The parser escapes what is not plain ASCII, and gives a bare host a slash. Neither changes the meaning.
  const readable = href.replace(escapes, (one) => (text.includes(one) ? one : unescape(one)));
  return /^[^/]+\/\/[^/\\]+$/.test(text) ? readable.replace(/\/$/, '') : readable;
};

/** A server picks a file by the path alone, and never sees the fragment. */
export const withoutQuery: Step = (text) => text.replace(/^(https?:[^?#]*)[?#].*/is, '$1');

export const pathWithoutQuery: Step = (text) => text.replace(/^(\/[^?#]*)[?#].*/s, '$1');

const root = /^(?:[a-z]:)?\//i;

/** A `..` that climbs past the root stays, since the upstream may have joined the path to a folder of its own. */
const asPath: Step = (text) => {
  if (!/\/\/|(?:^|\/)\.\.?\/|\/\.\.?$/.test(text)) return text;
  const [start = ''] = root.exec(text) ?? [];
  const rest = posix
    .normalize(`./${text.slice(start.length).replace(/\/\.\.?$/, '$&/')}`)
    .replace(/^\.\//, '');
  return (text.startsWith('./') && !rest.startsWith('../') ? './' : start) + rest || '.';
};

const asWindowsPath: Step = (text) => asPath(text.replaceAll('\\', '/'));

const stopAtRoot: Step = (text) => text.replace(/^((?:[a-z]:)?\/)(?:\.\.\/)+/i, '$1');

/** `./a/` and `a` name one file. */
export const bare: Step = (text) => text.replace(/^\.\/(?=.)|(?<=.)\/$/gs, '');

/** Chinese text is full of `……`, which no upstream takes for dots. */
export const fold: Step = (text) =>
  foldCase(
    text
      .replace(/[^…]+/g, (part) => part.normalize('NFKC'))
      .replace(/\p{Default_Ignorable_Code_Point}/gu, ''),
  )
    .replaceAll('ς', 'σ')
    .trim();

/**
 * A reading takes one step or none from each stage. Taking them all is not enough: `/docs/a%2Fb/../../hr` stays
 * in /docs once decoded, and leaves it for a server that does not decode.
 */
const stages: readonly (readonly Step[])[] = [
  [trim],
  [asUrl],
  [withoutQuery],
  [decode],
  [decode],
  [decode],
  [upToNul],
  [narrow],
  [asPath, asWindowsPath],
  [stopAtRoot],
];

/** These can make a value match, and never stop it from matching. */
const withLooseStages = [...stages, [pathWithoutQuery], [bare], [fold]];

/** What a value is tested against, which is read in the same way as the value. */
export interface Readable<T> {
  /** Itself, where the step changes nothing. Undefined where the step would drop what the operand is about. */
  after(step: Step): T | undefined;
}

/** Each different reading of a value and its operand, starting with how they are written. */
export function* readingsOf<T extends Readable<T>>(
  value: string,
  operand: T,
  loose: boolean,
): Generator<[string, T]> {
  const found: [string, T][] = [[value, operand]];
  yield [value, operand];
  for (const stage of loose ? withLooseStages : stages) {
    for (const [text, against] of found.slice()) {
      for (const step of stage) {
        const read = against.after(step);
        if (!read) continue;
        const next: [string, T] = [step(text), read];
        if (found.some((known) => known[1] === next[1] && known[0] === next[0])) continue;
        found.push(next);
        yield next;
      }
    }
  }
}

/** A relative path starts from a folder that the rule cannot know, which may be any above `absolute`. */
export function placesOf(path: string, absolute: string): string[] {
  if (!absolute.startsWith('/') || path.startsWith('/')) return [path];
  const rest = path.replace(/^(?:\.\.\/|~\/)+/, '').slice(0, absolute.length + 1);
  return [
    path,
    ...[...absolute.matchAll(/\/(?=.)/g)].map(({ index }) => absolute.slice(0, index + 1) + rest),
  ];
}
