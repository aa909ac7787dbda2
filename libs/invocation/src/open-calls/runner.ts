import { setTimeout as sleep } from 'node:timers/promises';
import type { Masker } from '#arguments';
import type { Invocation } from '#contracts';
import { limits } from '#kernel';
import { createPool } from '#platform';
import type pg from 'pg';
import type { Execution, Executor, Job } from '../execution/executor.js';
import type { InFlight } from '../in-flight.js';
import { invocationOf, timed, type OpenCall } from './open-call.js';
import { mayRunAgain } from './settle-overdue.js';
import type { Step } from './step.js';
import type { Store } from './store.js';

type Claim = Pick<OpenCall, 'id' | 'runs'>;

/** Runs calls that this process has claimed, and keeps their leases until their outcomes are committed. */
export class Runner {
  /** The run that this process holds, by call. */
  private readonly held = new Map<string, number>();
  // Its own, since a lease that waited behind a burst of calls could run out.
  private readonly pool: pg.Pool;
  private closed = false;

  constructor(
    private readonly store: Store,
    private readonly executor: Executor,
    private readonly inFlight: InFlight,
  ) {
    this.pool = createPool(store.platform.databaseUrl, { max: 1, query_timeout: limits.commitMsMax });
  }

  async run(call: OpenCall, job: Job, masker: Masker): Promise<Invocation> {
    this.held.set(call.id, call.runs);
    const execution = await this.executor.execute(job).catch((error: unknown) => {
      this.release(call);
      throw error;
    });
    const outcome = timed(call.id, execution.outcome);
    const committed = await this.finish(call, { ...execution, outcome }, masker);
    const { keyring } = this.store.platform;
    // How a workflow stands is settled only in that commit, under the locks of its steps.
    return job.workflow
      ? invocationOf(keyring, committed ?? call)
      : { ...invocationOf(keyring, call), ...outcome };
  }

  /** Never fails: what cannot be committed now is tried again, and the caller gets its result meanwhile. */
  async finish(call: Claim, execution: Execution, masker?: Masker): Promise<OpenCall | undefined> {
    const commit = async (): Promise<{ value?: OpenCall } | undefined> => {
      try {
        const done = await this.store.change((step) => commitOutcome(step, call, execution, masker));
        this.release(call);
        return done;
      } catch (error) {
        this.store.platform.tally.note('audit_write_failed', { err: error });
        return undefined;
      }
    };
    const keepTrying = async (): Promise<void> => {
      do await sleep(limits.backlogRetryMs);
      while (!this.closed && !(await commit()));
    };
    const done = await commit();
    if (!done) void this.inFlight.track(keepTrying());
    return done?.value;
  }

  /** Also learns of cancellations whose notice was lost, and of calls that were taken away. */
  async renewLeases(): Promise<void> {
    const held = [...this.held];
    if (held.length === 0) return;
    // A row that is locked is being ended or cancelled, and waiting for it could deadlock.
    const { rows } = await this.pool.query<{ id: string; cancelling: boolean }>(
      `WITH mine AS (SELECT id, runs FROM unnest($1::uuid[], $2::int[]) AS held (id, runs)),
       renewed AS (
         UPDATE open_calls SET due_at = now() + $3 * interval '1 ms'
         WHERE id IN (SELECT id FROM open_calls JOIN mine USING (id, runs) WHERE status = 'running' FOR UPDATE OF open_calls SKIP LOCKED))
       SELECT id, cancelling FROM open_calls JOIN mine USING (id, runs) WHERE status = 'running'`,
      [held.map(([id]) => id), held.map(([, runs]) => runs), limits.leaseMs],
    );
    const cancelling = new Map(rows.map((row) => [row.id, row.cancelling]));
    for (const [id, runs] of held) {
      if (this.held.get(id) !== runs || cancelling.get(id) === false) continue;
      this.executor.stop(id, cancelling.has(id) ? 'cancelled' : 'dropped');
    }
  }

  close(): Promise<void> {
    this.closed = true;
    return this.pool.end();
  }

  private release({ id, runs }: Claim): void {
    if (this.held.get(id) === runs) this.held.delete(id);
  }
}

async function commitOutcome(
  step: Step,
  { id, runs }: Claim,
  execution: Execution,
  masker?: Masker,
): Promise<OpenCall | undefined> {
  const { status, error } = execution.outcome;
  const call = await step.lock(id);
  if (!call) return undefined;
  if (call.status !== 'running' || call.runs !== runs) {
    // The same status means this very outcome, whose commit went unanswered.
    if (call.status !== status || call.runs !== runs)
      step.evidence.event(call, 'late_outcome', { run: runs, status, errorCode: error?.code });
    return call;
  }
  if (
    call.cancelling &&
    (execution.waiting ?? (call.suspensions !== null && execution.stopped === 'dropped'))
  )
    return step.end(call, { ...execution, outcome: { status: 'cancelled' } }, masker, true);
  if (execution.waiting) return step.suspend(call, execution.waiting);
  if (execution.stopped !== 'dropped' || !mayRunAgain(call, status === 'unknown'))
    return step.end(call, execution, masker, true);
  step.evidence.event(call, 'handed_back', { run: runs });
  return step.enqueue(call);
}
