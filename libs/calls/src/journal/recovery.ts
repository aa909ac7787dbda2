import { findUnfinished } from '#audit';
import type { Effect } from '#contracts';
import { batchesOf, firstIdAt, limits, timeOfId } from '#kernel';
import type { SnapshotSync } from '#snapshot';
import { newCall, type OpenCall } from '../open-call.js';
import type { Journal } from './journal.js';

/** Moves on the calls whose approval, wait or lease has run out. Any number of replicas may do so at once. */
export class Recovery {
  private settledTimeline = 1;

  constructor(
    private readonly journal: Journal,
    private readonly snapshots: SnapshotSync,
  ) {}

  async expireOverdue(): Promise<void> {
    const { calls, leases } = this.journal;
    await this.expirePages((after) => calls.overdue(after, leases.mayJudgeOthers));
  }

  /** This reads every waiting call, so it is done once for each promotion. A call that it misses cannot start either. */
  async expireAfterFailover(): Promise<void> {
    const { calls } = this.journal;
    const timeline = await calls.timeline();
    if (timeline === undefined || timeline === this.settledTimeline) return;
    if (await this.expirePages((after) => calls.fromBeforeFailover(after))) this.settledTimeline = timeline;
  }

  async expirePlain(): Promise<void> {
    if (!this.journal.leases.mayJudgeOthers) return;
    const pool = this.journal.platform.pools.get('calls');
    const { rows: lapsed } = await pool.query<{ id: string; calls: string[] }>(
      `SELECT id, ARRAY(SELECT call FROM unnest(calls) AS call WHERE call NOT IN (
         SELECT unnest(calls) FROM plain_leases WHERE due_at > now())) AS calls
       FROM plain_leases WHERE due_at <= now()`,
    );
    for (const leases of batchesOf(lapsed, limits.commitEntriesMax, ({ calls }) => calls.length)) {
      const unfinished = await findUnfinished(pool, [...new Set(leases.flatMap(({ calls }) => calls))]);
      const failed = await this.expire(
        unfinished.map((call) => {
          const arrivedAt = performance.now() - (Date.now() - timeOfId(call.id).getTime());
          return { ...newCall, ...call, arrivedAt, claimCount: 1, overdue: true };
        }),
      );
      const done = leases.filter(({ calls }) => !calls.some((id) => failed.includes(id)));
      await pool.query('DELETE FROM plain_leases WHERE id = ANY($1)', [done.map(({ id }) => id)]);
    }
  }

  /** Drops the working state that has had its time, unless an open workflow may still need it. */
  async forgetEnded(): Promise<void> {
    await this.journal.platform.pools.get('main').query(
      `DELETE FROM open_calls WHERE id IN (
         SELECT id FROM open_calls WHERE due_at <= now() AND sealed_outcome IS NOT NULL
           AND NOT EXISTS (SELECT FROM open_calls AS parent WHERE parent.id = open_calls.parent_id AND parent.sealed_outcome IS NULL)
         LIMIT $1 FOR UPDATE SKIP LOCKED)`,
      [limits.callsForgottenTogetherMax],
    );
  }

  async forgetRateWindows(): Promise<void> {
    await this.journal.platform.pools
      .get('main')
      .query(
        'DELETE FROM rate_windows WHERE name IN (SELECT name FROM rate_windows WHERE ends_at < now() FOR UPDATE SKIP LOCKED)',
      );
  }

  /** True where every call was moved. */
  private async expirePages(read: (after: string) => Promise<OpenCall[]>): Promise<boolean> {
    let failures = 0;
    for (let after: string | undefined = firstIdAt(0); after !== undefined;) {
      const page: OpenCall[] = await read(after);
      failures += (await this.expire(page)).length;
      after = page[limits.callsReadTogetherMax - 1]?.id;
    }
    return failures === 0;
  }

  /** Returns the ids of those that could not be moved. They hold up no other. */
  private async expire(calls: readonly OpenCall[]): Promise<string[]> {
    const failed: string[] = [];
    await Promise.all(
      calls.map((call) =>
        this.journal.move(call, { kind: 'expire', effect: this.effectNow(call) }).catch((error: unknown) => {
          this.journal.platform.events.note('sweep_failed', { err: error, id: call.id });
          failed.push(call.id);
        }),
      ),
    );
    return failed;
  }

  /** A call that was accepted on a server's claim is a write once that server is no longer trusted. */
  private effectNow({ tool, version }: OpenCall): Effect | undefined {
    return this.snapshots.current.tools.get(tool)?.versions.get(version)?.served.distrusted
      ? 'write'
      : undefined;
  }
}
