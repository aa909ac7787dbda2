import type pg from 'pg';
import { limits, type Part } from '#kernel';
import { createPool, type PoolOptions } from './create-pool.js';

interface PoolPlan extends PoolOptions {
  /** Connections in every process. */
  readonly max: number;
  /** How many more a part needs. */
  readonly more?: Partial<Record<Part, number>>;
}

const background = {
  query_timeout: limits.databaseQueryMsMax,
  // A replica that froze in a transaction must not keep its locks.
  session: { idle_in_transaction_session_timeout: limits.databaseQueryMsMax },
};

/** BullMQ's statements do not name its schema. */
const bullMq = { connectionTimeoutMillis: limits.databaseQueryMsMax, session: { search_path: 'bullmq' } };

/** Every connection of a process. Work gets a pool of its own only where it must never wait behind other work. */
const plans = {
  // The server gives up first, which leaves no doubt about the commit.
  journal: {
    max: 1,
    idleTimeoutMillis: 0,
    session: { statement_timeout: limits.commitMsMax - 500 },
    query_timeout: limits.commitMsMax,
  },
  calls: {
    max: 2,
    connectionTimeoutMillis: limits.callReadMsMax,
    query_timeout: limits.callReadMsMax,
  },
  leases: { max: 1, query_timeout: limits.leaseMs / 2 },
  snapshot: { max: 1, ...background },
  notifications: { max: 1, idleTimeoutMillis: 0, query_timeout: limits.databaseConnectMsMax },
  main: { max: 3, more: { admin: 3 }, ...background },
  sealing: {
    max: 1,
    ...background,
    connectionTimeoutMillis: limits.searchMsMax,
    session: { idle_in_transaction_session_timeout: limits.leaseMs },
  },
  indexing: { max: 1, ...background, connectionTimeoutMillis: limits.databaseQueryMsMax },
  search: {
    max: 0,
    more: { admin: limits.searchConnectionsMax },
    ...background,
    session: { ...background.session, statement_timeout: limits.searchMsMax },
    connectionTimeoutMillis: limits.searchMsMax,
  },
  // One connection and no time limit, so that verifications run one after another.
  verifying: { max: 0, more: { admin: 1 }, ...background, query_timeout: 0, connectionTimeoutMillis: 0 },
  // These two are used where the queue is in Postgres. A worker listens for jobs on one of its connections.
  addingJobs: { max: 1, ...bullMq },
  takingJobs: { max: 0, more: { worker: 2 }, ...bullMq },
} satisfies Record<string, PoolPlan>;

export type PoolName = keyof typeof plans;

const sizeOf = ({ max, more }: PoolPlan, parts: readonly Part[]): number =>
  parts.reduce((size, part) => size + (more?.[part] ?? 0), max);

/** The most connections that a process with these parts opens. */
export const connectionsOf = (parts: readonly Part[]): number =>
  Object.values(plans).reduce((sum, plan) => sum + sizeOf(plan, parts), 0);

/** Opens each pool when it is first used. */
export class Pools {
  private readonly open = new Map<PoolName, pg.Pool>();

  constructor(
    private readonly url: string,
    private readonly parts: readonly Part[],
  ) {}

  get(name: PoolName): pg.Pool {
    const pool =
      this.open.get(name) ?? createPool(this.url, { ...plans[name], max: sizeOf(plans[name], this.parts) });
    this.open.set(name, pool);
    return pool;
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].map((pool) => pool.end()));
  }
}
