import {
  signalNames,
  type Arm,
  type RolloutEvidence,
  type Signal,
  type SignalEvidence,
  type Verdict,
} from '#contracts';
import { limits } from '#kernel';
import { BreakerBlame } from './breaker-blame.js';
import { evidenceOfNoWorse, evidenceOfWorse, rateOf } from './sequential-test.js';
import { WeightedCounts } from './weighted-counts.js';

/** One call that says something of its version. */
export interface Observation {
  readonly arm: Arm;
  /** What its cohort went by. Undefined where the call was assigned by itself. */
  readonly caller?: string;
  /** `invalid`: its arguments were refused. `resting`: it met an open breaker. */
  readonly result: 'succeeded' | 'failed' | 'resting' | 'invalid' | 'cached';
  readonly repaired: boolean;
  /** At the upstream, retries included. */
  readonly runMs?: number;
}

export interface Terms {
  readonly margin: number;
  /** Set where there is no stable version, and the candidate is held to fixed thresholds. */
  readonly alone?: { readonly timeoutMs: number };
}

const thresholds: Record<Signal, number> = { failures: 0.05, arguments: 0.2, latency: 0.05 };

/** The e-values needed. A rollback takes far more, since callers are never quite independent. */
const [toRollBack, toAdvance] = [Math.log(1000), Math.log(20)];

/** The last few of something. */
class Recent<T> {
  readonly items: T[] = [];

  constructor(private readonly size: number) {}

  add(item: T): void {
    if (this.items.push(item) > this.size) this.items.shift();
  }
}

const perArm = <T>(make: () => T): Record<Arm, T> => ({ stable: make(), candidate: make() });

/** Compares the two arms over one step, in which their shares stay the same. Takes calls in the order that they ended. */
export class StepEvidence {
  private readonly calls = perArm(() => 0);
  private readonly signals = {
    failures: perArm(() => new WeightedCounts()),
    arguments: perArm(() => new WeightedCounts()),
    latency: perArm(() => new WeightedCounts()),
  };
  private readonly recentFailures = new Recent<boolean>(20);
  private readonly stableTimes = new Recent<number>(200);
  private slowMs: number | null;
  private timesSeen = 0;
  private readonly blame = new BreakerBlame();

  constructor(private readonly terms: Terms) {
    this.slowMs = terms.alone ? terms.alone.timeoutMs / 2 : null;
  }

  add({ arm, caller, result, repaired, runMs }: Observation): void {
    const failed = result === 'failed' || result === 'resting';
    if (result === 'resting' && !this.terms.alone && !this.blame.counts(arm)) return;
    // An invalid call can never be a hit, so leaving hits out here would make a cached version's arguments look worse.
    this.signals.arguments[arm].add(caller, repaired || result === 'invalid');
    if (result === 'cached') return;
    this.calls[arm]++;
    if (result === 'invalid') return;
    this.signals.failures[arm].add(caller, failed);
    if (arm === 'candidate') this.recentFailures.add(failed);
    if (result !== 'resting') this.blame.attempted(arm, failed);

    if (failed || runMs === undefined) return;
    // Judged by the line as it stood before the call, which is the same for both arms.
    if (this.slowMs !== null) this.signals.latency[arm].add(caller, runMs > this.slowMs);
    if (arm === 'stable') this.moveSlowLine(runMs);
  }

  judge(): RolloutEvidence {
    const signals = {
      failures: this.judgeSignal('failures'),
      arguments: this.judgeSignal('arguments'),
      latency: this.judgeSignal('latency'),
    };
    const withVerdict = (verdict: Verdict): Signal[] =>
      signalNames.filter((name) => signals[name].verdict === verdict);
    const evidence = { calls: { ...this.calls }, slowMs: this.slowMs, signals };

    const [worse] = withVerdict('unhealthy');
    if (worse)
      return {
        verdict: 'unhealthy',
        summary: describeWorse(worse, signals[worse], this.slowMs),
        ...evidence,
      };
    const doubt = this.doubt(signals.failures, withVerdict('inconclusive'));
    if (doubt) return { verdict: 'inconclusive', summary: doubt, ...evidence };
    const against = this.terms.alone ? 'the thresholds' : 'the stable version';
    return {
      verdict: 'healthy',
      summary: `On every signal the candidate is within ${percent(this.terms.margin)} of calls of ${against}.`,
      ...evidence,
    };
  }

