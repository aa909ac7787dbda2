import { fail, ok, type Result } from './result.js';
import type { Sentence } from './sentence.js';
import { say } from './sentences.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Drops a byte order mark. */
export function decodeText(bytes: Uint8Array | undefined, what: string | Sentence): Result<string> {
  try {
    return ok(utf8.decode(bytes));
  } catch {
    return fail('invalid_request', say('not_utf8', { what }));
  }
}

/** Upper first, so that letters such as ſ fold as case-blind decoders fold them. */
export const foldCase = (text: string): string => text.toUpperCase().toLowerCase();

/** getHTTPStatus is get_http_status, and listIDs and OAuth2 stay whole words. */
export const snakeCase = (text: string): string =>
  text
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z](?!s(?![a-z]))[a-z])/g, '_')
    .split(/[^A-Za-z\d]+/)
    .filter(Boolean)
    .join('_')
    .toLowerCase();

export function shorten(text: string, charsMax: number): string {
  return text.length <= charsMax ? text : `${text.slice(0, charsMax - 1).replace(/\p{Surrogate}$/u, '')}…`;
}

/** Postgres text holds neither NUL nor a lone surrogate, so they are spelt out. */
export function storable(text: string): string {
  return text.replace(
    /[\0\p{Surrogate}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const byteLength = (text: string): number => Buffer.byteLength(text);

export function formatBytes(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${bytes / 2 ** 20} MiB`;
  return bytes % 2 ** 10 === 0 ? `${bytes / 2 ** 10} KiB` : `${bytes} bytes`;
}
