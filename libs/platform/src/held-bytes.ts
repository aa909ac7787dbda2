import { limits, whenAborted } from '#kernel';

/** The rest is for requests, so that small calls go on however many replies have stalled. */
const replyShare = 3 / 4;

interface Waiter {
  readonly holding: Holding;
  readonly bytes: number;
  readonly resume: () => void;
}

/**
 * Bounds the memory that requests and upstreams' replies take in this process. No principal may hold more than is left
 * free, so a flood from one leaves room for the next.
 */
export class HeldBytes {
  private readonly byPrincipal = new Map<string, number>();
  private total = 0;
  private readonly waiters = new Set<Waiter>();
  /** The one reply that may go past the bound. Otherwise replies that are each half read would wait for each other. */
  private overdrawn?: Holding;
  private isWaking = false;

  open(principal: string): Holding {
    return new Holding(this, principal);
  }

  count(holding: Holding, bytes: number): void {
    const own = (this.byPrincipal.get(holding.principal) ?? 0) + bytes;
    this.total += bytes;
    if (own > 0) this.byPrincipal.set(holding.principal, own);
    else this.byPrincipal.delete(holding.principal);
    if (holding.bytes === 0 && this.overdrawn === holding) this.overdrawn = undefined;
    if (bytes >= 0 || this.waiters.size === 0 || this.isWaking) return;
    this.isWaking = true;
    setImmediate(() => this.wake());
  }

  hasRoom({ principal }: Holding, bytes: number, share = 1): boolean {
    return (this.byPrincipal.get(principal) ?? 0) + bytes < share * limits.heldBytesMax - this.total;
  }

  mayRead(holding: Holding, bytes: number): boolean {
    // One that is small beside what is free does not wait behind its principal's large ones.
    const free = replyShare * limits.heldBytesMax - this.total;
    if (holding.bytes + bytes <= Math.max(limits.heldBytesEach, free / 64)) return true;
    return this.hasRoom(holding, bytes, replyShare) || (this.overdrawn ??= holding) === holding;
  }

  wait(holding: Holding, bytes: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const waiter = { holding, bytes, resume: () => (forget(), resolve()) };
      this.waiters.add(waiter);
      const forget = whenAborted(signal, () => (this.waiters.delete(waiter), resolve()));
    });
  }

  private wake(): void {
    this.isWaking = false;
    for (const waiter of this.waiters) {
      if (!this.mayRead(waiter.holding, waiter.bytes)) continue;
      this.waiters.delete(waiter);
      waiter.holding.add(waiter.bytes);
      waiter.resume();
    }
  }
}

/** What one request or one reply holds. */
export class Holding {
  bytes = 0;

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
    const fits = this.ledger.hasRoom(this, bytes);
    if (fits) this.add(bytes);
    return fits;
  }

  /** For a reply, which may be a write's and so must not be lost. Where it returns a promise, read on only after that. */
  addOrWait(bytes: number, signal: AbortSignal): Promise<void> | undefined {
    if (!this.ledger.mayRead(this, bytes)) return this.ledger.wait(this, bytes, signal);
    this.add(bytes);
    return undefined;
  }

  release(): void {
    this.add(-this.bytes);
  }
}
