import { err, fail, ok, type Result } from '#kernel';
import type { WriteHealth } from '#platform';
import type { Follower } from '#snapshot';
import { cannotWrite, databaseAway } from './failures.js';

/** Whether a load balancer should send this process requests. */
export class Readiness {
  /** It has been told to stop, and serves on until the balancer has noticed. */
  leaving = false;

  constructor(
    private readonly follower: Follower,
    private readonly writeHealth: WriteHealth,
  ) {}

  check(): Result<{ status: string }> {
    if (this.leaving) return fail('unavailable', 'This replica is stopping.');
    if (!this.follower.fresh) return databaseAway;
    const { fault } = this.writeHealth;
    return fault ? err(cannotWrite(fault)) : ok({ status: 'ready' });
  }
}
