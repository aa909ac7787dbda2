import { keyFreed, type Traced } from '#calls';
import { isOpen, type Effect, type Invocation } from '#contracts';

interface Earlier {
  readonly invocation: Invocation;
  /** Whether a repeat is held back. After another change, sending it again can be meant. */
  hold: 'always' | 'until-changed' | 'no';
  readonly timesSent: number;
}

const didNothing = (invocation: Traced): boolean =>
  invocation.status === 'refused' || invocation[keyFreed] === true;

/** Nobody knows how much of it has happened, so nothing makes it safe to repeat. */
const isInDoubt = ({ status, steps = [] }: Invocation): boolean =>
  status === 'unknown' || (status !== 'succeeded' && steps.some(({ tookEffect }) => tookEffect));

/**
 * Tells a model's accidental repeat of a write from one that it means. Locking, unlocking and locking again is three
 * writes, since another write succeeded in between. Calls are known by an identity: their tool and repaired arguments.
 */
export class Repeats {
  /** The model has repeated a call that it had seen fail, with nothing changed since. */
  stuck = false;
  private readonly earlier = new Map<string, Earlier>();
  private readonly failures = new Set<string>();
  private readonly failuresOfTurn = new Set<string>();

  /** The earlier call that stands in for this one, if it must not be sent. */
  holdBack(identity: string): Invocation | undefined {
    const earlier = this.earlier.get(identity);
    return earlier?.hold === 'no' ? undefined : earlier?.invocation;
  }

  /** A repeated request makes the same keys in the same order, and so gets each occurrence's own result. */
  keyFor(requestKey: string, identity: string): string {
    const times = this.earlier.get(identity)?.timesSent;
    return JSON.stringify(times ? [requestKey, identity, times] : [requestKey, identity]);
  }

  note(identity: string, effect: Effect, invocation: Invocation): void {
    const before = this.earlier.get(identity);
    if (before?.invocation.id === invocation.id && !isOpen(before.invocation.status)) return;
    if (effect !== 'read' && invocation.status === 'succeeded') this.noteChange(effect);
    const wasSent = effect === 'write' && !isOpen(invocation.status) && !didNothing(invocation);
    const timesSent = (before?.timesSent ?? 0) + Number(wasSent);
    const always = isOpen(invocation.status) || (wasSent && isInDoubt(invocation));
    this.earlier.set(identity, {
      invocation,
      hold: always ? 'always' : wasSent ? 'until-changed' : 'no',
      timesSent,
    });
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

  /** An idempotent call is reason enough to retry a write that did nothing, but not to make one twice. */
  private noteChange(effect: Effect): void {
    for (const earlier of this.earlier.values()) {
      if (
        earlier.hold === 'until-changed' &&
        (effect === 'write' || earlier.invocation.status !== 'succeeded')
      )
        earlier.hold = 'no';
    }
    this.failures.clear();
    this.failuresOfTurn.clear();
  }
}
