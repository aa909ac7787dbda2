import pg from 'pg';
import { firstIdAt, limits, ok, timeOfId, unitMs } from '#kernel';
import { inTransaction, type Platform } from '#platform';
import { commitChange } from './commit-change.js';
import { readSeal, type SealRow } from './seals/seal.js';
import type { Sealer } from './seals/sealer.js';
import { sources } from './seals/sources.js';
import { dropRollups } from './search/rollups.js';

const { change_events: _kept, ...evidence } = sources;
/** Each with the column that it is partitioned by. */
const partitioned = { payloads: 'invocation_id', argument_values: 'invocation_id', ...evidence };

/** Drops the months that are wholly past the age. The decision is recorded and sealed first, so a crash loses no trace. */
export async function applyRetention(
  platform: Platform,
  pool: pg.Pool,
  sealer: Sealer,
  days: number | undefined,
): Promise<void> {
  const due = days === undefined ? undefined : await startOfKept(pool, days);
  if (due && due.toISOString() > (sealer.head?.keptFrom ?? '')) {
    const after = { keptFrom: due, retentionDays: days };
    await commitChange(platform, { name: 'system:retention' }, async ({ db, changes }) => {
      const what = {
        kind: 'audit',
        name: `before ${due.toISOString().slice(0, 10)}`,
        action: 'expired',
      } as const;
      // Another replica may have got here first.
      if ((await db.changeEvent.count({ where: what })) === 0) changes.push({ ...what, before: null, after });
      return ok(undefined);
    });
    await sealer.sealOnce('wait', due);
  }
  // Only a signed time counts, so that a change to the database cannot make Toolgate drop anything.
  const keptFrom = new Date(sealer.head?.keptFrom ?? 0);
  if (keptFrom.getTime() > 0) {
    await dropCalls(pool, keptFrom);
    await dropLists(pool, keptFrom);
  }
  await dropRollups(pool, keptFrom);
}

/** Undefined where nothing lies before it. */
async function startOfKept(pool: pg.Pool, days: number): Promise<Date | undefined> {
  const { rows } = await pool.query<{ id: string }>(
    'SELECT id FROM open_calls WHERE sealed_outcome IS NULL ORDER BY id LIMIT 1',
  );
  // A call that still waits keeps its month.
  const oldest = new Date(
    Math.min(Date.now() - days * unitMs.d, ...rows.map(({ id }) => timeOfId(id).getTime())),
  );
  const start = new Date(Date.UTC(oldest.getUTCFullYear(), oldest.getUTCMonth()));
  const older = ['invocations', 'runs', 'readings']
    .map((table) => `SELECT FROM ${table} WHERE id < $1`)
    .join(' UNION ALL ');
  return (await pool.query(`${older} LIMIT 1`, [firstIdAt(start)])).rowCount ? start : undefined;
}

async function dropCalls(pool: pg.Pool, keptFrom: Date): Promise<void> {
  const briefly = (statement: string): Promise<unknown> =>
    inTransaction(pool, (db) =>
      db.query(`SET LOCAL lock_timeout = ${limits.retentionLockMsMax}; ${statement}`),
    );
  const keptId = pg.escapeLiteral(firstIdAt(keptFrom));
  for (const [table, column] of Object.entries(partitioned)) {
    const { rows: months } = await pool.query<{ name: string }>(
      `SELECT relname AS name FROM pg_inherits JOIN pg_class ON oid = inhrelid
       WHERE inhparent = $1::regclass AND substring(pg_get_expr(relpartbound, oid) FROM 'TO \\(''(.*)''\\)')::uuid <= ${keptId}`,
      [table],
    );
    for (const { name } of months) await briefly(`DROP TABLE IF EXISTS ${pg.escapeIdentifier(name)}`);

    // A month that never had a partition.
    const strays = `FROM ${table}_default WHERE ${column} < ${keptId}`;
    const triggers = (state: string): string => `ALTER TABLE ${table}_default ${state} TRIGGER USER`;
    if ((await pool.query(`SELECT ${strays} LIMIT 1`)).rowCount)
      await briefly(`${triggers('DISABLE')}; DELETE ${strays}; ${triggers('ENABLE')}`);
  }
}

/** The seals stay, as the chain, and so do their lists of change events. */
async function dropLists(pool: pg.Pool, keptFrom: Date): Promise<void> {
  const pastAll = keptFrom.getTime() + limits.clockSkewMsMax;
  for (let after: number | undefined = 0; after !== undefined;) {
    const { rows }: pg.QueryResult<SealRow> = await pool.query(
      `SELECT * FROM seals WHERE number IN (
         SELECT number FROM seal_lists WHERE number > $1 AND source <> 'change_events' ORDER BY number LIMIT $2) ORDER BY number`,
      [after, limits.pageItemsMax],
    );
    const seals = rows.flatMap((row) => readSeal(row) ?? []);
    const old = seals.filter(({ last = 0 }) => last < keptFrom.getTime()).map(({ number }) => number);
    await pool.query(`DELETE FROM seal_lists WHERE number = ANY($1) AND source <> 'change_events'`, [old]);
    after =
      old.length > 0 || seals.some(({ at }) => Date.parse(at) < pastAll) ? rows.at(-1)?.number : undefined;
  }
}
