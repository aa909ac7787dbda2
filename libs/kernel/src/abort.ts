/** What we use of an AbortSignal, so that a `Stopper` can stand in for one. */
export interface Signal {
  readonly aborted: boolean;
  readonly reason: unknown;
  addEventListener(type: 'abort', listener: () => void, options?: { once: true }): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

/** An AbortController and its signal in one, for each call. Node's own pair and its listeners cost a twentieth of a call. */
export class Stopper<Reason = undefined> implements Signal {
  aborted = false;
  reason: Reason | undefined;
  private listeners: (() => void)[] = [];

  abort(reason?: Reason): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.listeners) listener();
  }

  addEventListener(_type: 'abort', listener: () => void): void {
    this.listeners = [...this.listeners, listener];
  }

  removeEventListener(_type: 'abort', listener: () => void): void {
    this.listeners = this.listeners.filter((other) => other !== listener);
  }
}

/** For work that others share, and that must go on where this waiter gives up. */
export function unlessAborted<T>(work: Promise<T>, signal: Signal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const forget = whenAborted(signal, () => resolve(undefined));
    void work.then(resolve, reject).finally(forget);
  });
}

/** False where it was aborted first. */
export async function pause(ms: number, signal: Signal): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const passed = await unlessAborted(
    new Promise<true>((pass) => (timer = setTimeout(pass, ms, true))),
    signal,
  );
  clearTimeout(timer);
  return passed ?? false;
}

/** Acts once the signal is aborted, or now if it is. Returns what calls that off. */
export function whenAborted(signal: Signal | undefined, act: () => void): () => void {
  if (signal?.aborted) act();
  else signal?.addEventListener('abort', act, { once: true });
  return () => signal?.removeEventListener('abort', act);
}