  private moveSlowLine(runMs: number): void {
    this.stableTimes.add(runMs);
    if (++this.timesSeen % 50 !== 0 && this.slowMs !== null) return;
    const times = Float64Array.from(this.stableTimes.items).sort();
    if (times.length >= 10) this.slowMs = Math.round(1.5 * (times[Math.floor(0.9 * times.length)] ?? 0) + 50);
  }

  private judgeSignal(signal: Signal): SignalEvidence {
    const { margin, alone } = this.terms;
    const candidate = this.signals[signal].candidate.counts;
    const stable = alone ? null : this.signals[signal].stable.counts;
    const baseline = stable ?? thresholds[signal];
    // With enough traffic any difference shows, and one that is tiny is no reason to roll back.
    const matters = rateOf(candidate) - (stable ? rateOf(stable) : thresholds[signal]) >= margin / 5;
    let verdict: Verdict = 'inconclusive';
    if (matters && evidenceOfWorse(candidate, baseline) >= toRollBack) verdict = 'unhealthy';
    // A stable version that never succeeds has no speed to compare with, and must not block its own mending.
    else if (signal === 'latency' && this.stableIsBroken()) verdict = 'healthy';
    else if (stable?.calls !== 0 && evidenceOfNoWorse(candidate, baseline, margin) >= toAdvance)
      verdict = 'healthy';
    return { verdict, candidate, stable, threshold: stable ? undefined : thresholds[signal] };
  }

  private stableIsBroken(): boolean {
    return rateOf(this.signals.failures.stable.counts) > 0.9;
  }

  private doubt({ candidate, stable }: SignalEvidence, open: readonly Signal[]): string | undefined {
    if (this.calls.candidate === 0) {
      return 'No call has reached the candidate. Wait for traffic, name principals to get it first, send X-End-User to spread the calls of a service, or advance by hand.';
    }
    if (stable && this.calls.stable === 0) {
      return 'No call has reached the stable version, so there is nothing to compare with. Send X-End-User, use splitBy: call, or advance by hand.';
    }
    const recent = this.recentFailures.items;
    if (rateOf(candidate) > 0.25 || recent.filter(Boolean).length > recent.length / 2) {
      if (stable && rateOf(stable) < rateOf(candidate) / 4 && !this.blame.isDown('stable')) {
        return 'The candidate fails often and the stable version does not, but among too few callers to be sure that they are not the cause. Abort, send X-End-User, or use splitBy: call.';
      }
      return 'The candidate fails often, but is not shown to be the cause: this may be an outage. The rollout holds until it passes. Check the upstream, or abort.';
    }
    if (open.length === 0) return undefined;
    const capped = [candidate, stable].some((counts) => counts && counts.weight < counts.calls / 2);
    const advice = capped
      ? `A caller counts for at most ${limits.callerWeightMax} calls, and there are few callers. Send X-End-User, use splitBy: call, or advance by hand.`
      : 'Wait for more, or advance by hand.';
    return `Too little traffic to tell, on ${open.join(' and ')}, after ${this.calls.candidate} calls of the candidate. ${advice}`;
  }
}

const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

function describeWorse(
  signal: Signal,
  { candidate, stable, threshold = 0 }: SignalEvidence,
  slowMs: number | null,
): string {
  const what = {
    failures: 'failed',
    arguments: 'had invalid or repaired arguments',
    latency: `took over ${slowMs} ms`,
  }[signal];
  const against = stable
    ? `${stable.bad} of ${stable.calls} on the stable version`
    : `a threshold of ${percent(threshold)}`;
  return `${candidate.bad} of the candidate's ${candidate.calls} calls ${what}, against ${against}.`;
}
