import { auditUnavailable, type CallEntry, type Recorder } from '#audit';
import type { Outbound } from '#connectors';
import { isOpen, type Invocation, type Outcome } from '#contracts';
import { extend, fail, limits, newId, ok, overloaded, whenAborted, type Failure } from '#kernel';
import type { Trace, Tracer } from '#platform';
import type { Follower } from '#snapshot';
import { logCause, type Admitted, type Refused } from './admission/admit.js';
import { decide, type Decided } from './admission/decide.js';
import type { RateLimits } from './admission/rate-limits.js';
import type { CallContext, CallRequest } from './call.js';
import type { Executor } from './execution/executor.js';
import { Slots } from './execution/slots.js';
import type { InFlight } from './in-flight.js';
import { Lanes } from './lanes.js';
import { outcomeEntry } from './mask-call.js';
import { acceptCall, contextToKeep, needsWorkingState, runsInline } from './open-calls/accept.js';
import { countRepeat, findByKey, isRepeatOf } from './open-calls/idempotency.js';
import { invocationOf, timed, waitsForPerson, type OpenCall } from './open-calls/open-call.js';
import type { OwnCalls } from './open-calls/own-calls.js';
import type { Runner } from './open-calls/runner.js';
import { CommitUncertain, type Store } from './open-calls/store.js';
import type { Watcher } from './open-calls/watcher.js';
import { callSpan } from './spans.js';
import { workflowJob } from './workflows/workflow-run.js';

interface Parts {
  readonly follower: Follower;
  readonly outbound: Outbound;
  readonly rateLimits: RateLimits;
  readonly recorder: Recorder;
  readonly executor: Executor;
  readonly store: Store;
  readonly runner: Runner;
  readonly watcher: Watcher;
  readonly ownCalls: OwnCalls;
  readonly inFlight: InFlight;
  readonly tracer: Tracer;
}

const maybeAccepted = fail(
  'interrupted',
  'The call may or may not have been accepted. Do not repeat it: read this invocation by its id later, and call again only if there is none.',
);

const tooMany = overloaded(
  'You have as many calls in progress as you may, so this request ran nothing. Try again shortly.',
);

const keyUnchecked =
  'This request could not be recorded, and ran nothing. An earlier one with its Idempotency-Key may have: try again with the same key.';

const answer = (
  { id, tool, version }: Pick<CallEntry, 'id' | 'tool' | 'version'>,
  outcome: Outcome,
): Invocation => ({
  id,
  tool,
  version: version ?? null,
  ...timed(id, outcome),
});

/** The one path of a tool call, whatever protocol brought it. A call that waits goes on in queue/worker.ts. */
export class Pipeline {
  private readonly shares = new Slots();
  private readonly lanes = new Lanes(limits.transactionsPerPrincipalMax);

  constructor(private readonly parts: Parts) {}

  get outbound(): Outbound {
    return this.parts.outbound;
  }

  readonly invoke = (context: CallContext, request: CallRequest): Promise<Invocation> => {
    const { inFlight, tracer, store } = this.parts;
    // One request can bring many calls. A step is never shed, which would leave its workflow half done.
    const free = this.shares.take(
      request.parent ? undefined : { name: context.caller.name, maxConcurrent: limits.principalCallsMax },
    );
    if (!free) {
      store.platform.tally.note('overloaded');
      return Promise.resolve(
        answer({ id: newId(), tool: request.tool }, { status: 'refused', error: tooMany }),
      );
    }
    const run = (trace: Trace): Promise<Invocation> =>
      this.run(trace === context ? context : extend(context, trace), request);
    return inFlight.track(tracer.span('SERVER', context, run, callSpan).finally(free));
  };

  /** How a call would be decided now, without recording or running it. */
  decide(context: CallContext, request: CallRequest): Decided {
    const { follower, outbound, store } = this.parts;
    const call = decide(follower.current, outbound, store.platform.keyring, context, request);
    logCause(store.platform, call.admission, request.tool);
    return call;
  }

  private async run(context: CallContext, request: CallRequest): Promise<Invocation> {
    const { follower, rateLimits, recorder, executor } = this.parts;
    const call = this.decide(context, request);
    const { admission, entry, masker } = call;
    if (!follower.fresh) return this.refuse(call, auditUnavailable.error);
    if (!admission.admitted) return this.refuseUnlessRepeat(call, admission);
    if (needsWorkingState(admission, call)) return this.runOpen(call, admission);

    const counted = await rateLimits.take(admission);
    if (!counted.ok) return this.refuse(call, counted.error);

    const deadlineAt = new Date(Date.now() + admission.version.definition.timeoutMs);
    const receipt = await recorder.record(extend(entry, { deadlineAt }));
    if (!receipt.ok) return answer(entry, { status: 'refused', error: receipt.error });

    const execution = await executor.execute({
      receipt: receipt.value,
      admitted: admission,
      endUser: entry.endUser,
      trace: context,
      signal: request.signal,
      onProgress: request.onProgress,
    });
    const outcome = timed(entry.id, execution.outcome);
    await recorder.finish(receipt.value, outcomeEntry({ ...execution, outcome }, masker));
    return answer(entry, outcome);
  }

