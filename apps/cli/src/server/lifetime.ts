import { setTimeout as sleep } from 'node:timers/promises';
import { limits, messageOf } from '#kernel';
import { remark } from '../client/print.js';

type Ending = () => Promise<unknown>;

/** Stops what a command started, in reverse order. One part that fails or hangs does not keep the others running. */
export class Lifetime {
  private readonly endings: { end: Ending; drains: boolean }[] = [];

  /** `drains`: it waits for work in progress, for as long as all such parts together are given. */
  add(end: Ending, { drains = false } = {}): void {
    this.endings.push({ end, drains });
  }

  async end(): Promise<void> {
    const drainUntil = Date.now() + limits.drainMsMax;
    let abandoned = false;
    for (const { end, drains } of this.endings.splice(0).reverse()) {
      const patience = new AbortController();
      const waitMs = drains ? Math.max(0, drainUntil - Date.now()) : limits.stopMsMax;
      const late = await Promise.race([
        end().then(
          () => false,
          (error: unknown) => (remark(`toolgate: while stopping: ${messageOf(error)}`), false),
        ),
        sleep(waitMs, true, { signal: patience.signal }),
      ]);
      patience.abort();
      abandoned ||= late;
    }
    // What was abandoned still holds the event loop.
    if (abandoned) setTimeout(() => process.exit(), 100);
  }
}
