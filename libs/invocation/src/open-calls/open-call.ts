import type { SsoUser } from '#access';
import type { SecretPath } from '#arguments';
import type { Effect, Invocation, Outcome, Status } from '#contracts';
import { extend, readStored, timeOfId } from '#kernel';
import type { Keyring } from '#platform';
import type { Snapshot } from '#snapshot';
import type { CallContext, CallRequest } from '../call.js';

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
  readonly parentId: string | null;
  /** Null unless it is a workflow. */
  readonly suspensions: number | null;
  /** Until a workflow's deadline, once it has started. */
  readonly leftMs: number | null;
  /** A workflow whose step waits for a person. */
  readonly paused: boolean;
  /** A workflow that is set aside until a step moves on. */
  readonly suspended: boolean;
}

/** What a call needs, besides its arguments, to go on in another process. */
export interface KeptContext extends Pick<CallRequest, 'plan' | 'hidden' | 'trial'> {
  readonly sso?: SsoUser;
  readonly origin: Pick<CallContext, 'protocol' | 'traceId' | 'traceparent' | 'runId'>;
}

/** A call that was accepted on a server's claim is a write once that server is no longer trusted. */
export const withPresentEffect = (snapshot: Snapshot, call: OpenCall): OpenCall =>
  snapshot.tools.get(call.tool)?.versions.get(call.version)?.served.distrusted
    ? { ...call, effect: 'write' }
    : call;

export const waitsForPerson = ({ status, paused }: OpenCall): boolean =>
  status === 'awaiting_approval' || (status === 'queued' && paused);

/** True of a queued row of open_calls unless it is a workflow whose steps have neither ended nor passed to or from a person. */
export const isReady = `(awaits IS NULL OR (
  SELECT bool_or(step.sealed_outcome IS NOT NULL)
      OR bool_or(step.status = 'awaiting_approval' OR (step.status = 'queued' AND step.paused_at IS NOT NULL)) <> (open_calls.paused_at IS NOT NULL)
  FROM open_calls AS step WHERE step.id = ANY(open_calls.awaits)))`;

/** True of a row of open_calls that no open workflow may still need. */
export const isUnneeded = `NOT EXISTS (SELECT FROM open_calls AS parent WHERE parent.id = open_calls.parent_id AND parent.sealed_outcome IS NULL)`;

export const openCallColumns = `
  id, principal, end_user AS "endUser", key_id AS "keyId", tool, version, effect, inline, status,
  due_at <= now() AS overdue, queue_timeout_ms AS "queueTimeoutMs", runs, approved, cancelling, fingerprint,
  sealed_outcome AS "sealedOutcome", parent_id AS "parentId", suspensions, paused_at IS NOT NULL AS paused, awaits IS NOT NULL AS suspended,
  (1000 * extract(epoch FROM deadline_at - coalesce(paused_at, clock_timestamp())))::float8 AS "leftMs"`;

/** Where a call can go from each status that is not final. */
export const nextStatuses: Partial<Record<Status, readonly Status[]>> = {
  awaiting_approval: ['queued', 'refused', 'failed', 'unknown', 'cancelled'],
  queued: ['running', 'awaiting_approval', 'refused', 'failed', 'unknown', 'cancelled'],
  running: ['queued', 'succeeded', 'failed', 'unknown', 'refused', 'cancelled'],
};

export type SealedPart = 'arguments' | 'context' | 'outcome';

export const sealedFor = (id: string, part: SealedPart): string => `call ${id} ${part}`;

export function unseal(keyring: Keyring, sealed: string, id: string, part: SealedPart): string {
  const text = keyring.open(sealed, sealedFor(id, part));
  if (text === undefined) throw new Error(`The ${part} of ${id} cannot be decrypted.`);
  return text;
}

const stepIsHeld =
  'One of its steps waits for a person to approve it. Tell the user so, and do not call the tool again.';

/** Where a record masks the result of a workflow or a step. A symbol, so that no reply carries it. */
export const secretPlaces = Symbol('secret places');
export type Traced = Invocation & { readonly [secretPlaces]?: readonly SecretPath[] };

export type KeptOutcome = Outcome & { readonly secrets?: readonly SecretPath[] };

export function invocationOf(
  keyring: Keyring,
  { id, tool, version, status, paused, sealedOutcome }: OpenCall,
): Traced {
  const { secrets, ...outcome } = readStored<Partial<KeptOutcome>>(
    sealedOutcome ? unseal(keyring, sealedOutcome, id, 'outcome') : '{}',
  );
  return {
    id,
    tool,
    version,
    status,
    ...(status === 'queued' && paused && { notice: stepIsHeld }),
    ...outcome,
    [secretPlaces]: secrets,
  };
}

/** From the call's arrival, so its waits are included. */
export const timed = (id: string, outcome: Outcome): Outcome =>
  extend(outcome, {
    durationMs: outcome.durationMs ?? Math.min(2 ** 31 - 1, Math.max(0, Date.now() - timeOfId(id).getTime())),
  });
