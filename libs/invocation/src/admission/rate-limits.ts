import type pg from 'pg';
import { auditUnavailable } from '#audit';
import { fail, limits, ok, type Result } from '#kernel';
import { createPool, type Platform } from '#platform';
import type { Admitted } from './admit.js';

/**
 * Counts calls in Postgres, which every call needs anyway. So the limits hold across replicas, and losing Redis
 * changes nothing. A window starts with its first call.
 */
export class RateLimits {
  private readonly pool: pg.Pool;

  constructor(private readonly platform: Platform) {
    this.pool = createPool(platform.databaseUrl, {
      max: 4,
      connectionTimeoutMillis: limits.transactionWaitMsMax,
      query_timeout: limits.commitMsMax,
    });
  }

  /** A call that one limit refuses counts against neither. */
  async take({ caller, tool }: Admitted): Promise<Result<void>> {
    // Always in this order, which is the order of their locks.
    const windows = [
      caller.rateLimit && { ...caller.rateLimit, name: caller.name, what: 'calls' },
      tool.rateLimit && {
        ...tool.rateLimit,
        name: `${caller.name} ${tool.name}`,
        what: `calls of ${tool.name}`,
      },
    ].filter((window) => window !== undefined);
    if (windows.length === 0) return ok(undefined);

    try {
      const {
        rows: [full],
      } = await this.pool.query<{ place: number; wait_seconds: number }>(
        'SELECT * FROM take_rate($1, $2, $3)',
        [
          windows.map(({ name, perSeconds }) => `${perSeconds} ${name}`),
          windows.map(({ calls }) => calls),
          windows.map(({ perSeconds }) => perSeconds),
        ],
      );
      const window = full && windows[full.place - 1];
      if (!window) return ok(undefined);
      const message = `Nothing ran: you may make ${window.calls} ${window.what} in ${window.perSeconds} s. Try again in ${full.wait_seconds} s.`;
      return fail('rate_limited', message, { retryAfterSeconds: full.wait_seconds });
    } catch (error) {
      this.platform.tally.note('database_unavailable', { err: error });
      return auditUnavailable;
    }
  }

  async forgetEnded(): Promise<void> {
    await this.pool.query(
      'DELETE FROM rate_windows WHERE name IN (SELECT name FROM rate_windows WHERE ends_at < now() FOR UPDATE SKIP LOCKED)',
    );
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
