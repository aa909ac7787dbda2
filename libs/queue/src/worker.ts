import {
  admit,
  callSpan,
  checkFailed,
  decryptPart,
  invocationOf,
  logCause,
  maskArguments,
  refuseCredential,
  type Admission,
  type CallEvent,
  type CallRequest,
  type Claim,
  type Job,
  type KeptContext,
  type Pipeline,
  type QueuedCall,
} from '#calls';
import { firstIdAt, limits, readStored } from '#kernel';
import type { Snapshot } from '#snapshot';
import { roomOf } from './queue-status.js';

/** A queued call, decided again as of now. */
interface Checked {
  readonly call: QueuedCall;
  readonly snapshot: Snapshot;
  readonly admission: Admission;
  readonly request: CallRequest;
  readonly kept?: KeptContext;
}

/** `settled`: it has ended, or waits for a person. With the last three, it stays in the queue or another worker has it. */
type Start = 'started' | 'settled' | 'circuit_open' | 'over_share' | 'left';

const thisWorker = { name: ':worker', maxConcurrent: limits.workerConcurrency };

/**
 * Starts the calls that wait. Postgres is the queue: a job or a poll only names a tool to look at, and the worker
 * then claims as many of its oldest calls as there is room for. So one tool's backlog never delays another's.
 */
export class Worker {
  stopping = false;
  /** The tools whose queues are being read. True where one must be read again after that. */
  private readonly looking = new Map<string, boolean>();

  constructor(private readonly pipeline: Pipeline) {}

  /** From now on, it looks at a call that this process queues without waiting for its job. */
  takeOwnOffers(): void {
    this.pipeline.journal.offers.toOwnWorker = (id, tool) =>
      tool === undefined ? this.inBackground(this.takeJob(id)) : this.lookAt(tool);
  }

  async takeJob(id: string): Promise<void> {
    const call = await this.pipeline.journal.calls.byId(id);
    if (call) this.lookAt(call.tool);
  }

  /** Finds what no job announced: a job can be lost, and a breaker or a slot frees up without one. */
  async poll(): Promise<void> {
    for (const tool of await this.pipeline.journal.calls.toolsWithQueues()) this.lookAt(tool);
  }

  private lookAt(tool: string): void {
    if (this.stopping) return;
    const isLooking = this.looking.has(tool);
    this.looking.set(tool, isLooking);
    if (isLooking) return;
    this.inBackground(
      this.startOldest(tool).finally(() => {
        const again = this.looking.get(tool);
        this.looking.delete(tool);
        if (again) this.lookAt(tool);
      }),
    );
  }

  private async startOldest(tool: string): Promise<void> {
    const { journal, snapshots } = this.pipeline;
    const room = roomOf(snapshots.current.tools.get(tool));
    // Calls that cannot start must not hold up another principal's, or those of a mended version.
    const except = { principals: [] as string[], versions: [] as number[] };
    for (let [after, pages] = [firstIdAt(0), 0]; pages < limits.queuePagesMax; pages++) {
      const page = await journal.calls.queued({ tool, room, after, except });
      // So that a change committed before now counts, without the second that it may take to arrive.
      if (page.length > 0) await snapshots.refresh();
      const starting: Promise<Start>[] = [];
      for (const call of page) {
        if (this.stopping || !snapshots.fresh) break;
        const checked = this.check(call);
        if (!this.hasRoomFor(checked)) break;
        starting.push(this.start(checked).catch((error: unknown) => (this.report(error), 'left')));
      }
      const starts = await Promise.all(starting);
      if (starts.includes('settled')) this.lookAt(tool);
      for (const [index, { principal, version }] of page.entries()) {
        if (starts[index] === 'circuit_open') except.versions.push(version);
        if (starts[index] === 'over_share') except.principals.push(principal);
      }
      const last = page.at(-1);
      const mayBeMore =
        page.length === limits.callsStartedTogetherMax || starts.some((start) => start !== 'started');
      if (!last || starts.length < page.length || !mayBeMore) return;
      after = last.id;
    }
  }

