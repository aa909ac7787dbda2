import { Masker } from '#arguments';
import { announcementRows, decisionRows, eventRow, outcomeRows, type Row } from '#audit';
import { databaseNow, type Platform } from '#platform';
import type { Execution } from '../execution.js';
import { isWorkflow, type Transition } from '../lifecycle.js';
import { encryptPart, type OpenCall } from '../open-call.js';
import { finishResult } from '../results/finish-result.js';
import type { SettledSteps } from '../final-outcome.js';

export interface Encoded {
  /** The call as it will stand once this is committed. */
  readonly after: OpenCall;
  readonly rows: Row[];
}

export interface Circumstances {
  readonly execution?: Execution;
  readonly masker?: Masker;
  readonly steps?: SettledSteps;
  /** Postgres has rejected the rows once, so only the status is recorded. */
  readonly bare?: boolean;
}

/** Turns a transition into the call's next state and the rows of evidence that commit with it. */
export function encodeTransition(
  platform: Platform,
  call: OpenCall,
  transition: Transition,
  { execution, masker, steps, bare }: Circumstances,
): Encoded {
  const { keyring } = platform;
  const { changes, forMs, ending } = transition;
  const moved = { ...call, overdue: forMs === undefined ? call.overdue : forMs <= 0 };
  Object.assign(moved, changes);
  // Nothing but its outcome's key guards a plain call, so an event beside that could be untrue.
  const rows = call.plain && ending ? [] : evidenceRows(platform, moved, transition);
  if (!ending) return { after: moved, rows };

  const { outcome, stored } = finishResult(ending.outcome, {
    arrivedAt: call.arrivedAt,
    masker: masker ?? new Masker(),
    tracesSecrets: call.parentId !== null || isWorkflow(call),
    secrets: steps?.secrets,
  });
  rows.push(
    ...outcomeRows(call, {
      status: outcome.status,
      errorCode: outcome.error?.code ?? execution?.degradedBy,
      cached: outcome.cached,
      durationMs: outcome.durationMs,
      attempts: execution?.attempts,
      lostRuns: ending.lostClaims,
      payload: bare ? undefined : stored,
    }),
  );
  const kept = ending.freesKey ? { ...outcome, freesKey: true } : outcome;
  const encryptedOutcome = call.plain ? undefined : encryptPart(keyring, call.id, 'outcome', kept);
  return { after: Object.assign(moved, { outcome: kept, encryptedOutcome }), rows };
}

function evidenceRows(platform: Platform, call: OpenCall, { evidence, forMs = 0 }: Transition): Row[] {
  if (!evidence) return [];
  if ('detail' in evidence) return [eventRow(call.id, evidence.kind, evidence.detail)];
  if (evidence.kind !== 'approval_requested') return decisionRows(call.id, evidence);
  // The webhook is told who and what. The arguments are for those who may read them.
  const { id, tool, version, principal, endUser } = call;
  const expiresAt = new Date(databaseNow() + forMs);
  return [
    eventRow(id, evidence.kind, { rule: evidence.rule, allowedBy: evidence.allowedBy, expiresAt }),
    ...announcementRows(platform, 'approval.requested', { id, tool, version, principal, endUser, expiresAt }),
  ];
}
