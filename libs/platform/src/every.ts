import { setTimeout as sleep } from 'node:timers/promises';

/** Ends something that was started, and settles once it has ended. */
export type Stop = () => Promise<void>;

/** Runs `task` with a pause before each run. Runs never overlap, and a failed one does not end the series. */
export function every(
  pauseMs: number,
  task: () => Promise<unknown>,
  onError: (error: unknown) => void,
): Stop {
  const stopping = new AbortController();
  const loop = (async (): Promise<void> => {
    while (await sleep(pauseMs, true, { signal: stopping.signal }).catch(() => false))
      await task().catch(onError);
  })();
  return () => {
    stopping.abort();
    return loop;
  };
}
