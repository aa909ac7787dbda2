import type { Masker } from '#arguments';
import { CommitFailed, eventRow, isOwnOutcome, type Row } from '#audit';
import { isOpen, type Outcome, type StepReport } from '#contracts';
import { unlessAborted, type Stopper } from '#kernel';
import type { Platform } from '#platform';
import type { Execution, Stopped } from '../execution.js';
import type { SettledSteps } from '../final-outcome.js';
import { isWorkflow, next, type CallEvent, type Transition } from '../lifecycle.js';
import { encryptPart, type KeptContext, type OpenCall } from '../open-call.js';
import { moving, refunding, repeating, type Commits } from './changes.js';
import { encodeTransition, type Circumstances, type Encoded } from './encode-transition.js';
import type { Leases } from './leases.js';
import type { Offers } from './offers.js';
import type { OpenCalls } from './open-calls.js';
import type { Watcher } from './watcher.js';

declare const committed: unique symbol;

/** Proof that a call's record and its start are committed. Nothing is sent without one. */
export interface Claim {
  readonly call: OpenCall;
  /** Aborted where the call must stop. */
  readonly control: Stopper<Stopped>;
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

interface MoveOptions extends Pick<Circumstances, 'execution' | 'masker'> {
  /** With it, a failed commit is tried until it succeeds, and this is told of the first failure. */
  readonly onDelay?: () => void;
  /** Replaces the stored one. */
  readonly encryptedContext?: string;
  /** Told how the call will stand, before that is committed. */
  readonly onEncoded?: (encoded: Encoded) => void;
}

/**
 * Commits what `next` decides, together with whatever else is being committed. It takes no lock while it thinks:
 * a change is made only if the call is still as it was read, and otherwise `next` is asked again.
 */
export class Journal {
  constructor(
    readonly platform: Platform,
    readonly commits: Commits,
    readonly calls: OpenCalls,
    readonly leases: Leases,
    readonly offers: Offers,
    readonly watcher: Watcher,
    private readonly settleSteps: SettleSteps,
  ) {}

  /** Throws where Postgres does not take it. */
  async move(known: OpenCall, event: CallEvent, options: MoveOptions = {}): Promise<Moved> {
    for (let call = known; ; call = await this.reread(known, options)) {
      let transition = next(call, event);
      let steps: SettledSteps | undefined;
      const outcome = transition?.ending?.outcome;
      if (outcome && outcome.status !== 'succeeded' && isWorkflow(call)) {
        // A process that has lost the workflow must not cancel the steps of the one that has it now.
        if (call === known && call.status === 'running') continue;
        steps = await this.attempt(() => this.settleSteps(this, call, outcome.steps), options);
        transition = next(call, event, steps);
      }
      if (!transition) return { call };
      if (call.polling && transition.ending && event.kind !== 'finish')
        transition = await this.withJobHeaders(call, transition, transition.ending, options);
      const moved = await this.commit(call, event, transition, steps ? { ...options, steps } : options);
      if (moved) return moved;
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
      let told: Encoded = { after: call, rows: [] };
      const answerNow = (): void => resolve({ call: told.after, committed: false, ending: told.rows });
      const onEncoded = (encoded: Encoded): void => {
        if (encoded.after.outcome) told = encoded;
      };
      this.move(
        call,
        { kind: 'finish', claim: call.claimCount, execution, effect: execution.effect },
        { execution, masker, onEncoded, onDelay: answerNow },
      ).then(
        (moved) => {
          this.release(call, moved.call);
          // Where the claim was lost, its caller still learns what this process saw.
          if (!moved.transition?.changes && !isWorkflow(call)) answerNow();
          else resolve({ call: moved.call, committed: true, ending: told.rows });
        },
        (error: unknown) => {
          this.release(call);
          this.platform.events.note('outcome_lost', { err: error, id: call.id });
          answerNow();
        },
      );
    });
  }

