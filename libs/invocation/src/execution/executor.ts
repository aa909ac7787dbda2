import type { AttemptEntry, Receipt } from '#audit';
import type { Attempt, Exchange, Send } from '#connectors';
import type { Definition, Outcome, StepReport } from '#contracts';
import { extend, fail, overloaded, unlessAborted, whenAborted, type ErrorCode, type Failure } from '#kernel';
import type { HeldBytes, Holding, Trace, Tracer } from '#platform';
import type { Follower, ServedVersion } from '#snapshot';
import type { Admitted } from '../admission/admit.js';
import { attemptSpan } from '../spans.js';
import { makeAttempts } from './attempts.js';
import { Breaker, type Health } from './breaker.js';
import { judgeExchange, type Stopped } from './judge-exchange.js';
import type { ResultCache } from './result-cache.js';
import { Slots } from './slots.js';

export interface Execution {
  readonly outcome: Outcome;
  readonly attempts?: readonly AttemptEntry[];
  readonly stopped?: Stopped;
  /** The upstream was away or broken, rather than saying no. */
  readonly outage?: boolean;
  /** The failure that a fallback stood in for. */
  readonly degradedBy?: ErrorCode;
  /** Of a workflow: its steps, as far as this run knows them. */
  readonly steps?: readonly StepReport[];
  /** Set where a workflow can get no further for now. */
  readonly waiting?: Waiting;
}

export interface Waiting {
  /** Their invocations' ids. */
  readonly steps: readonly string[];
  readonly forPerson: boolean;
  /** What an inline workflow's deadline gains, the first time that it waits. */
  readonly extraMs: number;
}

export interface Job {
  readonly receipt: Receipt;
  readonly admitted: Admitted;
  readonly endUser?: string;
  readonly trace: Trace;
  /** Aborted where the caller takes the call back. */
  readonly signal?: AbortSignal;
  readonly onProgress?: Attempt['onProgress'];
  /** A worker takes the upstream's slot before it claims a call, which otherwise stays in the queue. */
  readonly holdsSlot?: boolean;
  /** Takes the place of the upstream. */
  readonly workflow?: { readonly leftMs: number; run(signal: AbortSignal): Promise<Execution> };
}

interface Run extends Job {
  readonly signal: AbortSignal;
  readonly deadline: number;
  readonly holding: Holding;
  /** Its server can lose its trust while the call runs. */
  readonly definitionNow: () => Definition;
}

const refused = (error: Failure): Outcome => ({ status: 'refused', error });

const sessionLostNotice =
  "Your earlier session with this tool's server has ended, and this call went to a new one. Whatever earlier calls set up there, such as a sign-in or an open page, is gone.";

const stopOf = ({ signal }: Run): Stopped | undefined =>
  signal.aborted ? (signal.reason as Stopped) : undefined;

/** Runs a recorded call: cache, breaker, upstream under a deadline, fallback. */
export class Executor {
  readonly slots = new Slots();
  private readonly running = new Map<string, AbortController>();
  private readonly breakers = new WeakMap<ServedVersion, Breaker>();
  private readonly misses = new Map<string, Promise<Execution>>();

  constructor(
    private readonly cache: ResultCache,
    private readonly tracer: Tracer,
    private readonly heldBytes: HeldBytes,
    private readonly follower: Follower,
  ) {}

  async execute(job: Job): Promise<Execution> {
    const { id } = job.receipt;
    const { timeoutMs, cache, fallback } = job.admitted.version.definition;
    const control = new AbortController();
    const timer = setTimeout(
      () => control.abort('timeout' satisfies Stopped),
      Math.max(0, job.workflow?.leftMs ?? timeoutMs),
    );
    // An earlier run of this call can be here still, having lost its lease.
    this.stop(id, 'dropped');
    this.running.set(id, control);
    const forget = whenAborted(job.signal, () => control.abort('cancelled' satisfies Stopped));
    const holding = this.heldBytes.open(job.admitted.caller.name);
    try {
      if (job.workflow) return await job.workflow.run(control.signal);
      const run = extend(job, {
        signal: control.signal,
        holding,
        deadline: performance.now() + timeoutMs,
        definitionNow: () => this.definitionNow(job.admitted),
      });
      if (!cache && !fallback) return await this.callUpstream(run);
      const key = this.cache.keyOf(job.admitted, job.endUser);
      const execution = await (cache
        ? this.throughCache(run, key, cache.seconds)
        : this.callAndKeep(run, key));
      return (execution.outage && (await this.fallBack(run, key, execution))) || execution;
    } finally {
      holding.release();
      clearTimeout(timer);
      forget();
      if (this.running.get(id) === control) this.running.delete(id);
    }
  }

  /** Closes the call's socket, if it runs here. */
  stop(id: string, why: Stopped): void {
    this.running.get(id)?.abort(why);
  }

  isResting(version: ServedVersion): boolean {
    return this.breakers.get(version)?.isOpen ?? false;
  }

  dropAll(): void {
    for (const id of this.running.keys()) this.stop(id, 'dropped');
  }

  private definitionNow({ tool, version }: Admitted): Definition {
    const served = this.follower.current.tools.get(tool.name)?.versions.get(version.version)?.served;
    return (served?.distrusted ? served : version).definition;
  }

