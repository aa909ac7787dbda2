import { toPage, type Change, type ChangeEvent, type ChangesQuery, type Page } from '#contracts';
import { fail, isId, ok, readStored, type Result } from '#kernel';
import type { Db, Prisma } from '#platform';
import { say } from './sentences.js';

const eventOf = (row: Omit<Prisma.ChangeEventModel, 'mac'>): ChangeEvent => ({
  ...row,
  at: row.at.toISOString(),
  kind: row.kind as ChangeEvent['kind'],
  action: row.action as ChangeEvent['action'],
  version: row.version ?? undefined,
  before: readStored(row.before ?? 'null'),
  after: readStored(row.after ?? 'null'),
});

/** Newest first. */
export async function listChanges(db: Db, query: ChangesQuery): Promise<Page<ChangeEvent>> {
  const { kind, name, actor, q, from, to, cursor, limit } = query;
  const rows = await db.changeEvent.findMany({
    where: {
      kind,
      name,
      actor,
      at: { gte: from, lt: to },
      id: { lt: cursor },
      OR: q ? await mentioning(db, q) : undefined,
    },
    omit: { mac: true },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  return toPage(rows.map(eventOf), limit, (event) => event.id);
}

async function mentioning(db: Db, text: string): Promise<Prisma.ChangeEventWhereInput[]> {
  // Prisma passes the wildcards of LIKE on.
  const has = { contains: text.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' } as const;
  const keys = await db.apiKey.findMany({ where: { principalName: has }, select: { id: true } });
  return [{ name: has }, { actor: has }, { name: { in: keys.map(({ id }) => id) } }];
}

export async function getChange(db: Db, id: string): Promise<Result<ChangeEvent>> {
  const row = isId(id) && (await db.changeEvent.findUnique({ where: { id }, omit: { mac: true } }));
  return row ? ok(eventOf(row)) : fail('not_found', say('no_such_change'));
}

/** The entries of a kind as they stood at a revision, or only the named ones. A tool's entry is its settings. */
export async function entriesAt<T>(
  db: Db,
  revision: number,
  kind: Change['kind'],
  names?: readonly string[],
): Promise<T[]> {
  const rows = await db.$queryRaw<{ after: string | null }[]>`
    SELECT DISTINCT ON (name) after FROM change_events
    WHERE kind = ${kind} AND revision <= ${revision} AND version IS NULL AND action IN ('created', 'updated', 'retired')
      AND (${!names} OR name = ANY(${names ?? []}::text[]))
    ORDER BY name, revision DESC, id DESC`;
  return rows.flatMap(({ after }) => (after === null ? [] : [readStored<T>(after)]));
}
