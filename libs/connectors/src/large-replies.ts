import { setImmediate } from 'node:timers/promises';
import { limits } from '#kernel';

/** The end of each line. A line takes the replies whose sizes are within a factor of two. */
const lines = new Map<number, Promise<void>>();

/** Awaited between two steps that cannot be sliced, so that other calls go on between them. */
type Breathe = () => Promise<void> | undefined;

/**
 * Reads large replies of a like size one after another. All side by side, their slices would add up, and so would their
 * memory. In one line, a smaller reply would wait for the largest.
 */
export function readInTurn<T>(size: number, read: (breathe: Breathe) => Promise<T>): Promise<T> {
  if (size < limits.largeReplyBytes) return read(() => undefined);
  const line = Math.floor(Math.log2(size));
  const result = Promise.resolve(lines.get(line))
    .then(() => setImmediate())
    .then(() => read(() => setImmediate()));
  lines.set(line, result.then(ignore, ignore));
  return result;
}

/** So that the last reply is not kept. */
const ignore = (): void => undefined;
