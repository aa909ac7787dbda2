import type { Attempt, Exchange, Send } from '#connectors';
import type { Definition, Outcome } from '#contracts';
import { err, extend, fail, ok, unlessAborted, type Result, type Signal } from '#kernel';
import type { Holding, Platform, Trace, Tracer } from '#platform';
import type { SnapshotSync, ServedVersion } from '#snapshot';
import type { Admitted } from '../decide/admit.js';
import type { Execution, Stopped } from '../execution.js';
import type { InFlight } from '../in-flight.js';
import type { UpstreamJob } from '../open-call.js';
import { busy, Slots } from '../reserve/slots.js';
import { attemptSpan } from '../spans.js';
import { makeAttempts } from './attempts.js';
import { Breaker, type Health } from './breaker.js';
import { followJob, jobOf } from './follow-job.js';
import { judgeExchange, onlyAccepted } from './judge-exchange.js';
import type { ResultCache } from './result-cache.js';

/** Leave to send one call: its breaker let it through, and it has a slot at its upstream. */
export interface Capacity {
  /** Only the first release counts. */
  release(health?: Health): void;
}

interface Task {
  readonly id: string;
  readonly admitted: Admitted;
  readonly endUser?: string;
  readonly trace: Trace;
  /** Aborted with a `Stopped`. */
  readonly signal: Signal;
  readonly onProgress?: Attempt['onProgress'];
  readonly capacity?: Capacity;
  /** Set where an earlier claim got as far as a 202. The call is then never sent again. */
  readonly job?: UpstreamJob;
  /** Commits that the upstream has accepted the call. */
  readonly keepJob?: (job: UpstreamJob, leftMs: number) => Promise<unknown>;
}

interface Running extends Task {
  readonly deadline: number;
  readonly holding: Holding;
  /** Its server can lose its trust while the call runs. */
  readonly definitionNow: () => Definition;
}

const sessionLostNotice =
  "Your earlier session with this tool's server has ended, and this call went to a new one. Whatever earlier calls set up there, such as a sign-in or an open page, is gone.";

