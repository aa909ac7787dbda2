import { LRUCache } from 'lru-cache';
import type { Counts } from '#contracts';
import { limits } from '#kernel';

/** Counts one signal in one arm. A caller's calls weigh no more than a few, and its rate is spread over those. */
export class WeightedCounts {
  private readonly totals = { calls: 0, bad: 0, weight: 0, badWeight: 0 };
  // A caller that was forgotten starts again, which only a very wide rollout comes to.
  private readonly callers = new LRUCache<string, { calls: number; bad: number }>({
    maxSize: limits.rolloutCallersMax,
    sizeCalculation: () => 1,
  });

  /** Without a caller, the call was assigned by itself, and counts in full. */
  add(caller: string | undefined, bad: boolean): void {
    const before = (caller !== undefined && this.callers.get(caller)) || { calls: 0, bad: 0 };
    const after = { calls: before.calls + 1, bad: before.bad + Number(bad) };
    if (caller !== undefined) this.callers.set(caller, after);
    const weight = ({ calls }: typeof before): number => Math.min(calls, limits.callerWeightMax);
    const badWeight = (own: typeof before): number =>
      own.calls === 0 ? 0 : (weight(own) * own.bad) / own.calls;
    this.totals.calls++;
    this.totals.bad += Number(bad);
    this.totals.weight += weight(after) - weight(before);
    this.totals.badWeight += badWeight(after) - badWeight(before);
  }

  get counts(): Counts {
    return { ...this.totals, badWeight: Math.round(this.totals.badWeight * 1e4) / 1e4 };
  }
}
