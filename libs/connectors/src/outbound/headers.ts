import { isSecretName, secretsIn } from '#arguments';
import { shorten, type Sentence } from '#kernel';
import { packageVersion } from '#platform';
import { say } from '../sentences.js';

export type HeaderMap = Readonly<Record<string, string>>;

/** In lower case, so that an admin's header replaces a default one. */
export const outboundHeaders = (own: HeaderMap): HeaderMap => ({
  'user-agent': `toolgate/${packageVersion}`,
  ...Object.fromEntries(Object.entries(own).map(([name, value]) => [name.toLowerCase(), value])),
});

export const credentialsOf = (headers: HeaderMap): string[] =>
  Object.entries(headers).flatMap(([name, value]) => credentialsIn(name, value.trim()));

/** The parts of a header that must not come back out. Hiding anything more would damage results. */
function credentialsIn(name: string, value: string): string[] {
  const certain =
    /authorization|token|secret|passw|signature|credential|api.?key|licen[cs]e/i.test(name) ||
    isSecretName(name);
  // X-Routing-Key: warehouse is no secret, and neither is a cookie that names a language.
  const likely = (part: string): boolean =>
    (/auth|key|session|cookie/i.test(name) && /\d|[a-z][A-Z]|.{20}/.test(part)) || looksLikeKey(name, part);
  const inner = /cookie/i.test(name)
    ? value.split(/; */).map((pair) => pair.replace(/^[^=]*=/, ''))
    : [value.replace(/^\S+ +/, ''), ...partsOfLogin(value)];
  const named = [value, ...inner].filter((part) => certain || likely(part));
  // As in DATABASE_URL, whatever it is called.
  return [...named, ...secretsIn(value)].filter((part) => part.length >= 8);
}

/** What a server may quote of `Basic …` or `Token token="…"`. A user name counts only where it is the key itself. */
function partsOfLogin(value: string): string[] {
  const [, basic] = /^basic +(\S+)$/i.exec(value) ?? [];
  if (!basic)
    return [...value.matchAll(/(?:token|key|secret|signature)="?([^\s",]+)/gi)].map(([, part = '']) => part);
  const [user = '', ...rest] = Buffer.from(basic, 'base64').toString().split(':');
  const password = rest.join(':');
  return password.length < 4 || looksLikeKey('', user) ? [user, password] : [password];
}

/** Random text, under a name that does not say that it is an id, which results need. */
export const looksLikeKey = (name: string, value: string): boolean =>
  /^(?=.*\d)(?=.*[a-z])[\w+/=]{16,}$/i.test(value) &&
  !/(id|ref|tenant|org|organi[sz]ation|project|account|workspace|version|agent)$/i.test(name);

export const redirectTarget = (status: number, location: unknown, asked: URL): URL | undefined =>
  status >= 300 && status < 400 && typeof location === 'string' && URL.canParse(location, asked.href)
    ? new URL(location, asked)
    : undefined;

/** Where a 3xx leads, without its query, which may hold secrets. */
export function redirectOf(status: number, location: unknown, asked: URL): Sentence | undefined {
  const to = redirectTarget(status, location, asked);
  return to && say('redirect_not_followed', { status, target: shorten(to.origin + to.pathname, 300) });
}

/** Seconds, or an HTTP date. */
export function readRetryAfter(header: string): number | undefined {
  const ms = /^\d{1,9}(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}
