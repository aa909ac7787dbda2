import { limits } from '#kernel';
import type { Follower } from '#snapshot';
import { isReady, isUnneeded, openCallColumns, withPresentEffect, type OpenCall } from './open-call.js';
import { settleOverdue } from './settle-overdue.js';
import { jobFor } from './step.js';
import type { Store } from './store.js';

const batchSize = 100;

/** Does for open calls whatever was missed or has come due. Any number of replicas may sweep at once. */
export class Sweep {
  private steadySince = performance.now();

  constructor(
    private readonly store: Store,
    private readonly follower: Follower,
  ) {}

  async run(): Promise<void> {
    try {
      await this.offerWaiting();
      while (await this.settleBatch());
      await this.store.pool.query(
        `DELETE FROM open_calls WHERE id IN (
           SELECT id FROM open_calls WHERE due_at <= now() AND sealed_outcome IS NOT NULL AND ${isUnneeded} LIMIT 5000 FOR UPDATE SKIP LOCKED)`,
      );
    } catch (error) {
      this.steadySince = performance.now();
      throw error;
    }
  }

  /** Enqueues, for each tool, the oldest calls that it has room for. This is also what refills an emptied Redis. */
  async offerWaiting(onlyTool?: string): Promise<void> {
    const { pool, queue } = this.store;
    const names = onlyTool
      ? [onlyTool]
      : (
          await pool.query<{ tool: string }>(`SELECT DISTINCT tool FROM open_calls WHERE status = 'queued'`)
        ).rows.map(({ tool }) => tool);
    if (names.length === 0) return;
    const rooms = names.map(
      (name) => this.follower.current.tools.get(name)?.maxConcurrent ?? limits.toolConcurrencyDefault,
    );
    const { rows } = await pool.query<Pick<OpenCall, 'id' | 'runs'>>(
      `SELECT id, runs FROM unnest($1::text[], $2::int[]) AS t (name, room), LATERAL (
         SELECT id, runs FROM open_calls WHERE status = 'queued' AND tool = name AND ${isReady} ORDER BY id
         LIMIT least($3, greatest(0, room - (SELECT count(*) FROM open_calls WHERE status = 'running' AND tool = name)))
       ) AS oldest`,
      [names, rooms, onlyTool ? 1 : limits.sweepOffersMax],
    );
    // For one tool, a call has just started or ended. The next one's keyed job may be about to end, having found no slot.
    queue.add(rows.map((call) => (onlyTool ? { invocationId: call.id } : jobFor(call))));
  }

  /** True where there may be more. */
  private async settleBatch(): Promise<boolean> {
    // Nobody could renew a lease while Postgres was away, so runners first get time to show that they live.
    const judgeLeases = performance.now() - this.steadySince > limits.outcomeGraceMs;
    const due = `
      FROM open_calls WHERE due_at <= now() AND sealed_outcome IS NULL
        AND (status <> 'running' OR ($1 AND pg_postmaster_start_time() < now() - $2 * interval '1 ms'))`;
    const values = [judgeLeases, limits.outcomeGraceMs];
    if ((await this.store.pool.query(`SELECT ${due} LIMIT 1`, values)).rowCount === 0) return false;

    const { value: settled } = await this.store.change(async (step) => {
      const { rows } = await step.client.query<OpenCall>(
        `SELECT ${openCallColumns} ${due} ORDER BY id LIMIT ${batchSize} FOR UPDATE SKIP LOCKED`,
        values,
      );
      for (const found of rows) {
        // Ending a workflow, earlier in this batch, may have ended its step.
        const call = found.parentId ? await step.lock(found.id) : found;
        if (call?.overdue) await settleOverdue(step, withPresentEffect(this.follower.current, call));
      }
      return rows.length;
    });
    return settled === batchSize;
  }
}
