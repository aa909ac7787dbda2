import { setTimeout as sleep } from 'node:timers/promises';
import { limits, unlessAborted } from '#kernel';
import type { Log } from './log.js';

/** Ends something that was started, and settles once it has ended. */
export type Stop = () => Promise<void>;

/** Runs `task` with a pause before each run. Runs never overlap, and a failed one does not end the series. */
export function every(
  pauseMs: number,
  task: (stopping: AbortSignal) => unknown,
  onError: (error: unknown) => void,
): Stop {
  const stopping = new AbortController();
  const loop = (async (): Promise<void> => {
    while (await sleep(pauseMs, true, { signal: stopping.signal }).catch(() => false)) {
      try {
        await task(stopping.signal);
      } catch (error) {
        onError(error);
      }
    }
  })();
  return () => {
    stopping.abort();
    return loop;
  };
}

/** Waits for parts to stop. One that fails or hangs does not keep the others running. */
export async function stopWithin(
  { log }: { log: Log },
  stopping: readonly Promise<unknown>[],
): Promise<void> {
  const stopped = stopping.map((part) =>
    part.catch((error: unknown) => log.error({ err: error }, 'stop_failed')),
  );
  await unlessAborted(Promise.all(stopped), AbortSignal.timeout(limits.stopMsMax));
}
