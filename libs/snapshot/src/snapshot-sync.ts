import type pg from 'pg';
import { revisionChannel } from '#audit';
import { limits } from '#kernel';
import {
  followDatabaseClock,
  prismaOn,
  readConsistently,
  WrongKey,
  type Platform,
  type PrismaClient,
} from '#platform';
import { loadDelta } from './load-delta.js';
import { Snapshot } from './snapshot.js';

const poll = {
  text: 'SELECT revision, key_check, clock_timestamp() AS time FROM installation',
  query_timeout: limits.databaseConnectMsMax,
};

/** Keeps this process's snapshot up with the database: at once by notification, and by a poll in case one is lost. */
export class SnapshotSync {
  #current?: Snapshot;
  private confirmedAt = -Infinity;
  private running: Promise<void> = Promise.resolve();
  private queued?: Promise<void>;
  private readonly pool: pg.Pool;
  private readonly prisma: PrismaClient;

  private constructor(private readonly platform: Platform) {
    this.pool = platform.pools.get('snapshot');
    this.prisma = prismaOn(this.pool);
    platform.notifications.on(revisionChannel, () => void this.refresh());
  }

  static async start(platform: Platform): Promise<SnapshotSync> {
    const snapshots = new SnapshotSync(platform);
    await snapshots.catchUp();
    // Loading a large catalogue can outlast the first confirmation.
    await snapshots.refresh();
    return snapshots;
  }

  get current(): Snapshot {
    if (!this.#current) throw new Error('The snapshot sync has not started.');
    return this.#current;
  }

  /** False once the revision has gone unconfirmed for too long to act on. */
  get fresh(): boolean {
    return performance.now() - this.confirmedAt < limits.snapshotStaleMs;
  }

  /** Settles once everything committed before this call is served, or the attempt has failed. */
  refresh(): Promise<void> {
    this.queued ??= this.running.then(() => {
      this.queued = undefined;
      this.running = this.catchUp().catch((error: unknown) =>
        this.platform.events.note('snapshot_unconfirmed', { err: error }),
      );
      return this.running;
    });
    return this.queued;
  }

  private async catchUp(): Promise<void> {
    const askedAt = performance.now();
    const { rows } = await this.pool.query<{ revision: number; key_check: string; time: Date }>(poll);
    // A process that was cut off during a rotation must write nothing under the old key.
    if (rows[0]?.key_check !== this.platform.keyring.check) throw new WrongKey();
    const { revision, time } = rows[0];
    followDatabaseClock(time, askedAt);
    if (revision !== this.#current?.revision) {
      // A revision that went back means a restored backup, of which nothing can be assumed.
      const previous = this.#current && this.#current.revision < revision ? this.#current : undefined;
      const delta = await readConsistently(this.prisma, (db) => loadDelta(db, this.platform, previous));
      this.#current = new Snapshot(delta, previous);
      this.platform.log.debug({ revision: delta.revision, toolsLoaded: delta.tools.length }, 'snapshot');
    }
    this.confirmedAt = askedAt;
  }
}
