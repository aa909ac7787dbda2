import { limits } from './limits.js';

/** Iterates a long list without holding the event loop. It takes as long a turn as others did, so that load cannot starve it. */
export async function* paced<T>(items: Iterable<T>): AsyncGenerator<T> {
  let sliceEnd = performance.now() + limits.workSliceMsMin;
  for (const item of items) {
    yield item;
    const pausedAt = performance.now();
    if (pausedAt < sliceEnd) continue;
    await new Promise((resolve) => setImmediate(resolve));
    const now = performance.now();
    sliceEnd = now + Math.min(limits.workSliceMsMax, Math.max(limits.workSliceMsMin, now - pausedAt));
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
