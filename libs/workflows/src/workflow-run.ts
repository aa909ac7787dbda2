import { Masker } from '#arguments';
import { auditUnavailable } from '#audit';
import {
  invocationOf,
  pastDeadline,
  secretPlaces,
  trimResult,
  waitsForPerson,
  type Execution,
  type Job,
  type OpenCall,
  type Pipeline,
  type Plan,
  type RunSteps,
} from '#calls';
import { isOpen, type Outcome, type StepReport, type Workflow, type WorkflowStep } from '#contracts';
import {
  errorCodes,
  fail,
  limits,
  objectIn,
  pause,
  Stopper,
  whenAborted,
  writeJson,
  type Failure,
  type Signal,
} from '#kernel';
import { isDatabaseAway } from '#platform';
import type { Caller } from '#snapshot';
import { loadStepCalls, reportOf, type StepCall } from './step-calls.js';
import { prerequisitesOf, StepValues, type Filled } from './step-values.js';

export const runSteps: RunSteps = async (pipeline, job) =>
  new WorkflowRun(pipeline, job).run(job.claim.control);

const keyGone = fail('denied', 'The key that made the call was revoked or expired.').error;

/** Takes a workflow as far as it can go now. It keeps nothing of its own: a later claim starts from the calls that the steps made. */
class WorkflowRun {
  private readonly reports = new Map<string, StepReport>();
  private readonly open: OpenCall[] = [];
  private readonly notices: string[] = [];
  private readonly values: StepValues;
  private readonly halt = new Stopper();
  private degraded = false;
  /** The deadline or a cancellation stopped a step. */
  private cutShort = false;
  private failure?: Outcome;
  /** `away`: Postgres could not be reached. `failed`: any other fault, or it no longer holds the call. */
  private lost?: 'away' | 'failed';
  /** Its caller knows that it was accepted, or a step has been made. */
  private isConfirmed: boolean;

