import type pg from 'pg';
import type { Effect, Status } from '#contracts';
import { errorCodes, firstIdAt, limits, timeOfId, type ErrorCode } from '#kernel';
import type { Keyring } from '#platform';
import { invocationOf, openCallColumns, type OpenCall, type Traced } from '../open-calls/open-call.js';

/** The call that a step made. */
export interface StepCall {
  readonly invocation: Traced;
  readonly effect: Effect | null;
  /** A call that was refused before it was accepted has none. */
  readonly state?: OpenCall;
}

interface Recorded {
  id: string;
  step: string;
  tool: string;
  version: number | null;
  effect: Effect | null;
  status: Status | null;
  code: ErrorCode | null;
}

/** By step. The records say which steps were reached, and the working state what they returned, exactly. */
export async function loadStepCalls(
  db: pg.Pool | pg.ClientBase,
  keyring: Keyring,
  parentId: string,
): Promise<Map<string, StepCall>> {
  const { rows: recorded } = await db.query<Recorded>(
    `SELECT id, step, i.tool, i.version, effect, status, error_code AS code
     FROM invocations i LEFT JOIN LATERAL (SELECT status, error_code FROM outcomes WHERE invocation_id = id OFFSET 0) AS o ON true
     WHERE parent_id = $1 AND id >= $2 ORDER BY id`,
    [parentId, firstIdAt(timeOfId(parentId).getTime() - limits.clockSkewMsMax)],
  );
  const { rows: states } = await db.query<OpenCall>(
    `SELECT ${openCallColumns} FROM open_calls WHERE id = ANY($1)`,
    [recorded.map(({ id }) => id)],
  );
  const calls = new Map<string, StepCall>();
  for (const { step, effect, status, code, ...call } of recorded) {
    const state = states.find(({ id }) => id === call.id);
    const invocation = state
      ? invocationOf(keyring, state)
      : {
          ...call,
          status: status ?? 'unknown',
          error: code ? { code, message: errorCodes[code].meaning } : undefined,
        };
    // Such a call was never sent, and is made again. And a run that had lost the workflow may have had a step refused.
    if (invocation.error?.code !== 'audit_unavailable' && !calls.get(step)?.state)
      calls.set(step, { invocation, effect: state?.effect ?? effect, state });
  }
  return calls;
}
