import { approvalSeconds } from '#access';
import { isOpen, type DecidingRule, type Effect, type Outcome, type Status } from '#contracts';
import { fail, limits, type Failure } from '#kernel';
import { didNothing, type Delivery, type Execution, type Waiting } from './execution.js';
import {
  adviceAfterDoubt,
  afterAttempts,
  afterSteps,
  type FinalOutcome,
  type SettledSteps,
} from './final-outcome.js';

/** All that decides where a call goes next. docs/architecture.md has the diagram. */
export interface CallState {
  readonly status: Status;
  readonly effect: Effect;
  /** It runs in the process that accepted it, and not in a worker. */
  readonly inline: boolean;
  /** Set for a step of a workflow. */
  readonly parentId: string | null;
  readonly queueTimeoutMs: number;
  /** How often a process has started it. One that holds an older count has lost the call. */
  readonly claimCount: number;
  /** How many of those claims are known to have sent nothing. */
  readonly unsentClaims: number;
  readonly approved: boolean;
  readonly cancelling: boolean;
  /** Its approval, its wait or its lease has run out, by Postgres's clock. */
  readonly overdue: boolean;
  /** It was accepted before a standby was promoted, which may have missed its start. */
  readonly predatesFailover: boolean;
  /** How often a workflow has been set aside to wait. Null for any other call. */
  readonly suspensions: number | null;
  /** The step calls that a workflow waits for. */
  readonly awaits: readonly string[] | null;
  /** Until the deadline of a workflow that has started, or of a call that polls. */
  readonly leftMs: number | null;
  /** A workflow's clock stands still while a person decides. */
  readonly paused: boolean;
  /** Its upstream has accepted it, and its job's URL is stored. A later claim only polls that. */
  readonly polling: boolean;
}

/** `effect` is the call's effect as it is served now, where that is known. Each `detail` goes into the record. */
export type CallEvent = { readonly effect?: Effect } & (
  | { readonly kind: 'start'; readonly timeoutMs: number; readonly room: number; readonly detail: object }
  | { readonly kind: 'hold'; readonly rule: DecidingRule; readonly allowedBy?: DecidingRule }
  | { readonly kind: 'refuse'; readonly error: Failure; readonly detail: object }
  | Approval
  | { readonly kind: 'cancel'; readonly detail: object }
  | { readonly kind: 'accepted'; readonly claim: number; readonly leftMs: number }
  | { readonly kind: 'finish'; readonly claim: number; readonly execution: Execution }
  | { readonly kind: 'expire' }
  | { readonly kind: 'restore' }
);

interface Approval {
  readonly kind: 'approved' | 'rejected';
  readonly by: { readonly name: string; readonly keyId?: string };
  readonly reason?: string;
}

export type Evidence =
  | { readonly kind: 'approval_requested'; readonly rule: DecidingRule; readonly allowedBy?: DecidingRule }
  | Approval
  | { readonly kind: PlainEvidence; readonly detail: object };

type PlainEvidence =
  | 'started'
  | 'accepted_upstream'
  | 'refused_at_start'
  | 'cancel_requested'
  | 'waiting_for_steps'
  | 'handed_back'
  | 'runner_lost'
  | 'late_outcome';

export interface Transition {
  /** Absent where only the record grows. */
  readonly changes?: Partial<CallState>;
  /** How long the new status may last. */
  readonly forMs?: number;
  readonly evidence?: Evidence;
  /** `lostClaims`: those that never reported their attempts. */
  readonly ending?: FinalOutcome & { readonly lostClaims: number };
}

export const isWorkflow = ({ suspensions }: CallState): boolean => suspensions !== null;

/** Claims that may have sent something: the present one, and those that were cut short. */
const claimsInDoubt = (call: CallState): number =>
  call.claimCount - call.unsentClaims - (call.suspensions ?? 0);

/** A workflow sends nothing itself. Its steps say what happened. */
export const mayHaveRun = (call: CallState): boolean => !isWorkflow(call) && claimsInDoubt(call) > 0;

export const pastDeadline = fail('timeout', 'The workflow did not finish before its deadline.').error;

const restored = fail(
  'interrupted',
  'The gateway was restored from a backup that was made while this call was open. It may have run since, so check before repeating it.',
).error;

/** How an accepted call begins. */
export function begin({ inline, rule, allowedBy, timeoutMs, queueTimeoutMs }: Beginning): Transition {
  if (rule) return hold(rule, allowedBy, null);
  if (!inline) return { changes: { status: 'queued' }, forMs: queueTimeoutMs };
  return { changes: { status: 'running', claimCount: 1, leftMs: timeoutMs ?? null }, forMs: limits.leaseMs };
}

