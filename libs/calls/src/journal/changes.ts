import { noGate, type Gate, type GroupCommit } from '#audit';
import { limits, newId } from '#kernel';
import type { Transition } from '../lifecycle.js';
import type { OpenCall } from '../open-call.js';
import type { Reservation } from '../reserve/reservation.js';
import type { PlainLease } from './leases.js';

/** What a commit does besides writing evidence. The database function change_calls carries it out. */
export interface Change {
  /** One of these, with its members as change_calls names them. */
  readonly move?: object;
  readonly open?: object;
  readonly other?: object;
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

const leased = `leased AS (
  INSERT INTO plain_leases (process, renewal, calls, due_at)
  SELECT $1, $2, $3::uuid[], now() + ${limits.leaseMs} * interval '1 ms' WHERE cardinality($3::uuid[]) > 0)`;

const texts = {
  plain: `${noGate.text}, ${leased}`,
  calls: `turned_down AS (SELECT * FROM change_calls($4, $5, $6, $7)), ${leased}`,
};

export function gateFor(changes: readonly (Change | undefined)[]): Gate {
  const leases = changes.map((change) => change?.lease).filter((lease) => lease !== undefined);
  const newest = leases.at(-1);
  const values = [newest?.process, newest?.renewal, `{${leases.map(({ id }) => id).join()}}`];
  if (!changes.some((change) => change?.locks)) return { name: 'plain', text: texts.plain, values };
  const locks = new Set(changes.flatMap((change) => change?.locks ?? []));
  const asked = (['move', 'open', 'other'] as const).map((kind) => {
    const ofKind = changes.flatMap((change, entry) =>
      change?.[kind] ? Object.assign(change[kind], { entry }) : [],
    );
    return ofKind.length > 0 ? JSON.stringify(ofKind) : null;
  });
  return { name: 'calls', text: texts.calls, values: [...values, [...locks], ...asked] };
}

/** A null is left out, since Postgres would take time to read it. */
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
  suspensions: call.suspensions ?? undefined,
  awaits: call.awaits ?? undefined,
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
  const hasRates = windows.length > 0 || undefined;
  const open = {
    keys,
    parent_claim: parent?.claimCount,
    max_queued: maxQueued,
    max_running: maxRunning,
    rates: hasRates && windows.map(({ name }) => name),
    rate_calls: hasRates && windows.map(({ calls }) => calls),
    rate_seconds: hasRates && windows.map(({ perSeconds }) => perSeconds),
  };
  if (row)
    Object.assign(open, stateColumns(row.call), {
      principal,
      end_user: row.call.endUser ?? undefined,
      key_id: row.call.keyId,
      version: row.call.version,
      queue_timeout_ms: row.call.queueTimeoutMs,
      fingerprint: row.call.fingerprint ?? undefined,
      parent_id: row.call.parentId ?? undefined,
      sealed_arguments: row.encryptedArguments,
      sealed_context: row.encryptedContext,
      for_ms: row.forMs,
      left_ms: row.call.leftMs ?? undefined,
    });
  return {
    locks: [`principal ${principal}`, row?.call.tool, parent?.tool].filter((name) => name !== undefined),
    open,
  };
}

/** Made only if the row is still as `before` has it, and for a start, if fewer than `room` of the tool's calls run. */
export function moving(
  before: OpenCall,
  after: OpenCall,
  { changes, forMs, ending }: Transition,
  room?: number,
  encryptedContext?: string,
): Change {
  const { status, claimCount, approved, cancelling, overdue, predatesFailover, polling } = before;
  return {
    locks: [before.tool],
    move: Object.assign(stateColumns(after), {
      change_id: newId(),
      sealed_outcome: after.encryptedOutcome,
      was: `${status} ${claimCount} ${approved} ${cancelling} ${overdue} ${predatesFailover}${polling ? ' polling' : ''}`,
      polling: changes?.polling,
      sealed_context: encryptedContext,
      for_ms: forMs,
      left_ms: changes?.leftMs,
      paused: changes?.paused,
      frees_key: ending?.freesKey,
      max_running: after.claimCount > claimCount ? room : undefined,
      notice: changes?.cancelling ? 'cancel' : after.status === 'running' ? undefined : 'moved',
      // Its own caller is answered by this process, and needs no notice.
      unwatched: before.inline && !after.cancelling,
    }),
  };
}

/** Turned down once the record has its fill of them: repeats count against no limit, and evidence is for ever. */
export const repeating = ({ id, tool }: OpenCall): Change => ({
  locks: [tool],
  other: { id, repeats_max: limits.repeatsRecordedMax },
});

export const refunding = ({ principal, rates, acceptedAt }: OpenCall): Change => ({
  locks: [`principal ${principal}`],
  other: { rates, age_ms: performance.now() - acceptedAt },
});
