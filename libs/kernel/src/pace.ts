import { limits } from './limits.js';

/** Keeps long work from holding the event loop. It takes as long a turn as others did, so that load cannot starve it. */
export class Pace {
  private sliceEnd = performance.now() + limits.workSliceMsMin;

  async yieldIfDue(): Promise<void> {
    const pausedAt = performance.now();
    if (pausedAt < this.sliceEnd) return;
    await new Promise((resolve) => setImmediate(resolve));
    const now = performance.now();
    this.sliceEnd = now + Math.min(limits.workSliceMsMax, Math.max(limits.workSliceMsMin, now - pausedAt));
  }
}

export async function* paced<T>(items: Iterable<T>): AsyncGenerator<T> {
  const pace = new Pace();
  for (const item of items) {
    yield item;
    await pace.yieldIfDue();
  }
}

/** Runs of items that weigh at most `weightMax` together. A heavier item stands alone. */
export function* batchesOf<T>(
  items: Iterable<T>,
  weightMax: number,
  weightOf: (item: T) => number,
): Generator<T[]> {
  let batch: T[] = [];
  let weight = 0;
  for (const item of items) {
    if (batch.length > 0 && weight + weightOf(item) > weightMax) {
      yield batch;
      [batch, weight] = [[], 0];
    }
    batch.push(item);
    weight += weightOf(item);
  }
  if (batch.length > 0) yield batch;
}
