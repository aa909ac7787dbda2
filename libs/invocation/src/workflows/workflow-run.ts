import { Masker } from '#arguments';
import {
  isOpen,
  type Invocation,
  type Outcome,
  type StepReport,
  type Workflow,
  type WorkflowStep,
} from '#contracts';
import { errorCodes, fail, limits, whenAborted, writeJson, type Failure } from '#kernel';
import { secretsOf, type Caller, type Follower, type Secrets } from '#snapshot';
import type { Admitted } from '../admission/admit.js';
import type { CallContext, CallRequest } from '../call.js';
import type { Execution, Job } from '../execution/executor.js';
import { trimResult } from '../execution/trim-result.js';
import { invocationOf, waitsForPerson, type KeptContext, type OpenCall } from '../open-calls/open-call.js';
import { pastDeadline } from '../open-calls/settle-overdue.js';
import type { Store } from '../open-calls/store.js';
import { reportOf } from './conclude.js';
import { loadStepCalls, type StepCall } from './step-calls.js';
import { prerequisitesOf, StepValues } from './step-values.js';

export interface WorkflowParts {
  readonly store: Store;
  readonly follower: Follower;
  invoke(context: CallContext, request: CallRequest): Promise<Invocation>;
}

interface Claimed {
  readonly call: OpenCall;
  readonly admitted: Admitted;
  readonly kept: KeptContext;
  readonly masker: Masker;
}

/** What the executor runs in place of an upstream, where the call is of a workflow. */
export function workflowJob(parts: WorkflowParts, claimed: Claimed): Job['workflow'] {
  const { workflow } = claimed.admitted.version.definition;
  return (
    workflow && {
      leftMs: claimed.call.leftMs ?? 0,
      run: (signal) => new WorkflowRun(parts, claimed, workflow).run(signal),
    }
  );
}

const keyGone = fail('denied', 'The key that made the call was revoked or expired.').error;

/** Takes a workflow as far as it can go now. It keeps nothing of its own: a later run starts from the calls that the steps made. */
class WorkflowRun {
  private readonly reports = new Map<string, StepReport>();
  private readonly open: OpenCall[] = [];
  private readonly notices: string[] = [];
  private readonly values: StepValues;
  private readonly secrets: Secrets;
  private readonly halt = new AbortController();
  private degraded = false;
  private failure?: Outcome;
  /** Postgres failed it, or it no longer holds the call. */
  private lost = false;

  constructor(
    private readonly parts: WorkflowParts,
    private readonly claimed: Claimed,
    private readonly workflow: Workflow,
  ) {
    this.values = new StepValues(claimed.admitted.args.value);
    this.secrets = secretsOf(parts.follower.current.tools, claimed.admitted.version, claimed.kept.hidden);
  }

  async run(signal: AbortSignal): Promise<Execution> {
    const startedAt = new Date();
    // Steps outlive a run that is only handed back.
    whenAborted(signal, () => signal.reason === 'dropped' || this.halt.abort());
    await this.advance(signal).catch((error: unknown) => this.lose(error));
    // The time of a workflow that went on in several runs is not known.
    const attempts =
      this.claimed.call.runs === 1
        ? [{ startedAt, durationMs: Date.now() - startedAt.getTime() }]
        : undefined;
    return {
      ...this.standing(signal),
      attempts,
      steps: this.workflow.steps.flatMap(({ id }) => this.reports.get(id) ?? []),
    };
  }

  private async advance(signal: AbortSignal): Promise<void> {
    const { call, admitted } = this.claimed;
    const { pool, platform } = this.parts.store;
    const { steps } = this.workflow;
    const made = call.runs > 1 ? await loadStepCalls(pool, platform.keyring, call.id) : undefined;
    for (const step of steps) {
      const earlier = made?.get(step.id);
      if (earlier) this.take(step, earlier);
    }
    const prerequisites = prerequisitesOf(steps, admitted.plan.steps?.map(({ effect }) => effect) ?? []);
    const running = new Map<string, Promise<unknown>>();
    do {
      if (running.size > 0) await Promise.race(running.values());
      for (const [index, step] of steps.entries()) {
        if (signal.aborted || this.failure || this.lost) break;
        if (
          this.reports.has(step.id) ||
          running.has(step.id) ||
          !prerequisites[index]?.every((id) => this.hasEnded(id))
        )
          continue;
        const started = this.start(step, index)?.catch((error: unknown) => this.lose(error));
        if (started)
          running.set(
            step.id,
            started.finally(() => running.delete(step.id)),
          );
      }
    } while (running.size > 0);
  }

  /** Undefined where the step ends without a call. */
  private start(step: WorkflowStep, index: number): Promise<void> | undefined {
    const { id, tool } = step;
    // Each step is made by the caller as it stands now.
    const caller = this.parts.follower.current.reauthenticate(this.claimed.admitted.caller);
    if (!caller.ok) return void (this.failure = { status: 'refused', error: keyGone });
    const args = this.values.argumentsOf(step, caller.value);
    if (args?.ok) return this.call(step, index, caller.value, writeJson(args.value));
    this.reports.set(id, { id, tool, status: args ? 'failed' : 'skipped', error: args?.error });
    if (args) this.fail(step, 'could not be made', args.error);
    return undefined;
  }

