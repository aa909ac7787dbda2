/** Work that a stop should wait for. */
export class InFlight {
  private readonly work = new Set<Promise<unknown>>();

  track<T>(promise: Promise<T>): Promise<T> {
    const tracked = promise.finally(() => this.work.delete(tracked));
    this.work.add(tracked);
    return tracked;
  }

  async drain(): Promise<void> {
    while (this.work.size > 0) await Promise.allSettled(this.work);
  }
}
