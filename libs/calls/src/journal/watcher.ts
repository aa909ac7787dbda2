import { isOpen } from '#contracts';
import { limits } from '#kernel';
import type { Platform } from '#platform';
import type { OpenCall } from '../open-call.js';
import { callChannel } from './leases.js';
import type { OpenCalls } from './open-calls.js';

/** Lets requests wait for a call's end. It reads the call again only when Postgres says that it is worth it. */
export class Watcher {
  private readonly waiters = new Map<string, Set<() => void>>();
  private waiting = 0;
  private closing = false;

  constructor(
    platform: Platform,
    private readonly calls: OpenCalls,
  ) {
    platform.notifications.on(callChannel, (notice) => this.wake(notice.split(' ')[1]));
  }

  /** The call as it stands at its end, once `isEnough` says so, or after `ms`. Where it cannot be read again, as it last stood. */
  async waitFor(known: OpenCall, ms: number, isEnough?: (call: OpenCall) => boolean): Promise<OpenCall> {
    if (ms <= 0 || !isOpen(known.status) || this.waiting >= limits.waitersMax) return known;
    let call = known;
    let last = false;
    let wake = (): void => undefined;
    const waiter = (): void => wake();
    const timer = setTimeout(() => ((last = true), wake()), ms);
    const waiters = this.waiters.get(call.id) ?? new Set();
    this.waiters.set(call.id, waiters.add(waiter));
    this.waiting++;
    try {
      for (;;) {
        // Armed before the read, so that an end between the two is not missed.
        const woken = new Promise<void>((resolve) => (wake = resolve));
        const final = last || this.closing;
        call = (await this.calls.byId(call.id).catch(() => undefined)) ?? call;
        if (final || !isOpen(call.status) || isEnough?.(call)) return call;
        await woken;
      }
    } finally {
      clearTimeout(timer);
      this.waiting--;
      if (waiters.delete(waiter) && waiters.size === 0) this.waiters.delete(call.id);
    }
  }

  /** Without an id, wakes them all. */
  private wake(id?: string): void {
    for (const waiters of id === undefined ? this.waiters.values() : [this.waiters.get(id) ?? []]) {
      for (const waiter of waiters) waiter();
    }
  }

  /** Answers every waiting request now, so that none holds up a stop. */
  close(): void {
    this.closing = true;
    this.wake();
  }
}
