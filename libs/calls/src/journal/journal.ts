import type { Masker } from '#arguments';
import { CommitFailed, eventRow, isOwnOutcome, type Row } from '#audit';
import type { Outcome, StepReport } from '#contracts';
import { newId } from '#kernel';
import type { JobQueue, Platform } from '#platform';
import type { Execution } from '../execution.js';
import type { SettledSteps } from '../final-outcome.js';
import { isWorkflow, next, type CallEvent, type Transition } from '../lifecycle.js';
import type { OpenCall } from '../open-call.js';
import { moving, refunding, repeating, type Commits } from './changes.js';
import { encodeTransition } from './encode-transition.js';
import type { Leases } from './leases.js';
import type { OpenCalls } from './open-calls.js';

declare const committed: unique symbol;

/** Proof that a call's record and its start are committed. Nothing is sent without one. */
export interface Claim {
  readonly call: OpenCall;
  /** Aborted, with a `Stopped`, where the call must stop. */
  readonly control: AbortController;
  readonly [committed]: true;
}

/** Cancels a workflow's open steps, and reports on them all. `known` are the reports of the process that ran it. */
export type SettleSteps = (
  journal: Journal,
  call: OpenCall,
  known?: readonly StepReport[],
) => Promise<SettledSteps>;

export interface Moved {
  /** As it stands in Postgres. */
  readonly call: OpenCall;
  /** Undefined where the event changed nothing. */
  readonly transition?: Transition;
}

interface MoveOptions {
  readonly masker?: Masker;
  /** With it, a failed commit is tried until it succeeds, and this is told of the first failure. */
  readonly onDelay?: () => void;
  /** Told how the call will stand, before that is committed. */
  readonly onEncoded?: (after: OpenCall) => void;
}

/**
 * Commits what `next` decides, together with whatever else is being committed. It takes no lock while it thinks:
 * a change is made only if the call is still as it was read, and otherwise `next` is asked again.
 */
export class Journal {
  /** By tool, or by workflow call. One job makes a worker look at a whole queue. */
  private readonly jobs = new Map<string, OpenCall['id']>();

  constructor(
    readonly platform: Platform,
    readonly commits: Commits,
    readonly calls: OpenCalls,
    readonly leases: Leases,
    private readonly queue: Pick<JobQueue, 'add'>,
    private readonly settleSteps: SettleSteps,
  ) {}

  /** Throws where Postgres does not take it. */
  async move(
    known: OpenCall,
    event: CallEvent,
    { masker, onDelay, onEncoded }: MoveOptions = {},
  ): Promise<Moved> {
    const attempt = <T>(work: () => Promise<T>): Promise<T> =>
      onDelay ? this.commits.keepTrying(work, onDelay) : work();
    const reread = async (): Promise<OpenCall> => {
      const found = await attempt(() => this.calls.byId(known.id));
      if (!found) throw new Error(`The call ${known.id} is no longer in the database.`);
      return { ...found, arrivedAt: known.arrivedAt };
    };
    const execution = event.kind === 'finish' ? event.execution : undefined;
    const room = event.kind === 'start' ? event.room : undefined;
    let bare = false;
    for (let call = known; ;) {
      let transition = next(call, event);
      let steps: SettledSteps | undefined;
      if (transition?.ending && isWorkflow(call) && transition.ending.outcome.status !== 'succeeded') {
        // A process that has lost the workflow must not cancel the steps of the one that has it now.
        if (call === known && call.status === 'running') {
          call = await reread();
          continue;
        }
        const { steps: reports } = transition.ending.outcome;
        steps = await attempt(() => this.settleSteps(this, call, reports));
        transition = next(call, event, steps);
      }
      if (!transition) return { call };

      const { after, rows } = encodeTransition(this.platform, call, transition, {
        execution,
        masker,
        steps,
        bare,
      });
      if (transition.changes) onEncoded?.(after);
      const change =
        transition.changes && !call.plain
          ? moving(call, after, transition, { changeId: newId(), room })
          : undefined;
      const commit = await attempt(() =>
        this.commits.commit(rows, change, after.encryptedOutcome?.length),
      ).catch((error: unknown) => {
        if (bare || !(error instanceof CommitFailed) || error.state !== 'rejected') throw error;
      });
      if (!commit) bare = true;
      else if (commit.verdict?.reason === 'no_room') return { call };
      else if (commit.verdict) call = await reread();
      else if (
        call.plain &&
        transition.ending &&
        !commit.finished.has(call.id) &&
        !(await attempt(() => this.owns(rows)))
      )
        call = { ...call, status: 'unknown' };
      else return this.followUp(call, after, transition);
    }
  }

