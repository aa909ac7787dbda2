import type { Effect, Invocation, Outcome, Status } from '#contracts';
import { readStored, timeOfId } from '#kernel';
import type { Keyring } from '#platform';

/** A call's working state, less its exact arguments. */
export interface OpenCall {
  readonly id: string;
  readonly principal: string;
  readonly endUser: string | null;
  readonly keyId: string | null;
  readonly tool: string;
  readonly version: number;
  readonly effect: Effect;
  /** It runs in the process that accepted it, and never in a worker. */
  readonly inline: boolean;
  readonly status: Status;
  /** Its status has run out, by the database's clock. */
  readonly overdue: boolean;
  readonly queueTimeoutMs: number;
  /** Counts its claims. A process that holds an older count has lost the call. */
  readonly runs: number;
  readonly approved: boolean;
  readonly cancelling: boolean;
  readonly fingerprint: string | null;
  readonly sealedOutcome: string | null;
}

export const openCallColumns = `
  id, principal, end_user AS "endUser", key_id AS "keyId", tool, version, effect, inline, status,
  due_at <= now() AS overdue, queue_timeout_ms AS "queueTimeoutMs", runs, approved, cancelling, fingerprint,
  sealed_outcome AS "sealedOutcome"`;

/** Where a call can go from each status that is not final. */
export const nextStatuses: Partial<Record<Status, readonly Status[]>> = {
  awaiting_approval: ['queued', 'refused', 'unknown', 'cancelled'],
  queued: ['running', 'awaiting_approval', 'refused', 'unknown', 'cancelled'],
  running: ['queued', 'succeeded', 'failed', 'unknown', 'refused', 'cancelled'],
};

export type SealedPart = 'arguments' | 'claims' | 'outcome';

export const sealedFor = (id: string, part: SealedPart): string => `call ${id} ${part}`;

export function unseal(keyring: Keyring, sealed: string, id: string, part: SealedPart): string {
  const text = keyring.open(sealed, sealedFor(id, part));
  if (text === undefined) throw new Error(`The ${part} of ${id} cannot be decrypted.`);
  return text;
}

export function invocationOf(
  keyring: Keyring,
  { id, tool, version, status, sealedOutcome }: OpenCall,
): Invocation {
  return {
    id,
    tool,
    version,
    status,
    ...(sealedOutcome && readStored<Outcome>(unseal(keyring, sealedOutcome, id, 'outcome'))),
  };
}

/** From the call's arrival, so its waits are included. */
export const timed = (id: string, outcome: Outcome): Outcome => ({
  ...outcome,
  durationMs: outcome.durationMs ?? Math.min(2 ** 31 - 1, Math.max(0, Date.now() - timeOfId(id).getTime())),
});
