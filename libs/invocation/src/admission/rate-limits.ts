import type pg from 'pg';
import { auditUnavailable } from '#audit';
import type { AgentEntry, RateLimit } from '#contracts';
import { fail, limits, ok, type Err, type Failure, type Result } from '#kernel';
import { createPool, type Platform } from '#platform';
import { Lanes } from '../lanes.js';
import type { Admitted } from './admit.js';

interface Window extends RateLimit {
  readonly name: string;
  readonly what: string;
}

const windowFor = (limit: RateLimit | undefined, name: string, what: string): Window[] =>
  limit ? [{ ...limit, name: `${limit.perSeconds} ${name}`, what }] : [];

/** Always in this order, which is the order of their locks. */
function windowsOf({ caller, tool }: Admitted): Window[] {
  return [
    ...windowFor(caller.rateLimit, caller.name, 'calls'),
    ...windowFor(tool.rateLimit, `${caller.name} ${tool.name}`, `calls of ${tool.name}`),
  ];
}

function limited({ calls, what, perSeconds }: Window, retryAfterSeconds: number): Err<Failure> {
  const message = `Nothing ran: you may make ${calls} ${what} in ${perSeconds} s. Try again in ${retryAfterSeconds} s.`;
  return fail('rate_limited', message, { retryAfterSeconds });
}

/**
 * Counts calls in Postgres, which every call needs anyway. So the limits hold across replicas, and losing Redis
 * changes nothing. A window starts with its first call.
 */
export class RateLimits {
  private readonly pool: pg.Pool;
  private readonly lanes = new Lanes(1);
  private readonly fullUntil = new Map<string, number>();

  constructor(private readonly platform: Platform) {
    this.pool = createPool(platform.databaseUrl, {
      max: 4,
      connectionTimeoutMillis: limits.transactionWaitMsMax,
      query_timeout: limits.commitMsMax,
    });
  }

  /** A call that one limit refuses counts against neither. */
  take(admitted: Admitted): Promise<Result<void>> {
    return this.takeAll(admitted.caller.name, windowsOf(admitted));
  }

  takeRun(principal: string, { name, rateLimit }: AgentEntry): Promise<Result<void>> {
    return this.takeAll(principal, windowFor(rateLimit, `${principal} agent ${name}`, `requests to ${name}`));
  }

  /** A window that was found full stays full, so a flood past the limit costs no query. */
  knownRefusal(admitted: Admitted): Err<Failure> | undefined {
    return this.knownFull(windowsOf(admitted));
  }

  private async takeAll(principal: string, windows: readonly Window[]): Promise<Result<void>> {
    if (windows.length === 0) return ok(undefined);
    return this.lanes.run(principal, async () => this.knownFull(windows) ?? this.count(windows));
  }

  private knownFull(windows: readonly Window[]): Err<Failure> | undefined {
    const [latest] = windows
      .map((window) => ({ window, until: this.fullUntil.get(`${window.calls} ${window.name}`) ?? 0 }))
      .sort((a, b) => b.until - a.until);
    const seconds = Math.ceil(((latest?.until ?? 0) - Date.now()) / 1000);
    // The wait was rounded up, so its last second is for the database to judge.
    return latest && seconds > 1 ? limited(latest.window, seconds) : undefined;
  }

  private async count(windows: readonly Window[]): Promise<Result<void>> {
    try {
      const {
        rows: [full],
      } = await this.pool.query<{ place: number; wait_seconds: number }>(
        'SELECT * FROM take_rate($1, $2, $3)',
        [
          windows.map(({ name }) => name),
          windows.map(({ calls }) => calls),
          windows.map(({ perSeconds }) => perSeconds),
        ],
      );
      const window = full && windows[full.place - 1];
      if (!window) return ok(undefined);
      this.fullUntil.set(`${window.calls} ${window.name}`, Date.now() + full.wait_seconds * 1000);
      return limited(window, full.wait_seconds);
    } catch (error) {
      this.platform.tally.note('database_unavailable', { err: error });
      return auditUnavailable;
    }
  }

  async forgetEnded(): Promise<void> {
    this.fullUntil.clear();
    await this.pool.query(
      'DELETE FROM rate_windows WHERE name IN (SELECT name FROM rate_windows WHERE ends_at < now() FOR UPDATE SKIP LOCKED)',
    );
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
