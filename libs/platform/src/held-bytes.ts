import { limits, whenAborted, type Signal } from '#kernel';

/** The rest is for requests, so that small calls go on however many replies have stalled. */
const replyShare = 3 / 4;

/** `short`: it has announced a small size. `arrived`: it is being decompressed, and cannot stall. */
export type ReplyKind = 'long' | 'short' | 'arrived';

interface Waiter {
  readonly holding: Holding;
  readonly bytes: number;
  readonly kind: ReplyKind;
  readonly resume: () => void;
}

/**
 * Bounds the memory that requests and upstreams' replies take in this process. A principal's share depends on what is
 * left free, so a flood from one leaves room for the next.
 */
export class HeldBytes {
  private readonly byPrincipal = new Map<string, number>();
  private total = 0;
  private readonly waiters = new Set<Waiter>();
  /** The one reply of each kind that may go past the bound. Otherwise replies that are half read would wait for each other. */
  private readonly overdrawn: Partial<Record<ReplyKind, Holding>> = {};
  private isWaking = false;

  open(principal: string): Holding {
    return new Holding(this, principal);
  }

  count(holding: Holding, bytes: number): void {
    const own = this.own(holding) + bytes;
    this.total += bytes;
    if (own > 0) this.byPrincipal.set(holding.principal, own);
    else this.byPrincipal.delete(holding.principal);
    if (bytes >= 0 || this.waiters.size === 0 || this.isWaking) return;
    this.isWaking = true;
    setImmediate(() => this.wake());
  }

  /** Stalled replies can take a principal a little past half. Its small requests go on, up to two thirds. */
  mayAdmit(holding: Holding, bytes: number): boolean {
    const free = limits.heldBytesMax - this.total;
    const isSmall = holding.bytes + bytes <= limits.heldBytesSmall;
    return this.own(holding) + bytes < (isSmall ? 2 * free : free);
  }

  mayRead(holding: Holding, bytes: number, kind: ReplyKind): boolean {
    // One that is small beside what is free does not wait behind its principal's large ones.
    const free = replyShare * limits.heldBytesMax - this.total;
    if (holding.bytes + bytes <= Math.max(limits.heldBytesEach, free / 64)) return true;
    if (this.own(holding) + bytes < free) return true;
    // One that holds nothing has ended.
    if (!this.overdrawn[kind]?.bytes) this.overdrawn[kind] = holding;
    return this.overdrawn[kind] === holding;
  }

  wait(holding: Holding, bytes: number, kind: ReplyKind, signal: Signal): Promise<void> {
    return new Promise((resolve) => {
      const waiter = { holding, bytes, kind, resume: () => (forget(), resolve()) };
      this.waiters.add(waiter);
      const forget = whenAborted(signal, () => {
        this.waiters.delete(waiter);
        holding.starved = true;
        resolve();
      });
    });
  }

  private own({ principal }: Holding): number {
    return this.byPrincipal.get(principal) ?? 0;
  }

  private wake(): void {
    this.isWaking = false;
    for (const waiter of this.waiters) {
      if (!this.mayRead(waiter.holding, waiter.bytes, waiter.kind)) continue;
      this.waiters.delete(waiter);
      waiter.holding.add(waiter.bytes);
      waiter.resume();
    }
  }
}

/** What one request or one reply holds. */
export class Holding {
  bytes = 0;
  /** It was still waiting for room when its call was stopped. */
  starved = false;

  constructor(
    private readonly ledger: HeldBytes,
    readonly principal: string,
  ) {}

  /** For what is in memory already, room or not. A negative number gives back. */
  add(bytes: number): void {
    const change = Math.max(bytes, -this.bytes);
    this.bytes += change;
    this.ledger.count(this, change);
  }

  /** For a request, which can be refused. */
  tryAdd(bytes: number): boolean {
    const fits = this.ledger.mayAdmit(this, bytes);
    if (fits) this.add(bytes);
    return fits;
  }

  /** For a reply, which may be a write's and so must not be lost. Where it returns a promise, read on only after that. */
  addOrWait(bytes: number, signal: Signal, kind: ReplyKind = 'long'): Promise<void> | undefined {
    if (!this.ledger.mayRead(this, bytes, kind)) return this.ledger.wait(this, bytes, kind, signal);
    this.add(bytes);
    return undefined;
  }

  release(): void {
    this.add(-this.bytes);
  }
}
