import type pg from 'pg';
import type { Erasure } from '#contracts';
import { firstIdAt, limits, ok } from '#kernel';
import { inTransaction, type Platform } from '#platform';
import { commitChange, type Actor } from './commit-change.js';
import { eventRow } from './entries.js';
import { insertRows } from './insert-rows.js';
import { olderIndexRowsOf } from './search/older-argument-values.js';
import { takeLock } from './locks.js';

/** Deletes the payloads of an end user's calls and runs. Each gets an event, by which verification knows why they are gone. */
export async function erasePayloads(
  platform: Platform,
  pool: pg.Pool,
  actor: Actor,
  endUser: string,
): Promise<Erasure> {
  const { keyring } = platform;
  const erasure = { invocations: 0, runs: 0, stillOpen: 0 };
  const ended = {
    invocations: 'EXISTS (SELECT FROM outcomes WHERE invocation_id = id OFFSET 0)',
    // A run that died with its process never gets an outcome, nor a transcript.
    runs: `id < '${firstIdAt(Date.now() - limits.runMsMax)}' OR EXISTS (SELECT FROM run_outcomes WHERE run_id = id OFFSET 0)`,
  };
  for (const table of ['invocations', 'runs'] as const) {
    for (let after: string | undefined = firstIdAt(0); after !== undefined;) {
      after = await inTransaction(pool, async (db): Promise<string | undefined> => {
        // Or the indexer could add the values that it read just before.
        await takeLock(db, 'index', 'wait');
        const { rows } = await db.query<{ id: string; ended: boolean }>(
          `SELECT id, ${ended[table]} AS ended FROM ${table} WHERE end_user = $1 AND id > $2 ORDER BY id LIMIT $3`,
          [endUser, after, limits.pageItemsMax],
        );
        const ids = rows.filter((row) => row.ended).map(({ id }) => id);
        for await (const indexed of olderIndexRowsOf(db, keyring, ids))
          await db.query(
            'DELETE FROM argument_values WHERE (hash, invocation_id) IN (SELECT * FROM unnest($1::bigint[], $2::uuid[]))',
            indexed,
          );
        const deleted = await db.query<{ id: string }>(
          'DELETE FROM payloads WHERE invocation_id = ANY($1) RETURNING invocation_id AS id',
          [ids],
        );
        const erased = [...new Set(deleted.rows.map(({ id }) => id))];
        await insertRows(
          db,
          keyring,
          erased.map((id) => [eventRow(id, 'erased', { by: actor.name, keyId: actor.keyId })]),
        );
        erasure[table] += erased.length;
        erasure.stillOpen += rows.length - ids.length;
        return rows.at(-1)?.id;
      });
    }
  }
  await commitChange(platform, actor, ({ changes }) =>
    Promise.resolve(
      ok(changes.push({ kind: 'audit', name: endUser, action: 'erased', before: null, after: erasure })),
    ),
  );
  return erasure;
}
