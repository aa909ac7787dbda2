import type pg from 'pg';
import type { Erasure, Verification, VerifyRequest } from '#contracts';
import { limits, type Result } from '#kernel';
import { createPool, every, type Platform, type Stop } from '#platform';
import type { Actor } from './commit-change.js';
import { erasePayloads } from './erase.js';
import { applyRetention } from './retention.js';
import { Sealer } from './seals/sealer.js';
import { verifyEvidence } from './seals/verify.js';
import { indexOnce } from './search/indexer.js';
import type { Turn } from './turns.js';

/** Looks after evidence once it is written, off the call path: seals, indexes, verifies, erases and drops it. */
export class Keeper {
  private readonly sealer: Sealer;
  private readonly indexing: pg.Pool;
  /** One connection, so that long jobs run one after another. */
  private readonly longJobs: pg.Pool;
  private readonly stopping = new AbortController();
  private readonly stops: Stop[];

  constructor(
    private readonly platform: Platform,
    retentionDays?: number,
  ) {
    const { databaseUrl, tally } = platform;
    const frozen = {
      idle_in_transaction_session_timeout: limits.databaseQueryMsMax,
      connectionTimeoutMillis: 0,
    };
    this.sealer = new Sealer(platform);
    this.indexing = createPool(databaseUrl, {
      ...frozen,
      max: 1,
      connectionTimeoutMillis: limits.databaseQueryMsMax,
      query_timeout: limits.databaseQueryMsMax,
    });
    this.longJobs = createPool(databaseUrl, { ...frozen, max: 1 });
    const { signal } = this.stopping;
    const report = (event: string) => (error: unknown) => tally.note(event, { err: error });
    let retentionDue = 0;
    const retain = async (): Promise<void> => {
      if (Date.now() < retentionDue) return;
      await applyRetention(platform, this.indexing, this.sealer, retentionDays);
      retentionDue = Date.now() + limits.retentionCheckEveryMs;
    };
    this.stops = [
      every(limits.sealEveryMs, () => this.seal('if-free', signal), report('seal_failed')),
      every(limits.sealEveryMs, () => this.index('if-free', signal), report('index_failed')),
      every(2 * limits.sealEveryMs, retain, report('retention_failed')),
    ];
  }

  get lastSeal(): number {
    return this.sealer.head?.number ?? 0;
  }

  /** Settles once everything that was committed before now is sealed and indexed. */
  async catchUp(signal: AbortSignal): Promise<void> {
    await this.seal('wait', signal);
    await this.index('wait', signal);
  }

  verify(request: VerifyRequest, signal: AbortSignal): Promise<Result<Verification>> {
    return verifyEvidence(this.longJobs, this.platform.keyring, this.sealer, request, signal);
  }

  erase(actor: Actor, endUser: string): Promise<Erasure> {
    return erasePayloads(this.platform, this.indexing, actor, endUser);
  }

  async close(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.stops.map((stop) => stop()));
    // With no process left, the last rows would wait for the next start.
    await this.sealer
      .sealOnce('if-free')
      .catch((error: unknown) => this.platform.tally.note('seal_failed', { err: error }));
    await Promise.all([this.sealer.close(), this.indexing.end(), this.longJobs.end()]);
  }

  private async seal(turn: Turn, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && (await this.sealer.sealOnce(turn)));
  }

  private async index(turn: Turn, signal: AbortSignal): Promise<void> {
    const head = this.lastSeal;
    while (!signal.aborted && (await indexOnce(this.indexing, this.platform.keyring, head, turn)));
  }
}