  /** Commits where a call's job is, so that any worker can go on polling it. */
  keepJob({ call, control }: Claim, kept: KeptContext, leftMs: number): Promise<unknown> {
    const encryptedContext = encryptPart(this.platform.keyring, call.id, 'context', kept);
    const event = { kind: 'accepted', claim: call.claimCount, leftMs } as const;
    return unlessAborted(this.move(call, event, { encryptedContext, onDelay: () => undefined }), control);
  }

  /** Records that a call was asked for again with its key. That is worth no refusal where it fails. */
  async noteRepeat(first: OpenCall, detail: object): Promise<void> {
    const rows = [eventRow(first.id, 'repeated', detail)];
    await this.commits.commit(rows, repeating(first)).catch(() => undefined);
  }

  /** While this process holds a call, Postgres's notices of it are not heeded. Only an end cannot be out of date. */
  private release(held: OpenCall, now?: OpenCall): void {
    this.leases.release(held);
    if (!held.plain) this.watcher.tell(held.id, now && !isOpen(now.status) ? now : undefined);
  }

  /** Undefined where the call has moved since it was read. */
  private async commit(
    call: OpenCall,
    event: CallEvent,
    transition: Transition,
    options: MoveOptions & Circumstances,
  ): Promise<Moved | undefined> {
    const encoded = encodeTransition(this.platform, call, transition, options);
    const { after, rows } = encoded;
    options.onEncoded?.(encoded);
    const room = event.kind === 'start' ? event.room : undefined;
    const change =
      transition.changes && !call.plain
        ? moving(call, after, transition, room, options.encryptedContext)
        : undefined;
    const commit = await this.attempt(
      () => this.commits.commit(rows, change, after.encryptedOutcome?.length),
      options,
    ).catch((error: unknown) => {
      if (options.bare || !(error instanceof CommitFailed) || error.state !== 'rejected') throw error;
    });
    if (!commit) return this.commit(call, event, transition, { ...options, bare: true });
    if (commit.verdict) return commit.verdict.reason === 'no_room' ? { call } : undefined;
    if (call.plain && transition.ending && !commit.finished.has(call.id)) {
      const isOwn = await this.attempt(() => isOwnOutcome(this.platform.pools.get('calls'), rows), options);
      if (!isOwn) return this.move({ ...call, status: 'unknown' }, event, options);
    }
    return transition.changes ? this.followUp(call, after, transition) : { call, transition };
  }

  /** For a call that ends while nobody polls it, so that its caller can still find the job. */
  private async withJobHeaders(
    { id }: OpenCall,
    transition: Transition,
    ending: NonNullable<Transition['ending']>,
    options: MoveOptions,
  ): Promise<Transition> {
    const kept = await this.attempt(() => this.calls.contextOf(id), options);
    return {
      ...transition,
      ending: { ...ending, outcome: { ...ending.outcome, headers: kept?.job?.headers } },
    };
  }

  private attempt<T>(work: () => Promise<T>, { onDelay }: MoveOptions): Promise<T> {
    return onDelay ? this.commits.keepTrying(work, onDelay) : work();
  }

  private async reread({ id, arrivedAt }: OpenCall, options: MoveOptions): Promise<OpenCall> {
    const found = await this.attempt(() => this.calls.byId(id), options);
    if (!found) throw new Error(`The call ${id} is no longer in the database.`);
    return { ...found, arrivedAt };
  }

  private async followUp(before: OpenCall, call: OpenCall, transition: Transition): Promise<Moved> {
    // A waiting workflow that was cancelled can no longer start, so its steps can now be settled.
    if (call.cancelling && !transition.ending && call.status !== 'running')
      return this.move(call, { kind: 'expire' });
    if (call.status === 'queued') this.offers.offer(call.id, call.tool);
    if (call.parentId && !before.inline && call.status !== 'running') this.offers.offer(call.parentId);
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
  /** The rows that record its end, where this process ended it. */
  readonly ending: readonly Row[];
}

const handedBack: Outcome = {
  status: 'failed',
  error: { code: 'interrupted', message: 'The database was away as the call started.' },
};
