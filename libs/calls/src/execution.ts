import type { AttemptEntry } from '#audit';
import type { Effect, Outcome } from '#contracts';
import type { ErrorCode } from '#kernel';

/**
 * What one attempt may have done. `unsent`: it never left. `declined`: the upstream promises that it did nothing.
 * `answered`: the upstream said yes or no. `uncertain`: it may have taken effect, and no answer says so.
 */
export type Delivery = 'unsent' | 'declined' | 'answered' | 'uncertain';

export const didNothing = (delivery: Delivery): boolean => delivery === 'unsent' || delivery === 'declined';

/** Why we stopped an execution. `dropped`: this process is stopping, or has lost its lease. */
export type Stopped = 'timeout' | 'cancelled' | 'dropped';

/** What happened while one process held a call. It only reports: lifecycle.ts decides what that means. */
export interface Execution {
  /** As the last attempt suggests it, with no advice on trying again. */
  readonly outcome: Outcome;
  /** One for each attempt. */
  readonly deliveries?: readonly Delivery[];
  readonly attempts?: readonly AttemptEntry[];
  /** As it is served now. A server can lose its trust while a call runs, which makes the call a write. */
  readonly effect?: Effect;
  readonly stopped?: Stopped;
  /** The upstream was away or broken, rather than saying no. */
  readonly outage?: boolean;
  /** The failure that a fallback stood in for. */
  readonly degradedBy?: ErrorCode;
  /** Set where a workflow can get no further for now. */
  readonly waiting?: Waiting;
}

export interface Waiting {
  /** The ids of the step calls that it waits for. */
  readonly steps: readonly string[];
  readonly forPerson: boolean;
  /** Until the workflow's deadline. */
  readonly leftMs: number;
}
