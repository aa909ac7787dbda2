/** For work that others share, and that must go on where this waiter gives up. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const forget = whenAborted(signal, () => resolve(undefined));
    void work.then(resolve, reject).finally(forget);
  });
}

/** Acts once the signal is aborted, or now if it is. Returns what calls that off. */
export function whenAborted(signal: AbortSignal | undefined, act: () => void): () => void {
  if (signal?.aborted) act();
  else signal?.addEventListener('abort', act, { once: true });
  return () => signal?.removeEventListener('abort', act);
}