  private async throughCache(run: Run, key: string, seconds: number): Promise<Execution> {
    for (let miss = this.misses.get(key); miss; miss = this.misses.get(key)) {
      const shared = await unlessAborted(miss, run.signal);
      if (!shared) return judge(run, { kind: 'broken', sent: true, cause: 'it was stopped' });
      const { outage, stopped } = shared;
      const outcome = withoutNotice(shared.outcome);
      // Another caller's cancellation is not ours.
      if (stopped && stopped !== 'timeout') continue;
      return { outcome: outcome.status === 'succeeded' ? { ...outcome, cached: true } : outcome, outage };
    }
    const lookup = this.cache
      .find(key, seconds)
      .then((hit): Execution | Promise<Execution> =>
        hit ? { outcome: { ...hit.outcome, cached: true } } : this.callAndKeep(run, key),
      )
      .finally(() => this.misses.delete(key));
    this.misses.set(key, lookup);
    return lookup;
  }

  private async callAndKeep(run: Run, key: string): Promise<Execution> {
    const { cache, fallback } = run.admitted.version.definition;
    const seconds = Math.max(cache?.seconds ?? 0, fallback?.maxAgeSeconds ?? 0);
    const execution = await this.callUpstream(run);
    if (seconds > 0 && execution.outcome.status === 'succeeded')
      await this.cache.keep(key, withoutNotice(execution.outcome), seconds);
    const status = execution.attempts?.at(-1)?.upstreamStatus ?? 0;
    // What the upstream has since refused must not come back as a fallback.
    if (execution.outcome.error?.code === 'upstream_error' && status < 500 && status !== 429)
      await this.cache.forget(key);
    return execution;
  }

  private async fallBack(run: Run, key: string, failed: Execution): Promise<Execution | undefined> {
    const { maxAgeSeconds, value } = run.definitionNow().fallback ?? {};
    const kept = maxAgeSeconds === undefined ? undefined : await this.cache.find(key, maxAgeSeconds);
    if (!kept && value === undefined) return undefined;
    const what = kept
      ? `its last good result, from ${Math.round((Date.now() - kept.at) / 1000)} s ago`
      : 'a fixed stand-in, not live data';
    const notice = `The tool is not answering, so this is ${what}. Tell the user that it may be out of date.`;
    const outcome = kept?.outcome ?? { status: 'succeeded', result: value };
    return {
      outcome: { ...outcome, degraded: true, notice: [notice, failed.outcome.notice].join(' ').trim() },
      attempts: failed.attempts,
      degradedBy: failed.outcome.error?.code,
    };
  }

  private async callUpstream(run: Run): Promise<Execution> {
    const { version, upstream } = run.admitted;
    const send: Send = (attempt) =>
      this.tracer.span(
        'CLIENT',
        run.trace,
        ({ traceparent }) => run.admitted.send({ traceparent, ...attempt }),
        attemptSpan,
      );
    const breaker = this.breakers.get(version) ?? new Breaker();
    this.breakers.set(version, breaker);
    const report = breaker.enter(performance.now());
    if (!report.ok) {
      const retryAfterSeconds = Math.ceil(report.error / 1000);
      const message = `Nothing ran: the tool keeps failing, and is being rested. Go on without it, or try again in ${retryAfterSeconds} s.`;
      return { outcome: refused(fail('circuit_open', message, { retryAfterSeconds }).error), outage: true };
    }

    let health: Health = 'unseen';
    const free = this.slots.take(run.holdsSlot ? undefined : upstream);
    try {
      if (!free) return { outcome: refused(busy("The tool's upstream has as many requests as it may")) };
      const { exchange, attempts, sessionLost } = await makeAttempts(
        run.receipt,
        send,
        run.definitionNow,
        run,
      );
      const limit = exchange.kind === 'broken' ? exchange.limit : undefined;
      if (exchange.kind === 'broken' && limit === 'children' && !exchange.sent) {
        const { cause, retryAfterSeconds = 1 } = exchange;
        const message = `The tool's server has no room for you: ${cause}. Nothing ran. Go on without it, or try again in ${retryAfterSeconds} s.`;
        return { outcome: refused(fail('overloaded', message, { retryAfterSeconds }).error) };
      }
      const execution = judge(run, exchange);
      if (execution.outage && !limit && !run.holding.starved) health = 'failing';
      else if (exchange.kind === 'reply') health = 'healthy';
      const outcome = sessionLost ? { ...execution.outcome, notice: sessionLostNotice } : execution.outcome;
      return extend(execution, { outcome, attempts });
    } finally {
      free?.();
      report.value(health, performance.now());
    }
  }
}

/** A notice is for the one call that got it. */
const withoutNotice = (outcome: Outcome): Outcome =>
  outcome.notice ? { ...outcome, notice: undefined } : outcome;

export const busy = (why: string): Failure => overloaded(`${why}. Nothing ran. Try again shortly.`);

function judge(run: Run, exchange: Exchange): Execution {
  // An answer that came in time stands, whatever was asked for meanwhile.
  const stopped = exchange.kind === 'broken' ? stopOf(run) : undefined;
  const outage =
    exchange.kind === 'reply' ? (exchange.status ?? 200) >= 500 : !stopped || stopped === 'timeout';
  return {
    outcome: judgeExchange(run.receipt.id, exchange, stopped, run.definitionNow(), run.holding.starved),
    stopped,
    outage,
  };
}
