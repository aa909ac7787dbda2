import type pg from 'pg';
import { commitChange } from '#audit';
import type { RolloutAction, RolloutEvidence } from '#contracts';
import { limits, newId, ok, writeJson, type Sentence } from '#kernel';
import { databaseNow, type Platform } from '#platform';
import { loadDefinitions } from '#registry';
import { StepReader } from './observations.js';
import { liveStates, planOf, reasonColumns, type RolloutRow } from './rollouts.js';
import { say } from './sentences.js';
import { steerRollout } from './steer-rollout.js';

const actor = { name: 'system:rollout' };

const keyOf = ({ id, step }: RolloutRow): string => `${id} ${step}`;

/** Watches the live rollouts, and acts on their verdicts. */
export class Judge {
  private readonly pool: pg.Pool;
  private readonly id = newId();
  /** By rollout and step. */
  private readers = new Map<string, StepReader>();

  constructor(private readonly platform: Platform) {
    this.pool = platform.pools.get('main');
  }

  /** The snapshot spares the database while there are no rollouts. */
  async round({ hasRollouts }: { readonly hasRollouts: boolean }): Promise<void> {
    const rows = hasRollouts ? await this.claim() : [];
    this.readers = new Map([...this.readers].filter(([key]) => rows.some((row) => keyOf(row) === key)));
    for (const row of rows)
      await this.judge(row).catch((error: unknown) =>
        this.platform.events.note('verdict_failed', { err: error, tool: row.tool }),
      );
  }

  private async judge(row: RolloutRow): Promise<void> {
    const reader = this.readers.get(keyOf(row)) ?? (await this.readerFor(row));
    this.readers.set(keyOf(row), reader);
    await reader.catchUp(this.pool);
    await this.act(row, reader.evidence.judge());
  }

  /** The lease only saves replicas from all reading the same calls. What makes one act is the check in `act`. */
  private async claim(): Promise<RolloutRow[]> {
    await this.pool.query(
      `UPDATE rollouts SET judge = $1, judged_at = now() WHERE id IN (
         SELECT id FROM rollouts WHERE state = ANY($2) AND (judge IS NULL OR judge = $1 OR judged_at < now() - $3 * interval '1 ms')
         FOR UPDATE SKIP LOCKED)`,
      [this.id, liveStates.in, limits.verdictLeaseMs],
    );
    return this.platform.prisma.rollout.findMany({ where: { judge: this.id, state: liveStates } });
  }

  private async readerFor(row: RolloutRow): Promise<StepReader> {
    const [candidate] = row.stable === null ? await loadDefinitions(this.platform.prisma, [row]) : [];
    return new StepReader(row, { margin: planOf(row).margin, alone: candidate?.definition });
  }

  private async act(row: RolloutRow, found: RolloutEvidence): Promise<void> {
    const { action, reason } = nextMove(row, found);
    const evidence = writeJson(found);
    const unmoved = { id: row.id, step: row.step, state: row.state };
    if (!action) {
      const data = { evidence, ...reasonColumns(reason) };
      if (evidence !== row.evidence || data.reasonSentence !== row.reasonSentence)
        await this.platform.prisma.rollout.updateMany({ where: unmoved, data });
      return;
    }
    const done = await commitChange(this.platform, actor, async (edit) => {
      // Another replica or a person may have been first.
      const { count } = await edit.db.rollout.updateMany({ where: unmoved, data: { evidence } });
      return count === 1 ? steerRollout(edit, row.tool, action, reason) : ok(undefined);
    });
    if (!done.ok) throw new Error(done.error.message);
  }
}

/** A pause stops a rollout from advancing, and never from rolling back. */
function nextMove(
  row: RolloutRow,
  { verdict, summary: message, wording, calls }: RolloutEvidence,
): { action?: RolloutAction; reason: Sentence } {
  const summary = { message, wording };
  const { stepSeconds, minCalls } = planOf(row);
  const heldUntil = new Date(row.stepStartedAt.getTime() + stepSeconds * 1000);
  if (verdict === 'unhealthy') return { action: 'abort', reason: summary };
  if (row.state === 'paused') return { reason: say('rollout_stays_paused', { summary }) };
  if (verdict === 'inconclusive') return { reason: summary };
  if (calls.candidate < minCalls) return { reason: say('step_needs_calls', { summary, minCalls }) };
  if (databaseNow() < heldUntil.getTime())
    return { reason: say('step_needs_time', { summary, time: heldUntil.toISOString() }) };
  return { action: 'advance', reason: summary };
}
