import type { RateLimit } from '#contracts';
import { fail, limits, type Failure } from '#kernel';
import type { Parent } from '../call.js';
import type { Admitted } from '../decide/admit.js';
import type { IdempotencyDigests } from './idempotency.js';
import { busy } from './slots.js';

/** Counted in Postgres, so a limit holds across replicas. A window starts with its first call. */
interface RateWindow extends RateLimit {
  readonly name: string;
  readonly what: string;
}

/** What a call takes as its record commits. If it cannot have all of it, it takes none. */
export interface Reservation extends Partial<IdempotencyDigests> {
  readonly principal: string;
  readonly tool?: string;
  readonly windows?: readonly RateWindow[];
  /** A process that has lost its workflow must start no step, since another may start the same one. */
  readonly parent?: Parent;
  readonly maxQueued?: number;
  readonly maxRunning?: number;
}

export const rateWindow = (limit: RateLimit | undefined, name: string, what: string): RateWindow[] =>
  limit ? [{ ...limit, name: `${limit.perSeconds} ${name}`, what }] : [];

export const runsInline = ({ reason, version }: Admitted): boolean =>
  reason === 'allowed' && version.definition.execution === 'inline';

export function reservationFor(
  admitted: Admitted,
  digests?: IdempotencyDigests,
  parent?: Parent,
): Reservation {
  const { caller, tool } = admitted;
  const inline = runsInline(admitted);
  return {
    principal: caller.name,
    tool: tool.name,
    keys: digests?.keys,
    fingerprint: digests?.fingerprint,
    windows: [
      ...rateWindow(caller.rateLimit, caller.name, 'calls'),
      ...rateWindow(tool.rateLimit, `${caller.name} ${tool.name}`, `calls of ${tool.name}`),
    ],
    parent,
    maxQueued: inline ? undefined : (tool.maxQueued ?? limits.toolQueueDefault),
    maxRunning: inline ? tool.maxConcurrent : undefined,
  };
}

export function refusalFor(
  { tool, windows = [] }: Reservation,
  { reason, place, wait_seconds: retryAfterSeconds }: { reason: string; place: number; wait_seconds: number },
): Failure {
  if (reason === 'queue_full') return busy(`The queue of ${tool} is full`);
  const full = reason === 'rate_limited' && windows[place - 1];
  if (!full) return busy(`${tool} is running as many calls as it may`);
  const message = `Nothing ran: you may make ${full.calls} ${full.what} in ${full.perSeconds} s. Try again in ${retryAfterSeconds} s.`;
  return fail('rate_limited', message, { retryAfterSeconds }).error;
}
