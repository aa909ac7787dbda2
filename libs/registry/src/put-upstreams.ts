import { isDeepStrictEqual } from 'node:util';
import type { Edit } from '#audit';
import { connectors } from '#connectors';
import {
  upstreamSettingsSchema,
  type UpstreamEntry,
  type UpstreamKind,
  type UpstreamSettings,
  type UpstreamView,
} from '#contracts';
import { readStored, writeJson, type Findings, type Path } from '#kernel';
import type { Db, Keyring, Prisma } from '#platform';

type Headers = Record<string, string>;

export interface UpstreamSecrets {
  readonly headers: Headers;
  readonly clientSecret?: string;
}

// Sealed for one name at one origin, so that no edit of the row sends them elsewhere.
const ownerOf = (entry: UpstreamEntry): string =>
  `upstream ${entry.name} ${connectors[entry.kind].secretScope(entry)}`;
const secretOwnerOf = (entry: UpstreamEntry): string => `${ownerOf(entry)} ${entry.oauth?.tokenUrl}`;

const sealSecrets = (
  keyring: Keyring,
  entry: UpstreamEntry,
  { headers, clientSecret }: UpstreamSecrets,
): Pick<Prisma.UpstreamModel, 'sealedHeaders' | 'sealedSecret'> => ({
  sealedHeaders:
    Object.keys(headers).length > 0 ? keyring.seal(JSON.stringify(headers), ownerOf(entry)) : null,
  sealedSecret: clientSecret ? keyring.seal(clientSecret, secretOwnerOf(entry)) : null,
});

/** Undefined where they do not decrypt. */
export function openSecrets(keyring: Keyring, row: Prisma.UpstreamModel): UpstreamSecrets | undefined {
  const entry = entryOfUpstream(row);
  const text = row.sealedHeaders === null ? '{}' : keyring.open(row.sealedHeaders, ownerOf(entry));
  const clientSecret =
    row.sealedSecret === null ? undefined : keyring.open(row.sealedSecret, secretOwnerOf(entry));
  return text === undefined ? undefined : { headers: readStored<Headers>(text), clientSecret };
}

/** As a manifest would name it, without its secrets. */
export const entryOfUpstream = ({ name, kind, url, settings }: Prisma.UpstreamModel): UpstreamEntry => ({
  name,
  kind: kind as UpstreamKind,
  url,
  ...readStored<UpstreamSettings>(settings),
});

export const viewOfUpstream = (row: Prisma.UpstreamModel): UpstreamView => ({
  ...entryOfUpstream(row),
  headerNames: row.headerNames,
});

export async function putUpstreams(
  edit: Edit,
  keyring: Keyring,
  entries: readonly UpstreamEntry[],
  findings: Findings,
): Promise<void> {
  const live = await edit.db.upstream.findMany({ where: { retired: false } });
  const existing = new Map(live.map((row) => [row.name, row]));

  for (const [index, entry] of entries.entries()) {
    const { name, kind, url } = entry;
    const settings = writeJson(upstreamSettingsSchema.parse(entry));
    const old = existing.get(name);
    const oldSecrets = old && openSecrets(keyring, old);
    const warn = (path: Path, message: string): void => findings.warn(['upstreams', index, ...path], message);
    const secrets = secretsFor(
      entry,
      old && oldSecrets && { entry: entryOfUpstream(old), ...oldSecrets },
      warn,
    );
    const headersChanged = !isDeepStrictEqual(secrets.headers, oldSecrets?.headers);
    const secretChanged = secrets.clientSecret !== oldSecrets?.clientSecret;
    if (
      old?.url === url &&
      old.kind === kind &&
      old.settings === settings &&
      !headersChanged &&
      !secretChanged
    )
      continue;

    const headerNames = Object.keys(secrets.headers).sort();
    const row = {
      name,
      kind,
      url,
      settings,
      headerNames,
      ...sealSecrets(keyring, entry, secrets),
      retired: false,
      revision: edit.revision,
    };
    await edit.db.upstream.upsert({ where: { name }, create: row, update: row });
    // Replicas then load these tools again, with the effects that now count.
    if (!old || entryOfUpstream(old).trustAnnotations !== entry.trustAnnotations)
      await edit.db.tool.updateMany({
        where: { versions: { some: { upstream: name, importedEffect: true } } },
        data: { revision: edit.revision },
      });
    edit.changes.push({
      kind: 'upstream',
      name,
      action: old ? 'updated' : 'created',
      before: old ? viewOfUpstream(old) : null,
      after: {
        ...viewOfUpstream(row),
        ...(old && headersChanged && { headersChanged }),
        ...(old && secretChanged && { secretChanged }),
      },
    });
  }
}

/** A secret that is omitted is kept, unless it would then go somewhere else. */
function secretsFor(
  entry: UpstreamEntry,
  old: (UpstreamSecrets & { entry: UpstreamEntry }) | undefined,
  warn: (path: Path, message: string) => void,
): UpstreamSecrets {
  const moved = old !== undefined && ownerOf(old.entry) !== ownerOf(entry);
  const dropped = Object.keys((moved && !entry.headers && old.headers) || {}).sort();
  if (dropped.length > 0)
    warn(['url'], `the origin changed, so the stored headers (${dropped.join(', ')}) were dropped`);
  for (const [header, value] of Object.entries(entry.headers ?? {})) {
    if (/\$\{\w+\}/.test(value)) warn(['headers', header], 'holds ${...}, which only the CLI fills in');
  }
  const kept = old && secretOwnerOf(old.entry) === secretOwnerOf(entry) ? old.clientSecret : undefined;
  const clientSecret = entry.oauth && (entry.oauth.clientSecret ?? kept);
  if (entry.oauth && !clientSecret)
    warn(
      ['oauth', 'clientSecret'],
      'is missing, so calls will fail. A stored one is dropped when the origin or the tokenUrl changes',
    );
  return { headers: entry.headers ?? (moved ? {} : (old?.headers ?? {})), clientSecret };
}

/** Encrypts every upstream's credentials under the next secret key. A retired one's are never used again, and go. */
export async function resealUpstreams(db: Db, old: Keyring, next: Keyring): Promise<void> {
  for (const row of await db.upstream.findMany()) {
    const secrets = row.retired ? { headers: {} } : openSecrets(old, row);
    if (secrets)
      await db.upstream.update({
        where: { name: row.name },
        data: sealSecrets(next, entryOfUpstream(row), secrets),
      });
  }
}
