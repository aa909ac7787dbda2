import type pg from 'pg';
import { limits } from '#kernel';
import { inTransaction, type Keyring } from '#platform';
import { takeLock, type LockMode } from '../locks.js';
import { addToIndex } from './argument-values.js';
import { olderIndexRowsOf } from './older-argument-values.js';
import { addToRollups } from './rollups.js';

/** The seals after one, up to another, that hold about as many rows as one full seal. */
export const nextSeals = (after: string, upTo: string): string => `
  SELECT number FROM (
    SELECT number, sum(rows) OVER (ORDER BY number) - rows AS before FROM (
      SELECT number, sum(octet_length(hashes) / 32) AS rows FROM seal_lists
      WHERE number > ${after} AND number <= ${upTo} GROUP BY number ORDER BY number LIMIT 500) AS sizes) AS counted
  WHERE before < ${limits.sealRowsMax}`;

/**
 * Adds sealed calls to the index of arguments and to the rollups. It follows the seals, which hold each call once and
 * in one order. `head` is the newest sound seal. True where more seals wait.
 */
export function indexOnce(pool: pg.Pool, keyring: Keyring, head: number, mode: LockMode): Promise<boolean> {
  return inTransaction(pool, async (db) => {
    if (!(await takeLock(db, 'index', mode))) return false;
    const { rows: lists } = await db.query<{ number: number; source: string; ids: string | null }>(
      `SELECT number, source, array_to_string(ids, ',') AS ids FROM seal_lists
       WHERE number = ANY(ARRAY(${nextSeals('(SELECT seal FROM index_mark)', '$1')}))`,
      [head],
    );
    if (lists.length === 0) return false;
    const idsOf = (source: string): string =>
      `{${lists.flatMap((list) => (list.source === source && list.ids) || []).join()}}`;
    const older = await addToIndex(db, idsOf('invocations'));
    for await (const rows of olderIndexRowsOf(db, keyring, older))
      await db.query(
        'INSERT INTO argument_values SELECT * FROM unnest($1::bigint[], $2::uuid[]) ON CONFLICT DO NOTHING',
        rows,
      );
    await addToRollups(db, idsOf('outcomes'));
    const last = Math.max(...lists.map(({ number }) => number));
    await db.query('UPDATE index_mark SET seal = $1', [last]);
    return last < head;
  });
}