interface Beginning extends Pick<CallState, 'inline' | 'queueTimeoutMs'> {
  /** The `ask` rule that holds it. */
  readonly rule?: DecidingRule;
  readonly allowedBy?: DecidingRule;
  /** Of a workflow. */
  readonly timeoutMs?: number;
}

/**
 * What an event does to a call, or undefined if nothing. This alone decides a final status.
 * Where it ends a workflow early, settle the steps and ask again with them.
 */
export function next(known: CallState, event: CallEvent, steps?: SettledSteps): Transition | undefined {
  const call = event.effect && event.effect !== known.effect ? { ...known, effect: event.effect } : known;
  const end = (outcome: Outcome, evidence?: Evidence): Transition => ({
    ...ended(call, outcome, steps),
    evidence,
  });
  if (event.kind === 'finish') return finish(call, event.claim, event.execution, steps);
  if (!isOpen(call.status)) return undefined;
  if (event.kind === 'restore') return end({ status: 'unknown', error: restored });
  if (call.status === 'running') {
    if (event.kind === 'expire' && call.overdue) return loseLease(call);
    if (event.kind === 'accepted' && event.claim === call.claimCount && !call.polling)
      return {
        changes: { polling: true, leftMs: event.leftMs },
        evidence: { kind: 'accepted_upstream', detail: { run: event.claim } },
      };
    // Only the process that runs it knows whether it was sent, so that one ends it.
    return event.kind === 'cancel' && !call.cancelling ? markCancelled(event.detail) : undefined;
  }

  const cannotStart = reasonNotToStart(call);
  if (cannotStart) return end(cannotStart);
  if (event.kind === 'cancel') {
    // Cancelling its steps would wake it, so it is first marked, which keeps it from starting.
    if (isWorkflow(call) && call.claimCount > 0) return { ...markCancelled(event.detail), forMs: 0 };
    return end({ status: 'cancelled' }, markCancelled(event.detail).evidence);
  }
  if (call.status === 'awaiting_approval') {
    if (event.kind === 'approved') return { ...enqueue(call, { approved: true }), evidence: event };
    if (event.kind !== 'rejected') return undefined;
    const message = `Nothing ran: an approver rejected the call${event.reason ? ` (${event.reason})` : ''}. Tell the user; do not call it again.`;
    return end(refused('approval_rejected', message), event);
  }
  if (event.kind === 'hold')
    return call.approved || call.polling ? undefined : hold(event.rule, event.allowedBy, call.leftMs);
  if (event.kind === 'refuse')
    return end({ status: 'refused', error: event.error }, { kind: 'refused_at_start', detail: event.detail });
  if (event.kind !== 'start') return undefined;
  const claimCount = call.claimCount + 1;
  const clock = isWorkflow(call) && { leftMs: call.leftMs ?? event.timeoutMs, paused: false };
  const changedEffect = call === known ? undefined : call.effect;
  return {
    changes: { status: 'running', claimCount, effect: call.effect, awaits: null, ...clock },
    forMs: limits.leaseMs,
    evidence: { kind: 'started', detail: { ...event.detail, run: claimCount, effect: changedEffect } },
  };
}

/** The outcome of a waiting call that must never start, whatever the event. */
function reasonNotToStart(call: CallState): Outcome | undefined {
  if (call.predatesFailover && call.effect !== 'read' && !call.polling)
    return interrupted(call, 'The database failed over while the call waited, and may have lost its start.');
  if (call.cancelling) return { status: 'cancelled' };
  if (!mayStartAgain(call)) return runnerLost(call);
  if (!call.overdue) return undefined;
  if (call.status === 'awaiting_approval')
    return refused('approval_expired', 'Nothing ran: nobody approved the call in time. Tell the user.');
  if (call.awaits) return { status: 'failed', error: pastDeadline };
  const message = `The call could not start within ${call.queueTimeoutMs} ms, so it was dropped. It is safe to call again later.`;
  return refused('queue_timeout', message);
}

const mayStartAgain = (call: CallState): boolean =>
  call.polling || (claimsInDoubt(call) < limits.claimsMax && !(call.effect === 'write' && mayHaveRun(call)));

/** Nobody would fetch the result of an inline call, unless it is a workflow or a step. */
const mayRequeue = (call: CallState): boolean =>
  !call.cancelling && mayStartAgain(call) && (!call.inline || isWorkflow(call) || call.parentId !== null);

