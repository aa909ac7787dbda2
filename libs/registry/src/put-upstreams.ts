import { isDeepStrictEqual } from 'node:util';
import type { Edit } from '#audit';
import {
  upstreamSettingsSchema,
  type UpstreamEntry,
  type UpstreamKind,
  type UpstreamSettings,
  type UpstreamView,
} from '#contracts';
import { readStored, writeJson, type Findings } from '#kernel';
import type { Keyring, Prisma } from '#platform';

type Headers = Record<string, string>;

interface Stored {
  readonly name: string;
  readonly url: string;
  readonly sealedHeaders: string | null;
}

// Sealed for one name at one origin, so that no edit of the row sends them elsewhere.
const ownerOf = ({ name, url }: Pick<Stored, 'name' | 'url'>): string =>
  `upstream ${name} ${new URL(url).origin}`;

/** Undefined where they do not decrypt. */
export function openHeaders(keyring: Keyring, upstream: Stored): Headers | undefined {
  const text =
    upstream.sealedHeaders === null ? '{}' : keyring.open(upstream.sealedHeaders, ownerOf(upstream));
  return text === undefined ? undefined : readStored<Headers>(text);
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
    const oldHeaders = old && openHeaders(keyring, old);
    const moved = old !== undefined && ownerOf(old) !== ownerOf(entry);
    const headers = entry.headers ?? (moved ? {} : (oldHeaders ?? {}));
    if (moved && !entry.headers && old.headerNames.length > 0) {
      findings.warn(
        ['upstreams', index, 'url'],
        `the origin changed, so the stored headers (${old.headerNames.join(', ')}) were dropped`,
      );
    }
    for (const [header, value] of Object.entries(entry.headers ?? {})) {
      if (/\$\{\w+\}/.test(value))
        findings.warn(['upstreams', index, 'headers', header], 'holds ${...}, which only the CLI fills in');
    }
    const headersChanged = !isDeepStrictEqual(headers, oldHeaders ?? {});
    if (old?.url === url && old.kind === kind && old.settings === settings && oldHeaders && !headersChanged)
      continue;

    const headerNames = Object.keys(headers).sort();
    const sealedHeaders =
      headerNames.length > 0 ? keyring.seal(JSON.stringify(headers), ownerOf(entry)) : null;
    const row = {
      name,
      kind,
      url,
      settings,
      headerNames,
      sealedHeaders,
      retired: false,
      revision: edit.revision,
    };
    await edit.db.upstream.upsert({ where: { name }, create: row, update: row });
    edit.changes.push({
      kind: 'upstream',
      name,
      action: old ? 'updated' : 'created',
      before: old ? viewOfUpstream(old) : null,
      after: { ...viewOfUpstream(row), ...(old && headersChanged && { headersChanged }) },
    });
  }
}