  /** The same steps for a call that may wait or be asked for again, whose record commits with its working state. */
  private async runOpen(call: Decided, admitted: Admitted): Promise<Invocation> {
    const { store, rateLimits, runner } = this.parts;
    const {
      entry,
      masker,
      request: { signal, onProgress },
    } = call;
    const accepted = await this.lanes
      .run(entry.principal, () => acceptCall(store, rateLimits, call, admitted))
      .catch((error: unknown) => this.notAccepted(call, admitted, error));
    if ('status' in accepted) return accepted;
    if (!accepted.ok) return this.refuse(call, accepted.error);

    const { call: open, receipt } = accepted.value;
    if (!receipt) return this.repeat(call, open);
    if (!open.inline) return this.awaitOrCancel(call, open);
    const workflow = workflowJob(
      { ...this.parts, invoke: this.invoke },
      { call: open, admitted, masker, payload: entry.payload, kept: contextToKeep(call, admitted) },
    );
    const invocation = await runner.run(
      open,
      { receipt, admitted, endUser: entry.endUser, trace: call.context, signal, onProgress, workflow },
      masker,
    );
    // A workflow that met a step which must wait goes on as a queued call.
    const waiting = isOpen(invocation.status) ? await store.read(open.id).catch(() => undefined) : undefined;
    return waiting && !waiting.inline ? this.awaitOrCancel(call, waiting) : invocation;
  }

  /** The tool may have changed since an earlier call with this key. "Nothing ran" would then invite a second write. */
  private async refuseUnlessRepeat(call: Decided, { failure, reason }: Refused): Promise<Invocation> {
    const { entry, sameness } = call;
    if (!sameness) return this.refuse(call, failure);
    const found = await this.lanes.run(entry.principal, () =>
      findByKey(this.parts.store, sameness).then(ok, () => auditUnavailable),
    );
    if (!found.ok) return this.refuse(call, found.error);
    const first = found.value;
    if (!first || !isRepeatOf(first, sameness)) return this.refuse(call, failure);
    if (failure.code !== 'denied' && reason !== 'not_granted') return this.repeat(call, first);
    const message = `You may no longer make this call. Its Idempotency-Key was used by the invocation ${first.id}, which you can still read.`;
    return this.refuse(call, { ...failure, message });
  }

  private async repeat(call: Decided, first: OpenCall): Promise<Invocation> {
    const { store, recorder } = this.parts;
    const { principal, keyId, traceId } = call.entry;
    const counted = await this.lanes.run(principal, () =>
      countRepeat(store, first).then(ok, () => auditUnavailable),
    );
    if (counted.ok && counted.value) await recorder.note(first.id, 'repeated', { keyId, traceId });
    return this.awaitEnd(call, first);
  }

  private async awaitOrCancel(call: Decided, open: OpenCall): Promise<Invocation> {
    const { ownCalls, inFlight, store } = this.parts;
    const cancel = (): void =>
      void inFlight
        .track(ownCalls.cancel(call.context, open.id))
        .catch((error: unknown) => store.platform.tally.note('database_unavailable', { err: error }));
    const forget = whenAborted(call.request.signal, cancel);
    return this.awaitEnd(call, open).finally(forget);
  }

  private async awaitEnd({ context: { waitMs } }: Decided, open: OpenCall): Promise<Invocation> {
    const { store, watcher } = this.parts;
    const asked = waitsForPerson(open) ? waitMs.approval : waitMs.queued;
    const ended = await watcher.waitFor(
      open,
      open.inline ? limits.inlineTimeoutMsMax + 2 * limits.leaseMs : asked,
    );
    return invocationOf(store.platform.keyring, ended);
  }

  private async refuse({ entry, masker, sameness }: Decided, error: Failure): Promise<Invocation> {
    const { recorder, store } = this.parts;
    const outcome = timed(entry.id, { status: 'refused', error });
    if (error.code === 'audit_unavailable') {
      store.platform.tally.note(error.code);
      return answer(entry, sameness ? { ...outcome, error: { ...error, message: keyUnchecked } } : outcome);
    }
    const recorded = await recorder.record(entry, outcomeEntry({ outcome }, masker));
    return answer(entry, recorded.ok ? outcome : { status: 'refused', error: recorded.error });
  }

  private async notAccepted(call: Decided, admitted: Admitted, error: unknown): Promise<Invocation> {
    const { store, runner, inFlight } = this.parts;
    store.platform.tally.note('audit_write_failed', { err: error });
    if (error instanceof CommitUncertain) {
      // A worker would run it, so "refused" could be a lie.
      if (!runsInline(admitted)) return answer(call.entry, { status: 'unknown', error: maybeAccepted.error });
      void inFlight.track(
        runner.finish(
          { id: call.entry.id, runs: 1 },
          { outcome: { status: 'refused', error: auditUnavailable.error } },
        ),
      );
    }
    return this.refuse(call, auditUnavailable.error);
  }
}
