import { connectors } from '#connectors';
import type { UpstreamEntry } from '#contracts';
import { readStored, type Path, type Sentence } from '#kernel';
import type { Db, Keyring } from '#platform';
import { say } from './sentences.js';
import { entryOfUpstream, type UpstreamRow } from './upstream-rows.js';

type Headers = Record<string, string>;

export interface UpstreamSecrets {
  readonly headers: Headers;
  readonly clientSecret?: string;
}

// Secrets decrypt only in their scope, so that no edit of the row can send them elsewhere.
const headersScope = (entry: UpstreamEntry): string =>
  `upstream ${entry.name} ${connectors[entry.kind].secretScope(entry)}`;
const clientSecretScope = (entry: UpstreamEntry): string => `${headersScope(entry)} ${entry.oauth?.tokenUrl}`;

export const encryptSecrets = (
  keyring: Keyring,
  entry: UpstreamEntry,
  { headers, clientSecret }: UpstreamSecrets,
): Pick<UpstreamRow, 'sealedHeaders' | 'sealedSecret'> => ({
  sealedHeaders:
    Object.keys(headers).length > 0 ? keyring.encrypt(JSON.stringify(headers), headersScope(entry)) : null,
  sealedSecret: clientSecret ? keyring.encrypt(clientSecret, clientSecretScope(entry)) : null,
});

/** Undefined where they do not decrypt. */
export function decryptSecrets(keyring: Keyring, row: UpstreamRow): UpstreamSecrets | undefined {
  const entry = entryOfUpstream(row);
  const text = row.sealedHeaders === null ? '{}' : keyring.decrypt(row.sealedHeaders, headersScope(entry));
  const clientSecret =
    row.sealedSecret === null ? undefined : keyring.decrypt(row.sealedSecret, clientSecretScope(entry));
  return text === undefined ? undefined : { headers: readStored<Headers>(text), clientSecret };
}

/** A secret that is omitted is kept, unless it would then go somewhere else. */
export function mergeSecrets(
  entry: UpstreamEntry,
  old: (UpstreamSecrets & { entry: UpstreamEntry }) | undefined,
  warn: (path: Path, sentence: Sentence) => void,
): UpstreamSecrets {
  const moved = old !== undefined && headersScope(old.entry) !== headersScope(entry);
  const dropped = Object.keys((moved && !entry.headers && old.headers) || {}).sort();
  if (dropped.length > 0) warn(['url'], say('headers_dropped', { names: dropped }));
  for (const [header, value] of Object.entries(entry.headers ?? {})) {
    if (/\$\{\w+\}/.test(value))
      warn(['headers', header], say('header_has_placeholder', { placeholder: '${...}' }));
  }
  const kept =
    old && clientSecretScope(old.entry) === clientSecretScope(entry) ? old.clientSecret : undefined;
  const clientSecret = entry.oauth && (entry.oauth.clientSecret ?? kept);
  if (entry.oauth && !clientSecret) warn(['oauth', 'clientSecret'], say('client_secret_missing'));
  return { headers: entry.headers ?? (moved ? {} : (old?.headers ?? {})), clientSecret };
}

/** Encrypts every upstream's credentials under the next secret key. A retired upstream's are deleted. */
export async function reencryptUpstreams(db: Db, old: Keyring, next: Keyring): Promise<void> {
  for (const row of await db.upstream.findMany()) {
    const secrets = row.retired ? { headers: {} } : decryptSecrets(old, row);
    if (secrets)
      await db.upstream.update({
        where: { name: row.name },
        data: encryptSecrets(next, entryOfUpstream(row), secrets),
      });
  }
}