  private async call(step: WorkflowStep, index: number, caller: Caller, args: string): Promise<void> {
    const { call, admitted, kept } = this.claimed;
    const { store } = this.parts;
    const { protocol = 'rest', traceId = '', runId } = kept.origin ?? {};
    const invocation = await this.parts.invoke(
      {
        caller,
        endUser: call.endUser ?? undefined,
        protocol,
        traceId,
        runId,
        waitMs: { queued: 0, approval: 0 },
      },
      {
        tool: step.tool,
        arguments: args,
        plan: admitted.plan.steps?.[index],
        hidden: this.secrets.steps.get(step.id)?.arguments,
        parent: { id: call.id, runs: call.runs, step: step.id },
        signal: this.halt.signal,
      },
    );
    // Only what is committed counts, since that is what a later run would find.
    const state = await store.read(invocation.id);
    if (invocation.error?.code === 'audit_unavailable' || (!state && invocation.status !== 'refused'))
      this.lost = true;
    else
      this.take(step, {
        state,
        invocation: state ? invocationOf(store.platform.keyring, state) : invocation,
      });
  }

  private take(step: WorkflowStep, { invocation, state }: Omit<StepCall, 'effect'>): void {
    const { status, error, result = null, degraded, notice } = invocation;
    this.reports.set(step.id, reportOf(step.id, invocation));
    if (state && isOpen(status)) this.open.push(state);
    else if (status === 'succeeded') {
      this.values.add(step.id, invocation);
      this.degraded ||= degraded === true;
      if (notice) this.notices.push(`Step ${step.id}: ${notice}`);
      // So that the record also hides a secret of this result where a later one echoes it.
      const masker = new Masker().withResultPaths(this.secrets.steps.get(step.id)?.result ?? []);
      masker.maskResult(result);
      this.claimed.masker.learnFrom(masker);
    } else if (!this.halt.signal.aborted) {
      if (step.optional && status === 'unknown')
        this.notices.push(`The step ${step.id} may or may not have taken effect. Do not repeat it.`);
      // The step's own message is in the report. It may quote secrets, and its advice is not for the whole.
      this.fail(
        step,
        status === 'refused' ? 'was refused' : 'did not succeed',
        error && { code: error.code, message: errorCodes[error.code].meaning },
      );
    }
  }

  private fail({ id, tool, optional }: WorkflowStep, how: string, error: Failure | undefined): void {
    if (optional) return;
    this.failure ??= error
      ? {
          status: 'failed',
          error: { code: error.code, message: `The step ${id} (${tool}) ${how}. ${error.message}` },
        }
      : { status: 'cancelled' };
  }

  private lose(error: unknown): void {
    this.parts.store.platform.tally.note('workflow_interrupted', { err: error });
    this.lost = true;
  }

  private hasEnded(id: string): boolean {
    const status = this.reports.get(id)?.status;
    return status === 'skipped' || (status !== undefined && !isOpen(status));
  }

  private standing(signal: AbortSignal): Execution {
    if (this.failure) return { outcome: this.failure };
    const isDone = ({ id, optional }: WorkflowStep): boolean =>
      /^(succeeded|skipped)$/.test(this.reports.get(id)?.status ?? '') ||
      (optional === true && this.hasEnded(id) && signal.reason !== 'cancelled');
    if (this.workflow.steps.every(isDone)) return { outcome: this.success() };
    if (signal.reason === 'cancelled') return { outcome: { status: 'cancelled' } };
    if (signal.reason === 'timeout') return { outcome: { status: 'failed', error: pastDeadline } };
    if (signal.aborted || this.lost)
      return {
        stopped: 'dropped',
        outcome: {
          status: 'failed',
          error: fail('interrupted', 'The workflow was interrupted too often.').error,
        },
      };
    const { timeoutMs } = this.claimed.admitted.version.definition;
    const extraMs =
      timeoutMs === limits.inlineTimeoutMsDefault ? limits.queuedTimeoutMsDefault - timeoutMs : 0;
    return {
      outcome: { status: 'queued' },
      waiting: { steps: this.open.map(({ id }) => id), forPerson: this.open.some(waitsForPerson), extraMs },
    };
  }

  private success(): Outcome {
    const { call, admitted } = this.claimed;
    const { value, cut } = this.values.output(this.workflow);
    const { result, truncated } = trimResult(
      call.id,
      { kind: 'value', value },
      admitted.version.definition.result,
    );
    return {
      status: 'succeeded',
      result,
      truncated: truncated ?? (cut || undefined),
      degraded: this.degraded || undefined,
      notice: this.notices.join(' ') || undefined,
    };
  }
}
