import { limits, newId, Stopper } from '#kernel';
import type { Platform } from '#platform';
import type { Stopped } from '../execution.js';
import type { OpenCall } from '../open-call.js';

export const callChannel = 'toolgate_call';

/** The lease of a call that has no row of its own. */
export interface PlainLease {
  readonly id: string;
  readonly process: string;
  readonly renewal: number;
}

const renewal = `
  WITH mine AS (SELECT id, runs FROM unnest($1::uuid[], $2::int[]) AS held (id, runs)),
  -- A row that is locked is being ended or cancelled, and waiting for it could deadlock.
  renewed AS (
    UPDATE open_calls SET due_at = now() + $3 * interval '1 ms'
    WHERE id IN (SELECT id FROM open_calls JOIN mine USING (id, runs) WHERE status = 'running' FOR UPDATE OF open_calls SKIP LOCKED)),
  replaced AS (DELETE FROM plain_leases WHERE process = $4 AND renewal < $5 AND $7 IS NOT DISTINCT FROM (SELECT current_timeline())),
  plain AS (INSERT INTO plain_leases (process, renewal, calls, due_at) VALUES ($4, $5, $6, now() + $3 * interval '1 ms'))
  SELECT current_timeline() AS timeline, json_object_agg(id, cancelling) AS cancelling
  FROM open_calls JOIN mine USING (id, runs) WHERE status = 'running'`;

interface Renewed {
  readonly timeline: number | null;
  /** By id, for each call that this process still has. */
  readonly cancelling: Readonly<Record<string, boolean>> | null;
}

/** The calls that this process runs. It keeps their leases until their outcomes are committed, however long that takes. */
export class Leases {
  private process = newId();
  private timeline: number | null = null;
  private renewals = 0;
  private readonly held = new Map<string, { readonly call: OpenCall; readonly control: Stopper<Stopped> }>();
  private renewedAt = -Infinity;
  private steadySince = Infinity;

  constructor(private readonly platform: Platform) {
    platform.notifications.on(callChannel, (notice) => {
      const [what, id = ''] = notice.split(' ');
      if (what === 'cancel') this.stop(id, 'cancelled');
    });
  }

  /**
   * True while this process's own renewals have been succeeding for some time. Until then a lease that has run out may
   * only show that Postgres was away or slow for everyone.
   */
  get mayJudgeOthers(): boolean {
    const now = performance.now();
    return now - this.steadySince > limits.leaseMs / 2 && now - this.renewedAt < limits.leaseMs / 2;
  }

  /** Aborting the result stops the call. */
  hold(call: OpenCall): Stopper<Stopped> {
    // An earlier claim of this call can be here still, having lost its lease.
    this.stop(call.id, 'dropped');
    const control = new Stopper<Stopped>();
    this.held.set(call.id, { call, control });
    return control;
  }

  /** For a call that is held already, so that no renewal can miss it. */
  plainLease(id: string): PlainLease {
    return { id, process: this.process, renewal: this.renewals };
  }

  holds(id: string): boolean {
    return this.held.has(id);
  }

  release({ id, claimCount }: OpenCall): void {
    if (this.held.get(id)?.call.claimCount === claimCount) this.held.delete(id);
  }

  dropAll(): void {
    for (const id of this.held.keys()) this.stop(id, 'dropped');
  }

  /** Also learns of cancellations whose notice was lost, and of calls that were taken away. */
  async renew(): Promise<void> {
    const held = [...this.held.values()];
    const withRows = held.filter(({ call }) => !call.plain);
    const { rows } = await this.platform.pools
      .get('leases')
      .query<Renewed>(renewal, [
        withRows.map(({ call }) => call.id),
        withRows.map(({ call }) => call.claimCount),
        limits.leaseMs,
        this.process,
        ++this.renewals,
        held.flatMap(({ call }) => (call.plain ? call.id : [])),
        this.timeline,
      ]);
    const now = performance.now();
    if (now - this.renewedAt > limits.leaseMs / 2) this.steadySince = now;
    this.renewedAt = now;
    const { timeline = null, cancelling } = rows[0] ?? {};
    // A failover may have lost the outcomes of calls that are no longer held. Their leases are left to run out.
    if (timeline !== this.timeline) [this.process, this.timeline] = [newId(), timeline];
    for (const { call, control } of withRows) {
      const isCancelled = cancelling?.[call.id];
      if (isCancelled !== false) control.abort(isCancelled ? 'cancelled' : 'dropped');
    }
  }

  private stop(id: string, why: Stopped): void {
    this.held.get(id)?.control.abort(why);
  }
}
