import { toPage, type Filters, type Page, type Reading, type ReadingsQuery } from '#contracts';
import { firstIdAt, newId, timeOfId, writeJson, type JsonObject } from '#kernel';
import type { Db } from '#platform';
import type { Actor } from './commit-change.js';
import { evidenceRow, readEvidence, type Row } from './rows.js';

export interface ReadingEntry {
  readonly reader: Actor;
  readonly kind: Reading['kind'];
  readonly filters?: Partial<Filters>;
  readonly shown?: readonly string[];
}

export function readingRow({ reader, kind, filters = {}, shown = [] }: ReadingEntry): Row {
  const id = newId();
  // Evidence cannot be erased, so it keeps no value of an argument.
  const args = filters.args?.length ? filters.args.map(({ path }) => path) : undefined;
  return evidenceRow('readings', id, {
    at: timeOfId(id).toISOString(),
    filters: writeJson({ ...filters, args }),
    id,
    key_id: reader.keyId,
    kind,
    reader: reader.name,
    shown,
  });
}

/** Newest first. */
export async function listReadings(
  db: Db,
  { reader, kind, shown, from, to, cursor, limit }: ReadingsQuery,
): Promise<Page<Reading>> {
  const rows = await db.reading.findMany({
    where: {
      reader,
      kind,
      shown: shown ? { has: shown } : undefined,
      id: { gte: from && firstIdAt(from), lt: to && firstIdAt(to) },
      AND: { id: { lt: cursor } },
    },
    omit: { mac: true },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  const readings = rows.map((row) => ({
    ...row,
    at: row.at.toISOString(),
    kind: row.kind as Reading['kind'],
    filters: readEvidence<JsonObject>(row.filters) ?? {},
  }));
  return toPage(readings, limit, ({ id }) => id);
}
