import type { ServedUpstream } from '#snapshot';

/** Bounds this process's requests to each upstream, so that one that hangs cannot take all its sockets and memory. */
export class UpstreamSlots {
  private readonly inUse = new Map<string, number>();

  /** Gives the function that frees the slot, if there is one to take. */
  take(upstream: ServedUpstream | undefined): (() => void) | undefined {
    if (!upstream) return () => undefined;
    const { name, maxConcurrent } = upstream;
    const add = (step: number): void => void this.inUse.set(name, (this.inUse.get(name) ?? 0) + step);
    if ((this.inUse.get(name) ?? 0) >= maxConcurrent) return undefined;
    add(1);
    return () => add(-1);
  }
}