  /** Starts a queued call here. Without a claim, it has not started, or was handed back unsent. */
  async claim(known: OpenCall, event: CallEvent & { kind: 'start' }): Promise<Moved & { claim?: Claim }> {
    let delayed = false;
    const moved = await this.move(known, event, { onDelay: () => (delayed = true) });
    if (!moved.transition || moved.call.status !== 'running') return moved;
    const claim = { call: moved.call, control: this.leases.hold(moved.call) } as Claim;
    if (!delayed) return { ...moved, claim };
    // The checks that allowed it are too old to act on.
    await this.close(claim, { outcome: handedBack, stopped: 'dropped' });
    return moved;
  }

  /**
   * Ends a claim. What cannot be committed now is tried again under the lease, and the caller gets its result
   * meanwhile, since an error would invite a repeat.
   */
  close({ call }: Pick<Claim, 'call'>, execution: Execution, masker?: Masker): Promise<Closed> {
    return new Promise((resolve) => {
      let told = call;
      const answerNow = (): void => resolve({ call: told, committed: false });
      const onEncoded = (after: OpenCall): void => {
        if (after.outcome) told = after;
      };
      this.move(
        call,
        { kind: 'finish', claim: call.claimCount, execution, effect: execution.effect },
        { masker, onEncoded, onDelay: answerNow },
      )
        .then(
          (moved) => {
            // Where the claim was lost, its caller still learns what this process saw.
            if (!moved.transition?.changes && !isWorkflow(call)) answerNow();
            else resolve({ call: moved.call, committed: true });
          },
          (error: unknown) => {
            this.platform.events.note('outcome_lost', { err: error, id: call.id });
            answerNow();
          },
        )
        .finally(() => this.leases.release(call));
    });
  }

  /** Records that a call was asked for again with its key. That is worth no refusal where it fails. */
  async noteRepeat(first: OpenCall, detail: object): Promise<void> {
    const rows = [eventRow(this.platform.keyring, first.id, 'repeated', detail)];
    await this.commits.commit(rows, repeating(first)).catch(() => undefined);
  }

  /** Has a worker look at the queue that this call is in. */
  offer(id: string, queue = id): void {
    if (this.jobs.size === 0)
      setImmediate(() => {
        this.queue.add([...this.jobs.values()]);
        this.jobs.clear();
      });
    if (!this.jobs.has(queue)) this.jobs.set(queue, id);
  }

  private owns(rows: readonly Row[]): Promise<boolean> {
    return isOwnOutcome(this.platform.pools.get('calls'), rows);
  }

  private async followUp(before: OpenCall, call: OpenCall, transition: Transition): Promise<Moved> {
    if (!transition.changes) return { call, transition };
    if (call.status === 'queued') this.offer(call.id, call.tool);
    if (call.parentId && !before.inline && call.status !== 'running') this.offer(call.parentId);
    // Tried once: a second try could give the call back twice.
    if (transition.ending?.refunds && call.rates)
      await this.commits.commit([], refunding(call)).catch(() => undefined);
    return { call, transition };
  }
}

export interface Closed {
  readonly call: OpenCall;
  /** False where Postgres does not have the call as it is given here. */
  readonly committed: boolean;
}

const handedBack: Outcome = {
  status: 'failed',
  error: { code: 'interrupted', message: 'The database was away as the call started.' },
};
