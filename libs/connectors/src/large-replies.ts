import { setImmediate } from 'node:timers/promises';
import { limits } from '#kernel';

let last: Promise<unknown> = Promise.resolve();

/** Awaited between two steps that cannot be sliced, so that other calls go on between them. */
export type Breathe = () => Promise<void> | undefined;

/** Reads large replies one after another. Side by side, their slices would add up, and so would their memory. */
export function readInTurn<T>(size: number, read: (breathe: Breathe) => Promise<T>): Promise<T> {
  if (size < limits.largeReplyBytes) return read(() => undefined);
  const result = last.then(() => setImmediate()).then(() => read(() => setImmediate()));
  last = result.then(ignore, ignore);
  return result;
}

/** So that the last reply is not kept. */
const ignore = (): void => undefined;
