import { err, fail, ok, type Result } from '#kernel';
import type { WriteHealth } from '#platform';
import type { SnapshotSync } from '#snapshot';
import { cannotWrite, databaseAway } from './failures.js';

/** Whether a load balancer should send this process requests. */
export class Readiness {
  /** It has been told to stop, and serves on until the balancer has noticed. */
  leaving = false;

  constructor(
    private readonly snapshots: SnapshotSync,
    private readonly writeHealth: WriteHealth,
  ) {}

  check(): Result<{ status: string }> {
    if (this.leaving) return fail('unavailable', 'This replica is stopping.');
    if (!this.snapshots.fresh) return databaseAway;
    const { fault } = this.writeHealth;
    return fault ? err(cannotWrite(fault)) : ok({ status: 'ready' });
  }
}
