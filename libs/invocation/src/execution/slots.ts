/** Bounds how much of something this process has in use: an upstream's requests, or a worker's or a principal's calls. */
export class Slots {
  private readonly inUse = new Map<string, number>();

  /**
   * Gives the function that frees the slot, if there is one to take. A tool that can wait names itself as `sharer`, and
   * then never holds more than are left free. So however slow it is, there is room for the next tool.
   */
  take(
    pool: { readonly name: string; readonly maxConcurrent: number } | undefined,
    sharer?: string,
  ): (() => void) | undefined {
    if (!pool) return () => undefined;
    const count = (key: string): number => this.inUse.get(key) ?? 0;
    const own = `${pool.name} ${sharer}`;
    if (pool.maxConcurrent - count(pool.name) <= (sharer ? count(own) : 0)) return undefined;
    const add = (step: number): void => {
      for (const key of [pool.name, own]) {
        if (count(key) + step === 0) this.inUse.delete(key);
        else this.inUse.set(key, count(key) + step);
      }
    };
    add(1);
    return () => add(-1);
  }
}
