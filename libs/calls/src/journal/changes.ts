import type { Gate, GroupCommit } from '#audit';
import { limits, newId } from '#kernel';
import type { Transition } from '../lifecycle.js';
import type { OpenCall } from '../open-call.js';
import type { Reservation } from '../reserve/reservation.js';
import type { PlainLease } from './leases.js';

/** What a commit does besides writing evidence. The database function change_calls carries it out. */
export interface Change {
  /** Its members as change_calls names them. */
  readonly asked?: object;
  /** Other replicas' changes under any of these names wait until the commit. */
  readonly locks?: readonly string[];
  readonly lease?: PlainLease;
}

/** Why a change was not made. `place` counts the rate windows from 1. */
export interface Verdict {
  readonly entry: number;
  readonly reason: 'parent_lost' | 'key_taken' | 'queue_full' | 'no_room' | 'rate_limited' | 'moved';
  readonly place: number;
  readonly wait_seconds: number;
}

export type Commits = GroupCommit<Change, Verdict>;

const text = `
  turned_down AS (SELECT * FROM change_calls($1, $2)),
  leased AS (
    INSERT INTO plain_leases (process, renewal, calls, due_at)
    SELECT $3, $4, $5::uuid[], now() + ${limits.leaseMs} * interval '1 ms' WHERE cardinality($5::uuid[]) > 0)`;

export function gateFor(changes: readonly (Change | undefined)[]): Gate {
  const asked = changes.flatMap((change, entry) => (change?.asked ? { entry, ...change.asked } : []));
  const locks = new Set(changes.flatMap((change) => change?.locks ?? []));
  const leases = changes.flatMap((change) => change?.lease ?? []);
  const newest = leases.at(-1);
  return {
    name: 'calls',
    text,
    values: [
      JSON.stringify(asked),
      [...locks],
      newest?.process,
      newest?.renewal,
      `{${leases.map(({ id }) => id).join()}}`,
    ],
  };
}

const stateColumns = (call: OpenCall): object => ({
  id: call.id,
  tool: call.tool,
  status: call.status,
  effect: call.effect,
  inline: call.inline,
  runs: call.claimCount,
  unsent_claims: call.unsentClaims,
  approved: call.approved,
  cancelling: call.cancelling,
  suspensions: call.suspensions,
  awaits: call.awaits,
});

export interface NewRow {
  readonly call: OpenCall;
  readonly forMs?: number;
  readonly encryptedArguments?: string;
  readonly encryptedContext?: string;
}

/** Takes what a call reserves, and adds its row where it needs one. All of that happens, or none. */
export function opening(reservation: Reservation, row?: NewRow): Change {
  const { principal, keys, parent, windows = [], maxQueued, maxRunning } = reservation;
  if (!row && !keys && windows.length === 0) return {};
  const call = row && {
    principal,
    end_user: row.call.endUser,
    key_id: row.call.keyId,
    version: row.call.version,
    queue_timeout_ms: row.call.queueTimeoutMs,
    fingerprint: row.call.fingerprint,
    parent_id: row.call.parentId,
    sealed_arguments: row.encryptedArguments,
    sealed_context: row.encryptedContext,
    ...stateColumns(row.call),
  };
  return {
    locks: [`principal ${principal}`, row?.call.tool, parent?.tool].filter((name) => name !== undefined),
    asked: {
      kind: 'open',
      call,
      for_ms: row?.forMs,
      left_ms: row?.call.leftMs,
      keys,
      parent_claim: parent?.claimCount,
      max_queued: maxQueued,
      max_running: maxRunning,
      rates: windows.length > 0 ? windows.map(({ name }) => name) : undefined,
      rate_calls: windows.map(({ calls }) => calls),
      rate_seconds: windows.map(({ perSeconds }) => perSeconds),
    },
  };
}

/** Made only if the row is still as `before` has it, and for a start, if fewer than `room` of the tool's calls run. */
export function moving(
  before: OpenCall,
  after: OpenCall,
  { changes, forMs, ending }: Transition,
  room?: number,
): Change {
  const { status, claimCount, approved, cancelling, overdue, predatesFailover } = before;
  return {
    locks: [before.tool],
    asked: {
      kind: 'move',
      call: { change_id: newId(), sealed_outcome: after.encryptedOutcome, ...stateColumns(after) },
      was: [status, claimCount, approved, cancelling, overdue, predatesFailover],
      for_ms: forMs,
      left_ms: changes?.leftMs,
      paused: changes?.paused,
      frees_key: ending?.freesKey,
      max_running: after.claimCount > claimCount ? room : undefined,
      notice: changes?.cancelling ? 'cancel' : after.status === 'running' ? undefined : 'moved',
    },
  };
}

/** Turned down once the record has its fill of them: repeats count against no limit, and evidence is for ever. */
export const repeating = ({ id, tool }: OpenCall): Change => ({
  locks: [tool],
  asked: { kind: 'repeat', call: { id, repeats: limits.repeatsRecordedMax } },
});

export const refunding = ({ principal, rates, acceptedAt }: OpenCall): Change => ({
  locks: [`principal ${principal}`],
  asked: { kind: 'refund', rates, age_ms: performance.now() - acceptedAt },
});
