/** Work that a stop should wait for. */
export class InFlight {
  /** Long work should then stop where it safely can. */
  draining = false;
  private readonly work = new Set<Promise<unknown>>();

  get size(): number {
    return this.work.size;
  }

  track<T>(promise: Promise<T>): Promise<T> {
    const forget = (): unknown => this.work.delete(promise);
    this.work.add(promise);
    promise.then(forget, forget);
    return promise;
  }

  async drain(): Promise<void> {
    this.draining = true;
    while (this.work.size > 0) await Promise.allSettled(this.work);
  }
}
