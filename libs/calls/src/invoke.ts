import { auditUnavailable, type CallEntry } from '#audit';
import type { Outbound } from '#connectors';
import { isOpen, type Invocation, type Outcome } from '#contracts';
import { extend, fail, limits, newId, overloaded, whenAborted, type Failure } from '#kernel';
import type { Trace, Tracer } from '#platform';
import type { SnapshotSync } from '#snapshot';
import type { CallContext, CallRequest } from './call.js';
import { logCause, type Admitted } from './decide/admit.js';
import { decide, type Decision } from './decide/decide.js';
import type { Executor } from './execute/executor.js';
import type { Execution } from './execution.js';
import type { InFlight } from './in-flight.js';
import { acceptCall, recordRefusal, type NotAccepted } from './journal/accept.js';
import type { Closed, Journal } from './journal/journal.js';
import { recordAgainIfLost } from './journal/record-again.js';
import { invocationOf, waitsForPerson, type OpenCall, type Traced } from './open-call.js';
import { digestsOf, isRepeatOf, type IdempotencyDigests } from './reserve/idempotency.js';
import { reservationFor } from './reserve/reservation.js';
import { Slots } from './reserve/slots.js';
import { runCall, type Job } from './run-call.js';
import { callSpan } from './spans.js';

/** Runs a workflow's steps, each as a call of its own. */
export type RunSteps = (pipeline: Pipeline, job: Job) => Promise<Execution>;

export interface Answer {
  readonly invocation: Traced;
  /** The call as Postgres has it, where that is known. */
  readonly committed?: OpenCall;
}

interface Asked {
  readonly context: CallContext;
  readonly request: CallRequest;
  readonly decision: Decision;
  readonly digests?: IdempotencyDigests;
}

const maybeAccepted = fail(
  'interrupted',
  'The call may or may not have been accepted. Do not repeat it: read this invocation by its id later, and call again only if there is none.',
).error;

const tooMany = overloaded(
  'You have as many calls in progress as you may, so this request ran nothing. Try again shortly.',
);

const keyConflict = fail(
  'idempotency_conflict',
  'Nothing ran: this Idempotency-Key was used for another tool or other arguments. Use a new key for a new call.',
).error;

const keyUnchecked =
  'This request could not be recorded, and ran nothing. An earlier one with its Idempotency-Key may have: try again with the same key.';

const answer = ({ id, tool, version }: CallEntry, outcome: Outcome): Answer => ({
  invocation: { id, tool, version: version ?? null, ...outcome },
});

const unrecorded = ({ entry, arrivedAt }: Decision, outcome: Outcome): Answer =>
  answer(entry, { ...outcome, durationMs: Math.round(performance.now() - arrivedAt) });

/** The one path of a tool call, whatever protocol brought it: decide, reserve and record, run, answer. */
export class Pipeline {
  private readonly inProgress = new Slots();

  constructor(
    readonly journal: Journal,
    readonly snapshots: SnapshotSync,
    readonly outbound: Outbound,
    readonly inFlight: InFlight,
    readonly tracer: Tracer,
    readonly executor: Executor,
    private readonly runSteps: RunSteps,
  ) {}

  /** `decision` is one that `decide` has just made for this request. */
  async invoke(context: CallContext, request: CallRequest, decision?: Decision): Promise<Invocation> {
    // One request can bring many calls.
    const free = this.inProgress.take({ name: context.caller.name, maxConcurrent: limits.principalCallsMax });
    try {
      if (free) return (await this.submit(context, request, decision)).invocation;
    } finally {
      free?.();
    }
    this.journal.platform.events.note('overloaded');
    return {
      id: newId(),
      tool: request.tool,
      version: null,
      status: 'refused',
      error: tooMany,
      durationMs: 0,
    };
  }

  /** The same, for a workflow's step. A step is never shed, which would leave its workflow half done. */
  submit(context: CallContext, request: CallRequest, decided?: Decision): Promise<Answer> {
    const run = (trace: Trace): Promise<Answer> => {
      const decision = decided ?? this.decide(context, request);
      const digests = digestsOf(this.journal.platform.keyring, request, decision);
      return this.carryOut({
        context: trace === context ? context : extend(context, trace),
        request,
        decision,
        digests,
      });
    };
    return this.inFlight.track(
      this.tracer.span('SERVER', context, run, ({ invocation }) => callSpan(invocation)),
    );
  }

  /** Decides a call, without recording or running it. */
  decide(context: CallContext, request: CallRequest): Decision {
    const { platform } = this.journal;
    const decision = decide(this.snapshots.current, this.outbound, platform.keyring, context, request);
    logCause(platform, decision.admission, request.tool);
    return decision;
  }

  run(job: Job): Promise<Closed> {
    return runCall(this.journal, this.executor, (steps) => this.runSteps(this, steps), job);
  }

