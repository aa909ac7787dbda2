import { createHash } from 'node:crypto';
import { connectors } from '#connectors';
import type { Secret, UpstreamEntry } from '#contracts';
import { readStored } from '#kernel';
import type { Db, Keyring } from '#platform';
import { entryOfUpstream, type UpstreamRow } from './upstream-rows.js';

export interface UpstreamSecrets {
  readonly headers?: Record<string, Secret>;
  readonly query?: Record<string, Secret>;
  readonly clientSecret?: Secret;
  readonly tlsKey?: Secret;
  /** The proxy's whole URL, where that has a login. */
  readonly proxy?: string;
}

export const withoutLogin = (proxy: UpstreamEntry['proxy']): UpstreamEntry['proxy'] =>
  proxy && new URL(proxy).origin;

/** Secrets decrypt only in their scope, so that no edit of the row can send them elsewhere, or past someone who reads them. */
export function scopeOf(entry: UpstreamEntry): string {
  const { name, kind, proxy, tls } = entry;
  const ca = tls?.ca && createHash('sha256').update(tls.ca).digest('hex');
  return ['upstream', name, connectors[kind].secretScope(entry), withoutLogin(proxy), ca]
    .filter((part) => part !== undefined)
    .join(' ');
}

const tokenScopeOf = (entry: UpstreamEntry): string => `${scopeOf(entry)} ${entry.oauth?.tokenUrl}`;
const accessScopeOf = (entry: UpstreamEntry): string => `access ${tokenScopeOf(entry)}`;

export function encryptSecrets(
  keyring: Keyring,
  entry: UpstreamEntry,
  { headers = {}, clientSecret, ...others }: UpstreamSecrets,
): Pick<UpstreamRow, 'sealedHeaders' | 'sealedSecret' | 'sealedAccess'> {
  const encrypt = (secrets: object, scope: string): string | null => {
    const text = JSON.stringify(secrets);
    return text === '{}' ? null : keyring.encrypt(text, scope);
  };
  const isText = typeof clientSecret === 'string';
  return {
    sealedHeaders: encrypt(headers, scopeOf(entry)),
    sealedSecret: isText ? keyring.encrypt(clientSecret, tokenScopeOf(entry)) : null,
    sealedAccess: encrypt(isText ? others : { ...others, clientSecret }, accessScopeOf(entry)),
  };
}

/** Undefined where they do not decrypt. */
export function decryptSecrets(keyring: Keyring, row: UpstreamRow): UpstreamSecrets | undefined {
  const entry = entryOfUpstream(row);
  const headers = row.sealedHeaders === null ? '{}' : keyring.decrypt(row.sealedHeaders, scopeOf(entry));
  const others = row.sealedAccess === null ? '{}' : keyring.decrypt(row.sealedAccess, accessScopeOf(entry));
  const clientSecret =
    row.sealedSecret === null ? undefined : keyring.decrypt(row.sealedSecret, tokenScopeOf(entry));
  return headers === undefined || others === undefined
    ? undefined
    : { headers: readStored(headers), clientSecret, ...readStored<UpstreamSecrets>(others) };
}

/** The entry with its secrets put back in. */
export const withSecrets = (
  entry: UpstreamEntry,
  { headers, query, clientSecret, tlsKey: key, proxy }: UpstreamSecrets,
): UpstreamEntry => ({
  ...entry,
  headers,
  query,
  oauth: entry.oauth && { ...entry.oauth, clientSecret },
  tls: entry.tls && { ...entry.tls, key },
  proxy: proxy ?? entry.proxy,
});

/** Encrypts every upstream's credentials under the next secret key. A retired upstream's are deleted. */
export async function reencryptUpstreams(db: Db, old: Keyring, next: Keyring): Promise<void> {
  for (const row of await db.upstream.findMany()) {
    const secrets = row.retired ? {} : decryptSecrets(old, row);
    if (secrets)
      await db.upstream.update({
        where: { name: row.name },
        data: encryptSecrets(next, entryOfUpstream(row), secrets),
      });
  }
}