  private check(call: QueuedCall): Checked {
    const { journal, snapshots, outbound } = this.pipeline;
    const { id, tool, version } = call;
    const snapshot = snapshots.current;
    try {
      const { keyring } = journal.platform;
      const kept = readStored<KeptContext>(decryptPart(keyring, id, 'context', call.encryptedContext));
      const { plan, hidden, trial, sso } = kept;
      const args = decryptPart(keyring, id, 'arguments', call.encryptedArguments);
      const request = { tool, version, arguments: args, plan, hidden, trial };
      const caller = snapshot.reauthenticate({ keyId: call.keyId ?? undefined, sso });
      const admission = caller.ok
        ? admit(snapshot, outbound, caller.value, {
            ...request,
            endUser: call.endUser ?? undefined,
            accepted: true,
          })
        : refuseCredential(caller.error);
      return { call, snapshot, admission, request, kept };
    } catch (error) {
      return { call, snapshot, admission: checkFailed({}, error), request: { tool, arguments: '' } };
    }
  }

  /** False where no call of this tool can start here now. */
  private hasRoomFor({ call: { tool }, admission }: Checked): boolean {
    const { slots } = this.pipeline.executor;
    return (
      !admission.admitted || [thisWorker, admission.upstream].every((pool) => slots.hasRoom(pool, { tool }))
    );
  }

  private async start(checked: Checked): Promise<Start> {
    const { journal, executor } = this.pipeline;
    const { call, snapshot, admission, kept } = checked;
    logCause(journal.platform, admission, call.tool);
    if (
      !admission.admitted ||
      !kept ||
      (admission.reason === 'needs_approval' && !call.approved && !call.polling)
    )
      return (await journal.move(call, eventInsteadOfStart(checked))).transition ? 'settled' : 'left';

    // Capacity comes before the claim, so that a call which finds none stays in the queue.
    const capacity = executor.takeCapacity(admission, true);
    const { reserve = () => () => undefined } = admission.send;
    const frees = [executor.slots.take(thisWorker, { tool: call.tool }), reserve()];
    const release = (): void => {
      if (capacity.ok) capacity.value.release();
      for (const free of frees) free?.();
    };
    let claim: Claim | undefined;
    try {
      if (!capacity.ok && capacity.error.code !== 'circuit_open') return 'over_share';
      if (!capacity.ok && !(await executor.canFallBack(admission, call.endUser ?? undefined)))
        return 'circuit_open';
      if (frees.includes(undefined)) return 'over_share';
      const masked = maskArguments(snapshot, journal.platform.keyring, checked.request, admission);
      const claimed = await journal.claim(call, {
        kind: 'start',
        effect: admission.plan.effect,
        timeoutMs: admission.version.definition.timeoutMs,
        room: roomOf(admission.tool),
        detail: { revision: snapshot.revision, rule: admission.rule },
      });
      claim = claimed.claim;
      if (!claim) return claimed.transition ? 'settled' : 'left';
      const running = this.run({
        claim,
        admitted: admission,
        kept,
        capacity: capacity.ok ? capacity.value : undefined,
        ...masked,
      });
      this.inBackground(running.finally(() => (release(), this.lookAt(call.tool))));
      return 'started';
    } finally {
      if (!claim) release();
    }
  }

  private run(job: Omit<Job, 'trace'>): Promise<unknown> {
    const { journal, tracer } = this.pipeline;
    const { origin } = job.kept;
    return tracer.span(
      'CONSUMER',
      origin,
      (trace) => this.pipeline.run({ ...job, trace, kept: { ...job.kept, origin: { ...origin, ...trace } } }),
      ({ call }) => callSpan(invocationOf(journal.platform.keyring, call)),
    );
  }

  private inBackground(work: Promise<unknown>): void {
    this.pipeline.inFlight.track(work).catch((error: unknown) => this.report(error));
  }

  private report(error: unknown): void {
    this.pipeline.journal.platform.events.note('queue_error', { err: error });
  }
}

function eventInsteadOfStart({ call, snapshot: { revision }, admission }: Checked): CallEvent {
  if (admission.admitted)
    return {
      kind: 'hold',
      rule: admission.rule,
      allowedBy: admission.allowedBy,
      effect: admission.plan.effect,
    };
  const { reason, rule, failure } = admission;
  const gone = `Nothing ran: version ${call.version} of ${call.tool} was withdrawn while the call waited. Call again for the present one.`;
  return {
    kind: 'refuse',
    error: reason === 'no_such_version' ? { ...failure, message: gone } : failure,
    detail: { revision, reason, rule },
  };
}
