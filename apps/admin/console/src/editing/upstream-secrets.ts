import { isObject, mapMembers, objectIn, textIn, type Json, type JsonObject } from '#kernel';
import { t } from '../i18n/index.js';
import { without } from './tool-entry.js';

const originOf = (url: Json | undefined): Json | undefined =>
  typeof url === 'string' && URL.canParse(url) ? new URL(url).origin : url;

/** The upstream with `blank` in place of each secret that it has, or with those left out. */
export function replaceSecrets(upstream: JsonObject, blank?: string): JsonObject {
  const replace = (object: JsonObject, fields: string[], by: (value: Json) => Json): JsonObject =>
    blank
      ? mapMembers(object, (value, field) => (fields.includes(field) ? by(value) : value))
      : without(object, fields);
  const { oauth, tls, proxy } = upstream;
  // A certificate's file often holds its key too.
  const withKey = ['ca', 'cert'].filter((field) => textIn(objectIn(tls)[field]).includes('PRIVATE KEY'));
  return {
    ...replace(upstream, ['headers', 'query'], (values) => mapMembers(objectIn(values), () => blank ?? null)),
    ...(isObject(oauth) && { oauth: replace(oauth, ['clientSecret'], () => blank ?? null) }),
    ...(isObject(tls) && { tls: replace(tls, ['key', ...withKey], () => blank ?? null) }),
    ...(typeof proxy === 'string' && {
      proxy: proxy.replace(/(?<=\/\/).*@|^[^/]*@/, blank ? `${blank}@` : ''),
    }),
  };
}

export interface StoredNames {
  readonly headers: readonly string[];
  readonly query: readonly string[];
}

/** The question to ask before a save that would drop stored secrets. */
export function lossOfSecrets(draft: JsonObject, stored: JsonObject, names: StoredNames): string {
  const wayOf = ({ url, proxy, tls }: JsonObject): string =>
    JSON.stringify([originOf(url), originOf(proxy), objectIn(tls).ca]);
  const tokenUrls = new Set([draft, stored].flatMap(({ oauth }) => objectIn(oauth).tokenUrl ?? []));
  const hasMoved = wayOf(draft) !== wayOf(stored) || tokenUrls.size > 1;
  const [headers, query] = (['headers', 'query'] as const).map((field) => {
    const given = Object.keys(objectIn(draft[field])).map((name) => name.toLowerCase());
    return draft[field] || hasMoved
      ? names[field].filter((name) => !given.includes(name.toLowerCase())).join(', ')
      : '';
  });
  return [
    headers && t('Drop the stored headers {names}?', { names: headers }),
    query && t('Drop the stored query parameters {names}?', { names: query }),
  ]
    .join(' ')
    .trim();
}
