import { keyFreed, type CallRequest, type Traced } from '#calls';
import { isOpen, type Effect, type Invocation } from '#contracts';
import { limits } from '#kernel';

interface Earlier {
  readonly invocation: Invocation;
  /** Whether a repeat is held back. After another change, sending it again can be meant. */
  hold: 'always' | 'until-changed' | 'no';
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
  private readonly occurrences = new Map<string, number>();
  private readonly failures = new Set<string>();
  private readonly failuresOfTurn = new Set<string>();

  /** The earlier call that stands in for this one, if it must not be sent. */
  holdBack(identity: string): Invocation | undefined {
    const earlier = this.earlier.get(identity);
    return earlier?.hold === 'no' ? undefined : earlier?.invocation;
  }

  /**
   * Each occurrence of a call has a key, so that a repeated request gets their results in order. One that did nothing
   * has freed its key. The repeat must not run in its place if a later occurrence ran, so it has their keys too.
   */
  nextKeys(requestKey: string, identity: string): Pick<CallRequest, 'idempotencyKey' | 'otherKeys'> {
    const first = this.occurrences.get(identity) ?? 0;
    this.occurrences.set(identity, first + 1);
    const [idempotencyKey, ...otherKeys] = Array.from({ length: limits.occurrencesAheadMax }, (_, ahead) =>
      JSON.stringify(first + ahead === 0 ? [requestKey, identity] : [requestKey, identity, first + ahead]),
    );
    return { idempotencyKey, otherKeys };
  }

  note(identity: string, effect: Effect, invocation: Invocation): void {
    const before = this.earlier.get(identity);
    const wasHeldBack = before?.invocation.id === invocation.id && before.hold !== 'no';
    if (wasHeldBack && !isOpen(before.invocation.status)) return;
    if (effect !== 'read' && invocation.status === 'succeeded') this.noteChange(effect);
    const wasSent = effect === 'write' && !isOpen(invocation.status) && !didNothing(invocation);
    const always = isOpen(invocation.status) || (wasSent && isInDoubt(invocation));
    this.earlier.set(identity, {
      invocation,
      hold: always ? 'always' : wasSent ? 'until-changed' : 'no',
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
