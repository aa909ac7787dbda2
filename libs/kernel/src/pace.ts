import { limits } from './limits.js';

/** Iterates a long list without holding the event loop. */
export async function* paced<T>(items: Iterable<T>): AsyncGenerator<T> {
  let sliceStart = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - sliceStart < limits.workSliceMs) continue;
    await new Promise((resolve) => setImmediate(resolve));
    sliceStart = performance.now();
  }
}
