import { unescape } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { isSecretName, secretsIn } from '#arguments';
import { foldCase } from '#kernel';
import { looksLikeKey } from './headers.js';

export type Query = Readonly<Record<string, string>>;

const pairOf = (name: string, value: string): string =>
  `${encodeURIComponent(name)}=${encodeURIComponent(value)}`;

/** Adds an upstream's query to every request. It replaces a parameter of the same name, so that no argument overrides it. */
export function withQuery(dispatcher: Dispatcher, query: Query): Dispatcher {
  const pairs = Object.entries(query).map(([name, value]) => pairOf(name, value));
  if (pairs.length === 0) return dispatcher;
  const names = new Set(Object.keys(query).map(foldCase));
  const isOther = (pair: string): boolean =>
    pair !== '' && !names.has(foldCase(unescape(pair.replace(/=.*/s, '').replaceAll('+', ' '))));
  return dispatcher.compose((dispatch) => (request, handler) => {
    const [path, ...search] = request.path.split('?');
    const kept = search.join('?').split('&').filter(isOther);
    return dispatch({ ...request, path: `${path}?${[...kept, ...pairs].join('&')}` }, handler);
  });
}

/** True where the name says that the value opens something. `key=created_at` only sorts a list. */
export function isQueryCredential(name: string, value: string): boolean {
  if (isSecretName(name) || secretsIn(value).length > 0) return value.length >= 4;
  const mayBeOne = /^(.*[-_])?(key|app_?id|sig|sign|signature|auth|ak|sk)$/i.test(name) || name === 'code';
  return mayBeOne && value.length >= 8 && !/^[a-z_.]{1,19}$/.test(value);
}

/** What must not come back out. A value that may be an ordinary word is hidden only with its name, as a link has it. */
export const echoesOf = (query: Query): string[] =>
  Object.entries(query).flatMap(([name, value]) => {
    if (value.length >= 8 && (looksLikeKey(name, value) || isQueryCredential(name, value)))
      return [value.trim(), new URLSearchParams({ '': value }).toString().slice(1)];
    return value.length >= 4 && !/^(true|false)$/.test(value)
      ? [`${name}=${value}`, pairOf(name, value)]
      : [];
  });
