import { setTimeout as sleep } from 'node:timers/promises';
import { limits, messageOf } from '#kernel';
import { remark } from '../client/print.js';

type Ending = () => Promise<unknown>;

/** Stops what a command started, in reverse order. One part that fails or hangs does not keep the others running. */
export class Lifetime {
  private readonly endings: { end: Ending; drains: boolean }[] = [];

  constructor(private readonly drainMs = 0) {}

  /** `drains`: it waits for work in progress, for as long as all such parts together are given. */
  add(end: Ending, { drains = false } = {}): void {
    this.endings.push({ end, drains });
  }

  async end(): Promise<void> {
    const drainUntil = Date.now() + this.drainMs;
    for (const { end, drains } of this.endings.splice(0).reverse()) {
      const patience = new AbortController();
      const waitMs = drains ? Math.max(0, drainUntil - Date.now()) : limits.stopMsMax;
      await Promise.race([
        end().catch((error: unknown) => remark(`toolgate: while stopping: ${messageOf(error)}`)),
        sleep(waitMs, undefined, { signal: patience.signal }),
      ]);
      patience.abort();
    }
    // Whatever was given up on may still hold the event loop.
    setTimeout(() => process.exit(), 1000).unref();
  }
}
