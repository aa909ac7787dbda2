import { toPage, type ChangeEvent, type ChangesQuery, type Page } from '#contracts';
import { readStored } from '#kernel';
import type { Db } from '#platform';

/** Newest first. */
export async function listChanges(db: Db, query: ChangesQuery): Promise<Page<ChangeEvent>> {
  const { kind, name, actor, from, to, cursor, limit } = query;
  const rows = await db.changeEvent.findMany({
    where: { kind, name, actor, at: { gte: from, lt: to }, id: { lt: cursor } },
    omit: { mac: true },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  const events = rows.map((row) => ({
    ...row,
    at: row.at.toISOString(),
    kind: row.kind as ChangeEvent['kind'],
    action: row.action as ChangeEvent['action'],
    version: row.version ?? undefined,
    before: readStored(row.before ?? 'null'),
    after: readStored(row.after ?? 'null'),
  }));
  return toPage(events, limit, (event) => event.id);
}
