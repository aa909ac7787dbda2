import { isOpen, type Effect, type Invocation } from '#contracts';

interface Earlier {
  readonly invocation: Invocation;
  /** How many writes of the run had succeeded by its end. */
  readonly changes: number;
}

const wasNeverSent = ({ status, error, steps }: Invocation): boolean =>
  status === 'refused' ||
  (error?.code === 'upstream_unreachable' && !steps?.some(({ tookEffect }) => tookEffect));

/** Nobody knows how much of it happened, so nothing makes it safe to repeat. */
const isInDoubt = ({ status, steps }: Invocation): boolean =>
  status === 'unknown' || (status !== 'succeeded' && steps?.some(({ tookEffect }) => tookEffect) === true);

/**
 * Tells a model's accidental repeat of a write from one that it means. Locking, unlocking and locking again is three
 * writes, since another write succeeded in between. Calls are known by an identity: their tool and repaired arguments.
 */
export class Repeats {
  /** The model has repeated a call that it had seen fail, with nothing changed since. */
  stuck = false;
  private changes = 0;
  private readonly earlier = new Map<string, Earlier>();
  private readonly timesSent = new Map<string, number>();
  private readonly failures = new Set<string>();
  private readonly failuresOfTurn = new Set<string>();

  /** The earlier call that stands in for this one, if it must not be sent. */
  holdBack(identity: string): Invocation | undefined {
    const { invocation, changes } = this.earlier.get(identity) ?? {};
    return invocation && (isOpen(invocation.status) || isInDoubt(invocation) || changes === this.changes)
      ? invocation
      : undefined;
  }

  /** A repeated request makes the same keys in the same order, and so gets each occurrence's own result. */
  keyFor(requestKey: string, identity: string): string {
    const times = this.timesSent.get(identity);
    return JSON.stringify(times ? [requestKey, identity, times] : [requestKey, identity]);
  }

  note(identity: string, effect: Effect, invocation: Invocation): void {
    const before = this.earlier.get(identity)?.invocation;
    const isNews = before?.id !== invocation.id || isOpen(before.status);
    if (effect !== 'read' && invocation.status === 'succeeded' && isNews) {
      this.changes++;
      this.failures.clear();
      this.failuresOfTurn.clear();
    }
    // In a rollout, a repeat of a write can be decided as another effect.
    const isWrite = effect === 'write' || !isNews;
    const wasSent = isWrite && !wasNeverSent(invocation);
    if (wasSent && !isOpen(invocation.status) && isNews)
      this.timesSent.set(identity, (this.timesSent.get(identity) ?? 0) + 1);
    if (wasSent || isOpen(invocation.status))
      this.earlier.set(identity, { invocation, changes: this.changes });
    else this.earlier.delete(identity);
  }

  noteFailure(identity: string): void {
    this.stuck ||= this.failures.has(identity);
    this.failuresOfTurn.add(identity);
  }

  /** Only now does the model see the turn's failures. */
  endTurn(): void {
    for (const identity of this.failuresOfTurn) this.failures.add(identity);
    this.failuresOfTurn.clear();
  }
}
