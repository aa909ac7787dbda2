import { auditUnavailable, callRows, outcomeRows, CommitFailed, type Row } from '#audit';
import type { Outcome } from '#contracts';
import { err, extend, limits, ok, type Failure, type Result } from '#kernel';
import type { Admitted } from '../decide/admit.js';
import type { Decision } from '../decide/decide.js';
import { begin } from '../lifecycle.js';
import { encryptPart, newCall, type KeptContext, type OpenCall } from '../open-call.js';
import { refusalFor, runsInline, type Reservation } from '../reserve/reservation.js';
import { finishResult } from '../results/finish-result.js';
import { opening, type Change, type NewRow } from './changes.js';
import { encodeTransition } from './encode-transition.js';
import type { Claim, Journal } from './journal.js';

/**
 * `key_taken`: an earlier call has its Idempotency-Key. `parent_lost`: its workflow was cancelled, or is now another
 * process's. `uncertain`: Postgres never answered, and a worker may run it.
 */
export type NotAccepted = Failure | 'key_taken' | 'parent_lost' | 'uncertain';

export interface Accepted {
  readonly call: OpenCall;
  /** Set where this process runs it. */
  readonly claim?: Claim;
}

/** Commits a call's record together with what it reserves, or neither. */
export async function acceptCall(
  journal: Journal,
  { entry, arrivedAt }: Decision,
  admitted: Admitted,
  reservation: Reservation,
  kept: KeptContext,
): Promise<Result<Accepted, NotAccepted>> {
  const { platform, leases } = journal;
  const { timeoutMs, workflow, queueTimeoutMs = limits.queueWaitMsDefault } = admitted.version.definition;
  const inline = runsInline(admitted);
  // A workflow and its steps may start here and end in a worker.
  const mayWait = !inline || workflow !== undefined || entry.parentId !== undefined;
  // Other calls are found again: by their key, to be counted, or by a run's caller who fetches their results.
  const plain = !mayWait && !reservation.keys && !reservation.maxRunning && entry.runId === undefined;
  const rule = admitted.reason === 'allowed' ? undefined : admitted.rule;
  const beginning = begin({
    inline,
    rule,
    allowedBy: admitted.allowedBy,
    queueTimeoutMs,
    timeoutMs: workflow && timeoutMs,
  });
  const blank: OpenCall = {
    ...newCall,
    id: entry.id,
    principal: entry.principal,
    endUser: entry.endUser ?? null,
    keyId: entry.keyId ?? null,
    tool: entry.tool,
    version: admitted.version.version,
    plain,
    fingerprint: reservation.fingerprint ?? null,
    rates: reservation.windows?.length ? reservation.windows.map(({ name }) => name) : null,
    arrivedAt,
    effect: admitted.plan.effect,
    inline,
    parentId: entry.parentId ?? null,
    queueTimeoutMs,
    suspensions: workflow ? 0 : null,
  };
  const { after: call, rows: evidence } = encodeTransition(platform, blank, beginning, {});
  const rows = [...callRows(platform.keyring, entry), ...evidence];
  const encrypted = (part: 'arguments' | 'context', value: object): string | undefined =>
    mayWait ? encryptPart(platform.keyring, entry.id, part, value) : undefined;
  const row: NewRow | undefined = plain
    ? undefined
    : {
        call,
        forMs: beginning.forMs,
        encryptedArguments: encrypted('arguments', admitted.args.value),
        encryptedContext: encrypted('context', kept),
      };

  const heldEarly = plain ? leases.hold(call) : undefined;
  const change = extend(opening(reservation, row), { lease: plain ? leases.plainLease(call.id) : undefined });
  const committed = await commitFirst(journal, rows, change, reservation, row?.encryptedArguments?.length);
  if (committed.ok) {
    const accepted = { ...call, acceptedAt: performance.now() };
    if (call.status === 'queued') journal.offers.offer(call.id, call.tool);
    const claim = inline
      ? ({ call: accepted, control: heldEarly ?? leases.hold(accepted) } as Claim)
      : undefined;
    return ok({ call: accepted, claim });
  }
  if (committed.error !== 'uncertain' || !inline) {
    leases.release(call);
    return committed;
  }
  void closeUnsent(journal, call, rows, row);
  return auditUnavailable;
}

/** Commits a refusal with its outcome. With a key, only if no earlier call has that: "nothing ran" could be untrue. */
export async function recordRefusal(
  journal: Journal,
  { entry, masker, arrivedAt }: Decision,
  error: Failure,
  keys?: readonly string[],
): Promise<Result<Outcome, NotAccepted>> {
  const { keyring } = journal.platform;
  const { outcome, stored } = finishResult({ status: 'refused', error }, { arrivedAt, masker });
  const ending = {
    status: outcome.status,
    errorCode: error.code,
    durationMs: outcome.durationMs,
    payload: stored,
  };
  const rows = [...callRows(keyring, entry), ...outcomeRows(entry, ending)];
  const reservation = { principal: entry.principal, keys };
  const committed = await commitFirst(journal, rows, opening(reservation), reservation);
  return committed.ok ? ok(outcome) : committed.error === 'uncertain' ? auditUnavailable : committed;
}

/** Counts something that is no call, such as an agent's run, against rate limits. */
export async function takeRate(journal: Journal, reservation: Reservation): Promise<Result<void>> {
  if (!reservation.windows?.length) return ok(undefined);
  const committed = await commitFirst(journal, [], opening(reservation), reservation);
  return committed.ok
    ? committed
    : typeof committed.error === 'string'
      ? auditUnavailable
      : err(committed.error);
}

async function commitFirst(
  { commits }: Journal,
  rows: readonly Row[],
  change: Change,
  reservation: Reservation,
  changeBytes?: number,
): Promise<Result<void, NotAccepted>> {
  try {
    const { verdict } = await commits.commit(rows, change, changeBytes);
    if (!verdict) return ok(undefined);
    const { reason } = verdict;
    return err(
      reason === 'key_taken' || reason === 'parent_lost' ? reason : refusalFor(reservation, verdict),
    );
  } catch (error) {
    return error instanceof CommitFailed && error.state === 'uncertain' ? err('uncertain') : auditUnavailable;
  }
}

/** The record may exist, and left alone would come to say that the call may have been sent. So it is made sure of, and ended. */
async function closeUnsent(
  journal: Journal,
  call: OpenCall,
  rows: readonly Row[],
  row?: NewRow,
): Promise<void> {
  const { commits, leases } = journal;
  const change = (): Change =>
    row ? opening({ principal: call.principal }, row) : { lease: leases.plainLease(call.id) };
  await commits.keepTrying(() => commits.commit(rows, change())).catch(() => undefined);
  // Whether it was counted is not known, so nothing is given back.
  await journal.close(
    { call: { ...call, rates: null } },
    { outcome: { status: 'refused', error: auditUnavailable.error } },
  );
}