/** Gets a recorded call its result: from the cache, the upstream or a fallback. */
export class Executor {
  readonly slots = new Slots();
  private readonly breakers = new WeakMap<ServedVersion, Breaker>();
  private readonly misses = new Map<string, Promise<Execution>>();

  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly tracer: Tracer,
    private readonly cache: ResultCache,
    private readonly inFlight: InFlight,
  ) {}

  async execute(task: Task): Promise<Execution> {
    const { timeoutMs, cache, fallback } = task.admitted.version.definition;
    const holding = this.platform.heldBytes.open(task.admitted.caller.name);
    try {
      const run = extend(task, {
        holding,
        deadline: performance.now() + timeoutMs,
        definitionNow: () => this.definitionNow(task.admitted),
      });
      if (!cache && !fallback) return await this.callUpstream(run);
      const key = this.cache.keyOf(task.admitted, task.endUser);
      const execution = await (cache
        ? this.throughCache(run, key, cache.seconds)
        : this.callAndKeep(run, key));
      return (execution.outage && (await this.fallBack(run, key, execution))) || execution;
    } finally {
      holding.release();
    }
  }

  /** `canWait`: the call stays in the queue if it gets none, so its tool leaves more room to others. */
  takeCapacity({ tool, version, upstream, caller }: Admitted, canWait = false): Result<Capacity> {
    const breaker = this.breakers.get(version) ?? new Breaker();
    this.breakers.set(version, breaker);
    const entered = breaker.enter(performance.now());
    if (!entered.ok) {
      const retryAfterSeconds = Math.ceil(entered.error / 1000);
      const message = `Nothing ran: the tool keeps failing, so its circuit is open. Go on without it, or try again in ${retryAfterSeconds} s.`;
      return fail('circuit_open', message, { retryAfterSeconds });
    }
    const free = this.slots.take(upstream, { principal: caller.name, tool: canWait ? tool.name : undefined });
    let released = false;
    const release = (health: Health = 'unseen'): void => {
      if (released) return;
      released = true;
      free?.();
      entered.value(health, performance.now());
    };
    if (free) return ok({ release });
    release();
    return err(busy("The tool's upstream has no room for another request of yours"));
  }

  isCircuitOpen(version: ServedVersion): boolean {
    return this.breakers.get(version)?.isOpen ?? false;
  }

  /** Whether a fallback could answer this call now. */
  async canFallBack(admitted: Admitted, endUser?: string): Promise<boolean> {
    const { maxAgeSeconds, value } = admitted.version.definition.fallback ?? {};
    if (value !== undefined || maxAgeSeconds === undefined) return value !== undefined;
    return (await this.cache.find(this.cache.keyOf(admitted, endUser), maxAgeSeconds)) !== undefined;
  }

  private definitionNow({ tool, version }: Admitted): Definition {
    const served = this.snapshots.current.tools.get(tool.name)?.versions.get(version.version)?.served;
    return (served?.distrusted ? served : version).definition;
  }

  private async throughCache(run: Running, key: string, seconds: number): Promise<Execution> {
    for (let miss = this.misses.get(key); miss; miss = this.misses.get(key)) {
      const shared = await unlessAborted(miss, run.signal);
      if (!shared) return judge(run, { kind: 'broken', sent: true, cause: 'it was stopped' }, ['uncertain']);
      const { outage, stopped, deliveries } = shared;
      const outcome = withoutNotice(shared.outcome);
      // Another caller's cancellation or refusal is not ours.
      if ((stopped && stopped !== 'timeout') || outcome.status === 'refused') continue;
      return {
        outcome: outcome.status === 'succeeded' ? { ...outcome, cached: true } : outcome,
        outage,
        deliveries,
      };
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

  private async callAndKeep(run: Running, key: string): Promise<Execution> {
    const { cache, fallback } = run.admitted.version.definition;
    const seconds = Math.max(cache?.seconds ?? 0, fallback?.maxAgeSeconds ?? 0);
    const execution = await this.callUpstream(run);
    if (seconds > 0 && execution.outcome.status === 'succeeded' && execution.outcome.notice !== onlyAccepted)
      await this.cache.keep(key, withoutNotice(execution.outcome), seconds);
    const status = execution.attempts?.at(-1)?.upstreamStatus ?? 0;
    // What the upstream has since refused must not come back as a fallback.
    if (execution.outcome.error?.code === 'upstream_error' && status < 500 && status !== 429)
      await this.cache.forget(key);
    return execution;
  }

  private async fallBack(run: Running, key: string, failed: Execution): Promise<Execution | undefined> {
    const { maxAgeSeconds, value } = run.definitionNow().fallback ?? {};
    const kept = maxAgeSeconds === undefined ? undefined : await this.cache.find(key, maxAgeSeconds);
    if (!kept && value === undefined) return undefined;
    const what = kept
      ? `its last good result, from ${Math.round(kept.ageMs / 1000)} s ago`
      : 'a fixed stand-in, not live data';
    const notice = `The tool is not answering, so this is ${what}. Tell the user that it may be out of date.`;
    const outcome = kept?.outcome ?? { status: 'succeeded', result: value };
    return {
      outcome: { ...outcome, degraded: true, notice: [notice, failed.outcome.notice].join(' ').trim() },
      attempts: failed.attempts,
      degradedBy: failed.outcome.error?.code,
    };
  }

  private async callUpstream(run: Running): Promise<Execution> {
    const { admitted } = run;
    if (run.job) {
      run.capacity?.release();
      return this.follow(run, run.job);
    }
    const capacity = run.capacity ? ok(run.capacity) : this.takeCapacity(admitted);
    if (!capacity.ok)
      return {
        outcome: { status: 'refused', error: capacity.error },
        outage: capacity.error.code === 'circuit_open',
      };
    const send: Send = (attempt) =>
      this.tracer.span(
        'CLIENT',
        run.trace,
        ({ traceparent }) => admitted.send({ traceparent, ...attempt }),
        attemptSpan,
      );

    let health: Health = 'unseen';
    try {
      const { exchange, attempts, deliveries, sessionLost } = await makeAttempts(
        send,
        admitted.upstream?.nothingRanOn ?? [],
        run,
      );
      const limit = exchange.kind === 'broken' ? exchange.limit : undefined;
      if (exchange.kind === 'broken' && limit === 'children' && !exchange.sent) {
        const { cause, retryAfterSeconds = 1 } = exchange;
        const message = `The tool's server has no room for you: ${cause}. Nothing ran. Go on without it, or try again in ${retryAfterSeconds} s.`;
        const { error } = fail('overloaded', message, { retryAfterSeconds });
        return { outcome: { status: 'refused', error }, deliveries };
      }
      if (exchange.kind === 'reply' && exchange.jobUrl && !exchange.failed) {
        // Polls are rare, so they need no slot, and the breaker need not wait for the job's end.
        capacity.value.release('healthy');
        const job = jobOf(run.id, exchange, exchange.jobUrl, run.definitionNow());
        if (!job.ok) return { ...job.error, attempts };
        await run.keepJob?.(job.value, run.deadline - performance.now());
        const followed = await this.follow(run, job.value, exchange.retryAfterMs);
        return { ...followed, attempts, deliveries: [...deliveries, ...(followed.deliveries ?? [])] };
      }
      const execution = judge(run, exchange, deliveries);
      // An open circuit would hide such a cause, and say to try again.
      const isMisconfigured = exchange.kind === 'broken' && exchange.lasting && !exchange.sent;
      if (execution.outage && !limit && !isMisconfigured && !run.holding.starved) health = 'failing';
      else if (exchange.kind === 'reply') health = 'healthy';
      const outcome = sessionLost ? { ...execution.outcome, notice: sessionLostNotice } : execution.outcome;
      return extend(execution, { outcome, attempts });
    } finally {
      capacity.value.release(health);
    }
  }

  private follow(run: Running, job: UpstreamJob, waitMs?: number): Promise<Execution> {
    const { id, signal, holding, admitted } = run;
    let { upstream, send } = admitted;
    // A job can outlast its upstream's credentials, so each poll takes those of the moment.
    const pollOf = (url: string): Result<Send, string> => {
      const now = this.snapshots.current.upstreams.get(admitted.upstream?.name ?? '');
      const prepared = now === upstream ? undefined : admitted.prepareFor(now);
      if (prepared?.ok) [upstream, send] = [now, prepared.value];
      return send.pollOf?.(url, job.secrets) ?? err('it is retired, or its credentials cannot be read');
    };
    const mustYield = (): boolean => this.inFlight.draining;
    return followJob(
      job,
      { id, signal, holding, pollOf, mustYield, definition: run.definitionNow() },
      waitMs,
    );
  }
}

/** That notice is for the one call that got it. */
const withoutNotice = (outcome: Outcome): Outcome =>
  outcome.notice === sessionLostNotice ? { ...outcome, notice: undefined } : outcome;

function judge(run: Running, exchange: Exchange, deliveries: Execution['deliveries']): Execution {
  const definition = run.definitionNow();
  // An answer that came in time stands, whatever was asked for meanwhile.
  const stopped =
    exchange.kind === 'broken' && run.signal.aborted ? (run.signal.reason as Stopped) : undefined;
  return {
    outcome: judgeExchange(run.id, exchange, stopped, definition, run.holding.starved),
    deliveries,
    effect: definition.effect,
    stopped,
    outage: exchange.kind === 'reply' ? (exchange.status ?? 200) >= 500 : !stopped || stopped === 'timeout',
  };
}
