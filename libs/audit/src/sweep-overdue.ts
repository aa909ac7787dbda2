import { firstIdAt, limits } from '#kernel';
import { createPool, every, type Platform, type Stop } from '#platform';
import type pg from 'pg';
import { outcomeRows } from './entries.js';
import { announceEnds, insertRows } from './rows.js';

interface OpenCall {
  id: string;
  principal: string;
  tool: string;
  version: number;
  deadline_at: Date;
}

const interrupted = { status: 'unknown', errorCode: 'interrupted', lostRuns: 1 } as const;

/** Ends as `unknown` each call that may have been sent and has no outcome past its deadline, as after a crash. */
export function sweepOverdue(platform: Platform): Stop {
  const pool = createPool(platform.databaseUrl, { max: 1, query_timeout: limits.databaseQueryMsMax });
  let quietUntil = 0;
  const stop = every(
    limits.sweepEveryMs,
    () => (Date.now() < quietUntil ? Promise.resolve() : sweep(platform, pool)),
    (error) => {
      // After an outage, replicas still hold the true outcomes, and get time to write them.
      quietUntil = Date.now() + limits.outcomeGraceMs;
      platform.tally.note('sweep_failed', { err: error });
    },
  );
  return () => stop().then(() => pool.end());
}

async function sweep(platform: Platform, pool: pg.Pool): Promise<void> {
  const now = Date.now();
  // Every call before the mark has its outcome, so a sweep reads only the recent ones.
  const marks = await pool.query<{ from_id: string; settled: boolean }>(
    `SELECT from_id, pg_postmaster_start_time() < now() - $1 * interval '1 ms' AS settled FROM sweep_marks WHERE name = 'overdue'`,
    [limits.outcomeGraceMs],
  );
  const [mark] = marks.rows;
  if (!mark?.settled) return;
  const { rows: open } = await pool.query<OpenCall>(
    `SELECT id, principal, tool, version, deadline_at FROM invocations i
     WHERE id >= $1 AND deadline_at IS NOT NULL
       AND NOT EXISTS (SELECT FROM outcomes WHERE invocation_id = i.id AND invocation_id >= $1)
     ORDER BY id`,
    [mark.from_id],
  );
  const overdue = open.filter((call) => call.deadline_at.getTime() + limits.outcomeGraceMs < now);
  const rows = overdue.flatMap((call) => outcomeRows(platform.keyring, call, interrupted));
  if (rows.length > 0) announceEnds(platform, rows, await insertRows(pool, rows));

  const recent = firstIdAt(now - limits.lateRecordMsMax);
  const next = open[0] && open[0].id < recent ? open[0].id : recent;
  await pool.query(`UPDATE sweep_marks SET from_id = $1 WHERE name = 'overdue' AND from_id < $1`, [next]);
}