  private async carryOut(asked: Asked): Promise<Answer> {
    const { context, request, decision, digests } = asked;
    const { admission } = decision;
    if (!this.snapshots.fresh) return this.notAccepted(asked, auditUnavailable.error);
    const shed = request.parent ? undefined : this.journal.commits.shed();
    if (shed) return unrecorded(decision, { status: 'refused', error: shed });
    if (!admission.admitted) return this.refuse(asked, admission.failure, digests?.keys);

    const kept = contextToKeep(asked, admission);
    const reservation = reservationFor(admission, digests, request.parent);
    const accepted = await acceptCall(this.journal, decision, admission, reservation, kept);
    if (!accepted.ok) return this.notAccepted(asked, accepted.error);
    const { call, claim } = accepted.value;
    if (!claim) return this.awaitOrCancel(asked, call);

    const { masker, entry } = decision;
    const { signal, onProgress } = request;
    const job = {
      claim,
      admitted: admission,
      masker,
      payload: entry.payload,
      kept,
      trace: context,
      signal,
      onProgress,
    };
    const { connections } = this.journal.commits;
    const closed = await this.run(job);
    if (connections !== this.journal.commits.connections || !closed.committed)
      void recordAgainIfLost(this.journal, decision, closed);
    // A workflow that met a step which must wait goes on as a queued call.
    if (closed.committed && isOpen(closed.call.status)) return this.awaitOrCancel(asked, closed.call);
    return this.answerFrom(closed.call, closed.committed);
  }

  private async refuse(asked: Asked, error: Failure, keys?: readonly string[]): Promise<Answer> {
    const { entry, hint } = asked.decision;
    const recorded = await recordRefusal(this.journal, asked.decision, error, keys);
    if (!recorded.ok) return this.notAccepted(asked, recorded.error);
    const told = hint && { error: { ...error, message: `${error.message}\n${hint}` } };
    return answer(entry, { ...recorded.value, ...told });
  }

  private async notAccepted(asked: Asked, why: NotAccepted): Promise<Answer> {
    const { decision, digests } = asked;
    if (why === 'key_taken') return this.repeat(asked);
    if (why === 'parent_lost')
      return unrecorded(decision, { status: 'refused', error: auditUnavailable.error });
    // A worker would run it, so "refused" could be untrue.
    if (why === 'uncertain') return unrecorded(decision, { status: 'unknown', error: maybeAccepted });
    if (why.code !== 'audit_unavailable') return this.refuse(asked, why);
    this.journal.platform.events.note(why.code);
    return unrecorded(decision, {
      status: 'refused',
      error: digests ? { ...why, message: keyUnchecked } : why,
    });
  }

  /** Answers with the earlier call that has this key, even where the tool has changed since. */
  private async repeat(asked: Asked): Promise<Answer> {
    const { decision, digests } = asked;
    const { admission, entry } = decision;
    const first = await this.journal.calls.byKeys(digests?.keys ?? []).catch(() => null);
    if (first === null || !digests) return this.notAccepted(asked, auditUnavailable.error);
    // It has ended meanwhile, and freed its key.
    if (!first) return this.carryOut(asked);
    if (!isRepeatOf(first, digests))
      return this.refuse(asked, admission.admitted ? keyConflict : admission.failure);
    if (!admission.admitted && (admission.failure.code === 'denied' || admission.reason === 'not_granted')) {
      const message = `You may no longer make this call. Its Idempotency-Key was used by the invocation ${first.id}, which you can still read.`;
      return this.refuse(asked, { ...admission.failure, message });
    }
    await this.journal.noteRepeat(first, { keyId: entry.keyId, traceId: entry.traceId });
    return this.awaitEnd(asked, first);
  }

  private awaitOrCancel(asked: Asked, call: OpenCall): Promise<Answer> {
    const cancel = (): void =>
      void this.inFlight
        .track(this.journal.move(call, { kind: 'cancel', detail: { keyId: asked.context.caller.keyId } }))
        .catch((error: unknown) => this.journal.platform.events.note('database_unavailable', { err: error }));
    const forget = whenAborted(asked.request.signal, cancel);
    return this.awaitEnd(asked, call).finally(forget);
  }

  private async awaitEnd({ context: { waitMs } }: Asked, known: OpenCall): Promise<Answer> {
    const inlineMs = known.inline ? limits.inlineTimeoutMsMax + 2 * limits.leaseMs : 0;
    // An inline workflow can go on in the queue, and is then waited for as any queued call is.
    const call = await this.journal.watcher.waitFor(known, inlineMs, ({ inline }) => !inline);
    const ms = waitsForPerson(call) ? waitMs.approval : waitMs.queued;
    return this.answerFrom(await this.journal.watcher.waitFor(call, call.inline ? 0 : ms), true);
  }

  private answerFrom(call: OpenCall, isCommitted: boolean): Answer {
    return {
      invocation: invocationOf(this.journal.platform.keyring, call),
      committed: isCommitted ? call : undefined,
    };
  }
}

const contextToKeep = (
  { context: { protocol, traceId, traceparent, runId }, request: { hidden, trial } }: Asked,
  { caller, plan }: Admitted,
): Job['kept'] => ({
  sso: caller.sso,
  hidden,
  trial,
  plan: plan.steps && plan,
  origin: { protocol, traceId, traceparent, runId },
});
