import {
  signalNames,
  type Arm,
  type RolloutEvidence,
  type Signal,
  type SignalEvidence,
  type Verdict,
} from '#contracts';
import { limits, type Sentence } from '#kernel';
import { say } from '../sentences.js';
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
        ...summaryOf(describeWorse(worse, signals[worse], this.slowMs)),
        ...evidence,
      };
    const doubt = this.doubt(signals.failures, withVerdict('inconclusive'));
    if (doubt) return { verdict: 'inconclusive', ...summaryOf(doubt), ...evidence };
    const against = this.terms.alone ? say('the_thresholds') : say('the_stable_version');
    return {
      verdict: 'healthy',
      ...summaryOf(say('candidate_healthy', { margin: percent(this.terms.margin), against })),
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

  private doubt({ candidate, stable }: SignalEvidence, open: readonly Signal[]): Sentence | undefined {
    if (this.calls.candidate === 0) {
      return say('no_candidate_calls');
    }
    if (stable && this.calls.stable === 0) {
      return say('no_stable_calls');
    }
    const recent = this.recentFailures.items;
    if (rateOf(candidate) > 0.25 || recent.filter(Boolean).length > recent.length / 2) {
      if (stable && rateOf(stable) < rateOf(candidate) / 4 && !this.blame.isDown('stable')) {
        return say('fails_among_few_callers');
      }
      return say('may_be_outage');
    }
    if (open.length === 0) return undefined;
    const capped = [candidate, stable].some((counts) => counts && counts.weight < counts.calls / 2);
    const advice = capped ? say('few_callers', { max: limits.callerWeightMax }) : say('wait_for_calls');
    const signals = open.map((signal) => say(`signal_${signal}`));
    return say('too_little_traffic', { signals, calls: this.calls.candidate, advice });
  }
}

const summaryOf = ({ message, wording }: Sentence): Pick<RolloutEvidence, 'summary' | 'wording'> => ({
  summary: message,
  wording,
});

const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

function describeWorse(
  signal: Signal,
  { candidate, stable, threshold = 0 }: SignalEvidence,
  slowMs: number | null,
): Sentence {
  const what = {
    failures: say('calls_failed'),
    arguments: say('calls_had_bad_arguments'),
    latency: say('calls_were_slow', { ms: String(slowMs) }),
  }[signal];
  const against = stable
    ? say('against_stable', { bad: stable.bad, calls: stable.calls })
    : say('against_threshold', { threshold: percent(threshold) });
  return say('candidate_worse', { bad: candidate.bad, calls: candidate.calls, what, against });
}
