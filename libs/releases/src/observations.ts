import type pg from 'pg';
import type { Arm } from '#contracts';
import { failureCodes, firstIdAt, limits, timeOfId, type ErrorCode } from '#kernel';
import { cohortKey, isNamed } from './cohort.js';
import { planOf, type RolloutRow } from './rollouts.js';
import { StepEvidence, type Observation, type Terms } from './verdict/step-evidence.js';

interface Ended {
  id: string;
  at: Date;
  arm: Arm;
  principal: string;
  end_user: string | null;
  roles: string[] | null;
  repaired: boolean;
  error_code: ErrorCode | null;
  cached: boolean;
  run_ms: number | null;
}

const pageSize = 2000;

/** Feeds a step's evidence from the records, so a judge that starts anew arrives at the same. */
export class StepReader {
  readonly evidence: StepEvidence;
  private readUpTo: number;
  /** The calls of the last moments, which are read again in case a neighbour committed late. */
  private readonly seen = new Map<string, number>();

  constructor(
    private readonly rollout: RolloutRow,
    terms: Terms,
  ) {
    this.evidence = new StepEvidence(terms);
    this.readUpTo = rollout.stepStartedAt.getTime();
  }

  async catchUp(pool: pg.Pool): Promise<void> {
    const { id, tool, stepRevision } = this.rollout;
    const startedAt = Date.now();
    const from = this.readUpTo - limits.verdictOverlapMs;
    for (const [call, at] of this.seen) if (at < from) this.seen.delete(call);

    for (let after: [Date, string] = [new Date(from), firstIdAt(0)]; ;) {
      const { rows } = await pool.query<Ended>(
        `SELECT i.id, o.at, arm, i.principal, end_user, p.roles, repairs <> '' AS repaired, error_code, cached, run_ms
         FROM outcomes o JOIN invocations i ON i.id = o.invocation_id LEFT JOIN principals p ON p.name = i.principal
         WHERE o.tool = $1 AND o.at >= $2 AND (o.at, o.invocation_id) > ($2, $3) AND o.invocation_id >= $4 AND i.id >= $4
           AND rollout_id = $5 AND i.revision >= $6
           AND (status IN ('succeeded', 'failed') OR error_code = ANY($7))
         ORDER BY o.at, o.invocation_id LIMIT ${pageSize}`,
        [
          tool,
          ...after,
          firstIdAt(timeOfId(id).getTime() - limits.lateRecordMsMax),
          id,
          stepRevision,
          [...failureCodes, 'invalid_arguments', 'too_large'],
        ],
      );
      this.take(rows);
      const last = rows.at(-1);
      if (rows.length < pageSize || !last) break;
      after = [last.at, last.id];
      this.readUpTo = Math.max(this.readUpTo, Math.min(startedAt, last.at.getTime()));
      for (const [call, at] of this.seen)
        if (at < this.readUpTo - limits.verdictOverlapMs) this.seen.delete(call);
    }
    this.readUpTo = startedAt;
  }

  private take(rows: readonly Ended[]): void {
    const plan = planOf(this.rollout);
    for (const {
      id,
      at,
      arm,
      principal,
      end_user: endUser,
      roles,
      repaired,
      error_code: code,
      cached,
      run_ms: runMs,
    } of rows) {
      if (this.seen.has(id)) continue;
      this.seen.set(id, at.getTime());
      const sticky = plan.splitBy === 'user' || isNamed(plan, { name: principal, roles: roles ?? [] });
      const caller = sticky ? cohortKey(principal, endUser) : undefined;
      this.evidence.add({
        arm,
        caller,
        result: cached ? 'cached' : resultOf(code),
        repaired,
        runMs: runMs ?? undefined,
      });
    }
  }
}

function resultOf(code: ErrorCode | null): Observation['result'] {
  if (code === null) return 'succeeded';
  if (code === 'circuit_open') return 'resting';
  return failureCodes.includes(code) ? 'failed' : 'invalid';
}
