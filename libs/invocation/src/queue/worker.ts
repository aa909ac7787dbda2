import type { Credential } from '#access';
import type { Outbound } from '#connectors';
import { fail, limits } from '#kernel';
import type { Trace, Tracer } from '#platform';
import type { Snapshot } from '#snapshot';
import { admit, logCause, type Admission, type Admitted } from '../admission/admit.js';
import { refuseCredential } from '../admission/refuse-credential.js';
import type { CallRequest } from '../call.js';
import type { Job } from '../execution/executor.js';
import { doNotRepeat } from '../execution/judge-exchange.js';
import type { Slots } from '../execution/slots.js';
import { maskArguments } from '../mask-call.js';
import { withPresentEffect, type OpenCall } from '../open-calls/open-call.js';
import type { Runner } from '../open-calls/runner.js';
import { settleOverdue } from '../open-calls/settle-overdue.js';
import type { Step } from '../open-calls/step.js';
import type { Sweep } from '../open-calls/sweep.js';
import { callSpan } from '../spans.js';
import { workflowJob, type WorkflowParts } from '../workflows/workflow-run.js';

interface Parts extends WorkflowParts {
  readonly outbound: Outbound;
  readonly slots: Slots;
  readonly runner: Runner;
  readonly sweep: Sweep;
  readonly tracer: Tracer;
}

const notRepeated = fail('interrupted', `The call was interrupted. ${doNotRepeat}`).error;

const thisWorker = { name: ':worker', maxConcurrent: limits.workerConcurrency };

/** The pipeline's second half, for a call that waited. A job that cannot start its call leaves it queued, and ends. */
export class Worker {
  stopping = false;

  constructor(private readonly parts: Parts) {}

  async handle(id: string): Promise<void> {
    const { store, follower, slots, runner, sweep, tracer } = this.parts;
    const queued = this.stopping ? undefined : await store.readQueued(id);
    if (!queued) return;
    // So that a change committed before now counts, without the second that it may take to arrive.
    await follower.refresh();
    if (!follower.fresh) return;
    const snapshot = follower.current;
    const {
      kept,
      call: { tool, version, keyId },
    } = queued;
    const request = {
      tool,
      version,
      arguments: queued.args,
      plan: kept.plan,
      hidden: kept.hidden,
      trial: kept.trial,
    };
    const admission = this.admitAgain(
      snapshot,
      queued.call,
      { keyId: keyId ?? undefined, sso: kept.sso },
      request,
    );
    logCause(store.platform, admission, tool);

    const taken = [thisWorker, admission.admitted ? admission.upstream : undefined].map((pool) =>
      slots.take(pool, request.tool),
    );
    if (admission.admitted && admission.send.reserve) taken.push(admission.send.reserve());
    try {
      if (taken.includes(undefined)) return;
      const { value: call, receiptFor } = await store.change((step) =>
        this.start(step, id, admission, snapshot),
      );
      if (!call) return;
      if (call.status === 'running' && admission.admitted) {
        const masked = maskArguments(snapshot, store.platform.keyring, request, admission);
        const jobIn = (trace: Trace): Job => ({
          receipt: receiptFor(call),
          admitted: admission,
          endUser: call.endUser ?? undefined,
          trace,
          holdsSlot: true,
          workflow: workflowJob(this.parts, {
            call,
            admitted: admission,
            kept: { ...kept, origin: { ...kept.origin, ...trace } },
            ...masked,
          }),
        });
        await Promise.all([
          tracer.span(
            'CONSUMER',
            kept.origin,
            (trace) => runner.run(call, jobIn(trace), masked.masker),
            callSpan,
          ),
          sweep.offerWaiting(request.tool).catch(() => undefined),
        ]);
      }
    } finally {
      for (const free of taken) free?.();
    }
    await sweep.offerWaiting(request.tool);
  }

  private admitAgain(
    snapshot: Snapshot,
    { endUser }: OpenCall,
    credential: Credential,
    request: CallRequest,
  ): Admission {
    const caller = snapshot.reauthenticate(credential);
    return caller.ok
      ? admit(snapshot, this.parts.outbound, caller.value, {
          ...request,
          endUser: endUser ?? undefined,
          accepted: true,
        })
      : refuseCredential(caller.error);
  }

  /** The call as it now stands, or undefined where it was left alone. */
  private async start(
    step: Step,
    id: string,
    admission: Admission,
    snapshot: Snapshot,
  ): Promise<OpenCall | undefined> {
    const found = await step.lock(id);
    if (found?.status !== 'queued' || this.stopping) return undefined;
    const { revision } = snapshot;
    const call = withPresentEffect(snapshot, found);
    const effect = call.effect === found.effect ? undefined : call.effect;
    if (call.overdue) return settleOverdue(step, call);
    // It went back into the queue as safe to repeat, and no longer is.
    if (effect && call.runs > 0)
      return step.end(call, { outcome: { status: 'unknown', error: notRepeated } });
    const { reason, rule } = admission;
    if (!admission.admitted) {
      step.evidence.event(call, 'refused_at_start', { revision, reason, rule });
      const gone = `Nothing ran: version ${call.version} of ${call.tool} was withdrawn while the call waited. Call again for the present one.`;
      return step.refuse(
        call,
        reason === 'no_such_version' ? { ...admission.failure, message: gone } : admission.failure,
      );
    }
    if (reason === 'needs_approval' && !call.approved) return step.park(call, admission.rule);
    if (!(await hasTurn(step, call, admission))) return undefined;
    step.evidence.event(call, 'started', { revision, rule, run: call.runs + 1, effect });
    return step.claim(call, admission.version.definition.timeoutMs);
  }
}

/** Older calls count as if they ran already, so a new call never takes their slot. */
async function hasTurn(step: Step, { id }: OpenCall, { tool }: Admitted): Promise<boolean> {
  const room = tool.maxConcurrent ?? limits.toolConcurrencyDefault;
  await step.lockTool(tool.name, 'running');
  return (
    (await step.count(tool.name, ['running'], room)) + (await step.count(tool.name, ['queued'], room, id)) <
    room
  );
}
