import { fail, ok, type Result } from '#kernel';
import type { Follower } from '#snapshot';
import { databaseAway } from './failures.js';

/** Whether a load balancer should send this process requests. */
export class Readiness {
  /** It has been told to stop, and serves on until the balancer has noticed. */
  leaving = false;

  constructor(private readonly follower: Follower) {}

  check(): Result<{ status: string }> {
    if (this.leaving) return fail('unavailable', 'This replica is stopping.');
    return this.follower.fresh ? ok({ status: 'ready' }) : databaseAway;
  }
}