function loseLease(call: CallState): Transition {
  const evidence = { kind: 'runner_lost', detail: { run: call.claimCount } } as const;
  if (mayRequeue(call)) return { ...enqueue(call), evidence };
  // Its process may be alive and start steps. Queuing it stops that, and it is then ended at once.
  if (isWorkflow(call)) return { ...enqueue(call), forMs: 0, evidence };
  const outcome: Outcome = call.cancelling ? { status: 'cancelled' } : runnerLost(call);
  return { ...ended(call, outcome), evidence };
}

function finish(call: CallState, claim: number, execution: Execution, steps?: SettledSteps): Transition {
  const { outcome, deliveries = [], stopped, waiting } = execution;
  if (call.status !== 'running' || call.claimCount !== claim) {
    const { status, error } = isWorkflow(call)
      ? outcome
      : afterAttempts(outcome, call.effect, deliveries).outcome;
    return { evidence: { kind: 'late_outcome', detail: { run: claim, status, errorCode: error?.code } } };
  }
  if (call.cancelling && isWorkflow(call) && (waiting ?? stopped === 'dropped'))
    return ended(call, { status: 'cancelled', steps: outcome.steps }, steps, deliveries);
  if (waiting) return suspend(call, waiting);
  if (stopped === 'dropped') {
    const unsent = !isWorkflow(call) && deliveries.every(didNothing);
    const unsentClaims = call.unsentClaims + Number(unsent);
    if (mayRequeue({ ...call, unsentClaims }))
      return {
        ...enqueue(call, { unsentClaims }),
        evidence: { kind: 'handed_back', detail: { run: claim } },
      };
  }
  return ended(call, outcome, steps, deliveries);
}

/** `reported` are the attempts of the claim that ends the call. Every other claim that may have sent is in doubt. */
function ended(
  call: CallState,
  outcome: Outcome,
  steps?: SettledSteps,
  reported?: readonly Delivery[],
): Transition {
  const lostClaims = claimsInDoubt(call) - Number(reported !== undefined);
  // Only a job's end settles a call that polls. A write is sent once, so that settles its earlier claims too.
  const jobEnded = call.polling && reported?.at(-1) === 'answered';
  const inDoubt = jobEnded ? lostClaims > 0 && call.effect !== 'write' : lostClaims > 0 || call.polling;
  const deliveries: readonly Delivery[] = inDoubt ? ['uncertain', ...(reported ?? [])] : (reported ?? []);
  const final = !isWorkflow(call)
    ? afterAttempts(outcome, call.effect, deliveries)
    : steps
      ? afterSteps(outcome, steps)
      : { outcome };
  return {
    changes: { status: final.outcome.status, effect: call.effect, awaits: null },
    forMs: limits.openCallKeptMs,
    ending: { lostClaims, ...final },
  };
}

const markCancelled = (detail: object): Transition => ({
  changes: { cancelling: true },
  evidence: { kind: 'cancel_requested', detail },
});

const enqueue = (call: CallState, more?: Partial<CallState>): Transition => ({
  changes: { status: 'queued', inline: false, effect: call.effect, ...more },
  forMs: call.queueTimeoutMs,
});

const hold = (
  rule: DecidingRule,
  allowedBy: DecidingRule | undefined,
  leftMs: number | null,
): Transition => ({
  changes: { status: 'awaiting_approval', awaits: null, ...(leftMs !== null && { leftMs, paused: true }) },
  forMs: approvalSeconds(rule) * 1000,
  evidence: { kind: 'approval_requested', rule, allowedBy },
});

/** Sets a workflow aside, holding no worker, until a step moves on. Without steps, the next worker takes it. */
const suspend = (call: CallState, { steps, forPerson, leftMs }: Waiting): Transition => ({
  ...enqueue(call, {
    awaits: steps.length > 0 ? steps : null,
    suspensions: (call.suspensions ?? 0) + 1,
    leftMs,
    paused: forPerson,
  }),
  // A step's own time for approval runs out before this does.
  forMs: leftMs + (forPerson ? 2000 * limits.periodSecondsMax : 0),
  evidence: { kind: 'waiting_for_steps', detail: { steps, forApproval: forPerson } },
});

const refused = (code: Failure['code'], message: string): Outcome => ({
  status: 'refused',
  error: { code, message },
});

const interrupted = ({ effect }: CallState, why: string): Outcome => ({
  status: 'unknown',
  error: { code: 'interrupted', message: `${why} ${adviceAfterDoubt(effect)}` },
});

const runnerLost = (call: CallState): Outcome => interrupted(call, 'The process that ran the call was lost.');
