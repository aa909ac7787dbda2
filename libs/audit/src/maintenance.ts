import type { Erasure, Verification, VerifyRequest } from '#contracts';
import { limits, type Result } from '#kernel';
import type { Platform, Settings } from '#platform';
import type { Actor } from './commit-change.js';
import { erasePayloads } from './erase.js';
import { applyRetention } from './retention.js';
import { Sealer } from './seals/sealer.js';
import { verifyEvidence } from './seals/verify.js';
import { indexOnce } from './search/indexer.js';
import type { LockMode } from './locks.js';

/** Looks after evidence once it is written, off the call path: seals, indexes, verifies, erases and drops it. */
export class AuditMaintenance {
  private readonly sealer: Sealer;
  private retentionDue = 0;

  constructor(
    private readonly platform: Platform,
    private readonly settings: Pick<Settings, 'retentionDays'>,
  ) {
    this.sealer = new Sealer(platform);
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
    return verifyEvidence(
      this.platform.pools.get('verifying'),
      this.platform.keyring,
      this.sealer,
      request,
      signal,
    );
  }

  erase(actor: Actor, endUser: string): Promise<Erasure> {
    return erasePayloads(this.platform, this.platform.pools.get('indexing'), actor, endUser);
  }

  /** Does its work only now and then, but is asked often, so that a failed try is soon repeated. */
  async dropExpired(): Promise<void> {
    if (performance.now() < this.retentionDue) return;
    const { platform, sealer, settings } = this;
    await applyRetention(platform, platform.pools.get('indexing'), sealer, settings.retentionDays);
    this.retentionDue = performance.now() + limits.retentionCheckEveryMs;
  }

  /** With no process left, the last rows would wait for the next start. */
  async close(): Promise<void> {
    await this.sealer.sealOnce('if-free');
  }

  async seal(mode: LockMode, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && (await this.sealer.sealOnce(mode)));
  }

  async index(mode: LockMode, signal: AbortSignal): Promise<void> {
    const head = this.lastSeal;
    while (
      !signal.aborted &&
      (await indexOnce(this.platform.pools.get('indexing'), this.platform.keyring, head, mode))
    );
  }
}
