import type pg from 'pg';
import type { Effect, Status } from '#contracts';
import { firstIdAt, limits, timeOfId, type ErrorCode } from '#kernel';
import type { CallIdentity } from './entries.js';
import { outcomeIn, type Row } from './rows.js';

export type Unfinished = Required<CallIdentity> & { readonly effect: Effect };

/** Those of these calls that have a record and no outcome. OFFSET 0 keeps each a lookup in one partition. */
export async function findUnfinished(db: pg.Pool, ids: readonly string[]): Promise<Unfinished[]> {
  const { rows } = await db.query<Unfinished>(
    `SELECT i.* FROM unnest($1::uuid[]) AS call,
       LATERAL (SELECT id, principal, tool, version, effect FROM invocations WHERE id = call OFFSET 0) AS i
     WHERE NOT EXISTS (SELECT FROM outcomes WHERE invocation_id = call OFFSET 0)`,
    [ids],
  );
  return rows;
}

export const hasRecord = async (db: pg.Pool, id: string): Promise<boolean> =>
  (await db.query('SELECT FROM invocations WHERE id = $1', [id])).rowCount === 1;

/** Whether a call's stored outcome is the one among these rows, and not one that another process wrote. */
export async function isOwnOutcome(db: pg.Pool, rows: readonly Row[]): Promise<boolean> {
  const { invocation_id: id, at, status, payload_digest: digest } = outcomeIn(rows)?.columns ?? {};
  const found = await db.query(
    'SELECT FROM outcomes WHERE invocation_id = $1 AND at = $2 AND status = $3 AND payload_digest IS NOT DISTINCT FROM $4',
    [id, at, status, digest],
  );
  return found.rowCount === 1;
}

export interface RecordedStep extends Pick<CallIdentity, 'id' | 'tool'> {
  readonly step: string;
  readonly version: number | null;
  readonly effect: Effect | null;
  readonly status: Status | null;
  readonly code: ErrorCode | null;
}

/** The calls that a workflow's steps made, oldest first. */
export async function findSteps(db: pg.Pool, parentId: string): Promise<RecordedStep[]> {
  const { rows } = await db.query<RecordedStep>(
    `SELECT id, step, i.tool, i.version, effect, status, error_code AS code
     FROM invocations i LEFT JOIN LATERAL (SELECT status, error_code FROM outcomes WHERE invocation_id = id OFFSET 0) AS o ON true
     WHERE parent_id = $1 AND id >= $2 ORDER BY id`,
    [parentId, firstIdAt(timeOfId(parentId).getTime() - limits.clockSkewMsMax)],
  );
  return rows;
}