  private readonly call: OpenCall;
  private readonly workflow: Workflow;
  private readonly start = performance.now();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly job: Job,
  ) {
    this.call = job.claim.call;
    const { approved, suspensions } = this.call;
    this.isConfirmed =
      approved || suspensions !== 0 || job.admitted.version.definition.execution !== 'inline';
    this.workflow = job.admitted.version.definition.workflow ?? { steps: [] };
    this.values = new StepValues(job.admitted.args.value, job.payload.arguments ?? null);
  }

  async run(signal: Signal): Promise<Execution> {
    const startedAt = new Date();
    // Steps outlive a claim that is only handed back.
    whenAborted(signal, () => signal.reason === 'dropped' || this.halt.abort());
    await this.advance(signal).catch((error: unknown) => this.lose(error));
    // A refused connection fails at once, and so would the next claim.
    if (this.lost === 'away') await pause(limits.commitRetryMs, signal);
    const { outcome, ...standing } = this.standing(signal);
    const steps = this.workflow.steps
      .flatMap(({ id }) => this.reports.get(id) ?? [])
      .map((report) =>
        outcome.status === 'succeeded' ? { ...report, result: undefined, headers: undefined } : report,
      );
    // The time of a workflow that went on under several claims is not known.
    const attempts =
      this.call.claimCount === 1
        ? [{ startedAt, durationMs: Math.round(performance.now() - this.start) }]
        : undefined;
    return { ...standing, outcome: { ...outcome, steps }, attempts };
  }

  private async advance(signal: Signal): Promise<void> {
    const { call } = this;
    const { admitted, kept } = this.job;
    const { steps } = this.workflow;
    const made = call.claimCount > 1 ? await loadStepCalls(this.pipeline.journal, call.id) : undefined;
    // The commit that accepted it may have gone unanswered, and its caller been told that nothing ran.
    if (made?.size === 0 && !this.isConfirmed)
      this.failure = { status: 'refused', error: auditUnavailable.error };
    const orderOf = (plan?: Plan): string[][] =>
      prerequisitesOf(steps, plan?.steps?.map(({ effect }) => effect) ?? []);
    // Earlier claims went by the plan as it was then, in which more steps may have been reads.
    const [earlierOrder, prerequisites] = [orderOf(kept.plan), orderOf(admitted.plan)];
    for (const { id, tool } of steps) {
      // Its condition may hold by now, but its place in the order has passed.
      const passed = steps.some((later, index) => made?.has(later.id) && earlierOrder[index]?.includes(id));
      if (passed) this.reports.set(id, { id, tool, status: 'skipped' });
    }
    for (const step of steps) {
      const earlier = made?.get(step.id);
      if (earlier) this.take(step, earlier);
    }

    const running = new Map<string, Promise<unknown>>();
    const hasRoom = (tool: string): boolean =>
      steps.filter((other) => other.tool === tool && running.has(other.id)).length <
      (this.pipeline.snapshots.current.tools.get(tool)?.maxConcurrent ?? Infinity);
    do {
      if (running.size > 0) await Promise.race(running.values());
      for (const [index, step] of steps.entries()) {
        // A worker that is stopping leaves the rest to another, rather than be cut off in a write.
        if (signal.aborted || this.failure || this.lost || (this.pipeline.inFlight.draining && !call.inline))
          break;
        const isDue =
          !this.reports.has(step.id) &&
          !running.has(step.id) &&
          prerequisites[index]?.every((id) => this.hasEnded(id));
        if (!isDue || !hasRoom(step.tool)) continue;
        const started = this.startStep(step, index)?.catch((error: unknown) => this.lose(error));
        if (started)
          running.set(
            step.id,
            started.finally(() => running.delete(step.id)),
          );
      }
    } while (running.size > 0);
  }

  /** Undefined where the step ends without a call. */
  private startStep(step: WorkflowStep, index: number): Promise<void> | undefined {
    const { id, tool } = step;
    // Each step is made by the caller as it stands now.
    const caller = this.pipeline.snapshots.current.reauthenticate(this.job.admitted.caller);
    if (!caller.ok) return void (this.failure = { status: 'refused', error: keyGone });
    const args = this.values.argumentsOf(step, caller.value);
    if (args?.ok) return this.callStep(step, index, caller.value, args.value);
    this.reports.set(id, { id, tool, status: args ? 'failed' : 'skipped', error: args?.error });
    if (args && !step.optional) this.fail(step, 'could not be made', args.error);
    return undefined;
  }

  private async callStep(step: WorkflowStep, index: number, caller: Caller, args: Filled): Promise<void> {
    const { call } = this;
    const { admitted, kept } = this.job;
    const { journal } = this.pipeline;
    const { invocation, committed } = await this.pipeline.submit(
      {
        caller,
        endUser: call.endUser ?? undefined,
        ...kept.origin,
        waitMs: { queued: 0, approval: 0 },
      },
      {
        tool: step.tool,
        arguments: writeJson(args.value),
        plan: admitted.plan.steps?.[index],
        hidden: args.secrets,
        parent: { id: call.id, tool: call.tool, claimCount: call.claimCount, step: step.id },
        signal: this.halt,
      },
    );
    // Only what is committed counts, since that is what a later claim would find.
    const state = committed ?? (await journal.calls.byId(invocation.id));
    if (invocation.error?.code === 'audit_unavailable' || (!state && invocation.status !== 'refused'))
      this.lost = this.pipeline.snapshots.fresh ? 'failed' : (this.lost ?? 'away');
    else
      this.take(step, {
        state,
        effect: state?.effect ?? null,
        invocation: state && !committed ? invocationOf(journal.platform.keyring, state) : invocation,
      });
  }

  private take(step: WorkflowStep, made: StepCall): void {
    const { invocation, state } = made;
    const { status, error, result = null, degraded, notice } = invocation;
    const report = reportOf(step.id, made);
    this.isConfirmed = true;
    this.reports.set(step.id, report);
    if (state && isOpen(status)) this.open.push(state);
    else if (status === 'succeeded') {
      const masker = new Masker().withResultPaths(invocation[secretPlaces] ?? []);
      this.values.add(step.id, invocation, masker.maskResult(result));
      // So that the record also hides a secret of this result where a later one echoes it.
      this.job.masker.learnFrom(masker);
      this.degraded ||= degraded === true;
      if (notice) this.notices.push(`Step ${step.id}: ${notice}`);
    } else if (this.halt.aborted) this.cutShort = true;
    // Even an optional step stops the rest where it may have changed something: a later one could do that again.
    else if (!step.optional || report.tookEffect) {
      // The step's own message is in the report. It may quote secrets, and its advice is not for the whole.
      const { retryAfterSeconds } = objectIn(error?.details);
      const told = error && {
        code: error.code,
        message: errorCodes[error.code].meaning,
        details: retryAfterSeconds && { retryAfterSeconds },
      };
      this.fail(step, status === 'refused' ? 'was refused' : 'did not succeed', told);
    }
  }

  private fail({ id, tool }: WorkflowStep, how: string, error: Failure | undefined): void {
    this.failure ??= error
      ? {
          status: 'failed',
          error: { ...error, message: `The step ${id} (${tool}) ${how}. ${error.message}` },
        }
      : { status: 'cancelled' };
  }

  private lose(error: unknown): void {
    this.pipeline.journal.platform.events.note('workflow_interrupted', { err: error });
    this.lost = isDatabaseAway(error) ? (this.lost ?? 'away') : 'failed';
  }

  private hasEnded(id: string): boolean {
    const status = this.reports.get(id)?.status;
    return status === 'skipped' || (status !== undefined && !isOpen(status));
  }

  private standing(signal: Signal): Execution {
    if (this.failure) return { outcome: this.failure };
    if (!this.cutShort && this.workflow.steps.every(({ id }) => this.hasEnded(id)))
      return { outcome: this.success() };
    if (signal.reason === 'cancelled') return { outcome: { status: 'cancelled' } };
    if (signal.reason === 'timeout') return { outcome: { status: 'failed', error: pastDeadline } };
    // Waiting for Postgres uses up no claim, and the deadline ends it. But a later claim takes any wait for a confirmation.
    if (signal.aborted || this.lost === 'failed' || (this.lost && !this.isConfirmed))
      return {
        stopped: 'dropped',
        outcome: {
          status: 'failed',
          error: fail('interrupted', 'The workflow was interrupted too often.').error,
        },
      };
    const { timeoutMs, waitingTimeoutMs = timeoutMs } = this.job.admitted.version.definition;
    const gainedMs = this.call.suspensions === 0 ? waitingTimeoutMs - timeoutMs : 0;
    const leftMs = (this.call.leftMs ?? 0) - (performance.now() - this.start) + gainedMs;
    // Without steps to wait for, the next worker takes it.
    const open = this.lost ? [] : this.open;
    return {
      outcome: { status: 'queued' },
      waiting: { steps: open.map(({ id }) => id), forPerson: open.some(waitsForPerson), leftMs },
    };
  }

  private success(): Outcome {
    const { admitted } = this.job;
    const { value, secrets, cut } = this.values.output(this.workflow);
    this.job.masker.withResultPaths(secrets);
    const { result, truncated } = trimResult(
      this.call.id,
      { kind: 'value', value },
      admitted.version.definition.result,
    );
    return {
      status: 'succeeded',
      result,
      headers: this.values.headersOf(this.workflow),
      truncated: truncated ?? (cut || undefined),
      degraded: this.degraded || undefined,
      notice: this.notices.join(' ') || undefined,
    };
  }
}
