import { setTimeout as sleep } from 'node:timers/promises';
import { limits, messageOf } from '#kernel';
import { remark } from '../client/print.js';

type Ending = () => Promise<unknown>;

interface Patience {
  /** It waits for work in progress, for as long as all such parts together are given. */
  readonly drains?: boolean;
  /** It has several steps, each with a time limit. */
  readonly limitsItself?: boolean;
}

/** Stops what a command started, in reverse order. One part that fails or hangs does not keep the others running. */
export class Lifetime {
  private readonly endings: (Patience & { end: Ending })[] = [];

  constructor(private readonly drainMs = 0) {}

  add(end: Ending, patience: Patience = {}): void {
    this.endings.push({ end, ...patience });
  }

  async end(): Promise<void> {
    const drainUntil = performance.now() + this.drainMs;
    for (const { end, drains, limitsItself } of this.endings.splice(0).reverse()) {
      const ended = end().catch((error: unknown) => remark(`toolgate: while stopping: ${messageOf(error)}`));
      const patience = new AbortController();
      const waitMs = drains ? Math.max(0, drainUntil - performance.now()) : limits.stopMsMax;
      await (limitsItself
        ? ended
        : Promise.race([ended, sleep(waitMs, undefined, { signal: patience.signal })]));
      patience.abort();
    }
    // Whatever was given up on may still hold the event loop.
    setTimeout(() => process.exit(), 1000).unref();
  }
}
