import { isSecretName, secretsIn } from '#arguments';
import { packageVersion } from '#platform';

export type HeaderMap = Readonly<Record<string, string>>;

/** In lower case, so that an admin's header replaces a default one. */
export const outboundHeaders = (own: HeaderMap): HeaderMap => ({
  'user-agent': `toolgate/${packageVersion}`,
  ...Object.fromEntries(Object.entries(own).map(([name, value]) => [name.toLowerCase(), value])),
});

export const credentialsOf = (headers: HeaderMap): string[] =>
  Object.entries(headers).flatMap(([name, value]) => credentialsIn(name, value));

/** The parts of a header that must not come back out. Hiding anything more would damage results. */
function credentialsIn(name: string, value: string): string[] {
  const certain =
    /authorization|token|secret|passw|signature|credential|api.?key/i.test(name) || isSecretName(name);
  // X-Routing-Key: warehouse is no secret, and neither is a cookie that names a language.
  const likely = (part: string): boolean =>
    /auth|key|session|cookie/i.test(name) && /\d|[a-z][A-Z]|.{20}/.test(part);
  const inner = /cookie/i.test(name)
    ? value.split(/; */).map((pair) => pair.replace(/^[^=]*=/, ''))
    : [value.replace(/^\S+ +/, '')];
  const named = [value, ...inner].filter((part) => certain || likely(part));
  // As in DATABASE_URL, whatever it is called.
  return [...named, ...secretsIn(value)].filter((part) => part.length >= 8);
}

/** Seconds, or an HTTP date. */
export function readRetryAfter(header: string): number | undefined {
  const ms = /^\d{1,9}(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}
