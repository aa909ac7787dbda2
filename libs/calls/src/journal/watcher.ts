import { isOpen } from '#contracts';
import { limits } from '#kernel';
import type { Platform } from '#platform';
import type { OpenCall } from '../open-call.js';
import { callChannel, type Leases } from './leases.js';
import type { OpenCalls } from './open-calls.js';

/** Given the call as it now stands, or nothing where it must be read. */
type Waiter = (call?: OpenCall) => void;

/** Lets requests wait for a call's end. A call that ends in this process is not read again. */
export class Watcher {
  private readonly waiters = new Map<string, Set<Waiter>>();
  private waiting = 0;
  private closing = false;

  constructor(
    platform: Platform,
    private readonly calls: OpenCalls,
    leases: Leases,
  ) {
    platform.notifications.on(callChannel, (notice) => {
      const [, id] = notice.split(' ');
      if (id === undefined) this.wakeAll();
      else if (!leases.holds(id)) this.tell(id);
    });
  }

  /** The call as it stands at its end, once `isEnough` says so, or after `ms`. Where it cannot be read again, as it last stood. */
  async waitFor(known: OpenCall, ms: number, isEnough?: (call: OpenCall) => boolean): Promise<OpenCall> {
    if (ms <= 0 || !isOpen(known.status) || this.waiting >= limits.waitersMax) return known;
    let call = known;
    let wake: Waiter = () => undefined;
    const waiter: Waiter = (told) => wake(told);
    const nextWord = (): Promise<OpenCall | undefined> => new Promise((resolve) => (wake = resolve));
    let last = false;
    const deadline = setTimeout(() => ((last = true), wake()), ms);
    // It may have moved before anyone listened. And Postgres sends no word of an inline call that nobody has repeated.
    let recheck = setTimeout(() => wake(), limits.waitRecheckMs);
    const waiters = this.waiters.get(call.id) ?? new Set();
    this.waiters.set(call.id, waiters.add(waiter));
    this.waiting++;
    try {
      for (let word = this.closing ? undefined : nextWord(); ;) {
        const told = await word;
        // Armed before the read, so that an end between the two is not missed.
        word = nextWord();
        const final = last || this.closing;
        call = told ?? (await this.calls.byId(call.id).catch(() => undefined)) ?? call;
        if (final || !isOpen(call.status) || isEnough?.(call)) return call;
        clearTimeout(recheck);
        if (call.inline) recheck = setTimeout(() => wake(), limits.sweepEveryMs);
      }
    } finally {
      clearTimeout(deadline);
      clearTimeout(recheck);
      this.waiting--;
      if (waiters.delete(waiter) && waiters.size === 0) this.waiters.delete(call.id);
    }
  }

  /** `call` is as Postgres has it, where that is known. */
  tell(id: string, call?: OpenCall): void {
    for (const waiter of this.waiters.get(id) ?? []) waiter(call);
  }

  /** Answers every waiting request now, so that none holds up a stop. */
  close(): void {
    this.closing = true;
    this.wakeAll();
  }

  private wakeAll(): void {
    for (const id of this.waiters.keys()) this.tell(id);
  }
}
