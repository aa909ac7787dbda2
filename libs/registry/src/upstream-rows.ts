import type { UpstreamEntry, UpstreamKind, UpstreamSettings, UpstreamView } from '#contracts';
import { readStored } from '#kernel';
import type { Prisma } from '#platform';

export type UpstreamRow = Omit<Prisma.UpstreamModel, 'retired' | 'revision'>;

/** As a manifest would name it, without its secrets. */
export const entryOfUpstream = ({ name, kind, url, settings }: UpstreamRow): UpstreamEntry => ({
  name,
  kind: kind as UpstreamKind,
  url,
  ...readStored<UpstreamSettings>(settings),
});

export const viewOfUpstream = (row: UpstreamRow): UpstreamView => ({
  ...entryOfUpstream(row),
  headerNames: row.headerNames,
  ...(row.queryNames.length > 0 && { queryNames: row.queryNames }),
  ...(row.secretFiles.length > 0 && { secretFiles: row.secretFiles }),
});
