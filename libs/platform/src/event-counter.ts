import { limits } from '#kernel';
import type { Log } from './log.js';

/** Counts events that can come in floods, and logs each kind at a bounded rate. */
export class EventCounter {
  private readonly totals = new Map<string, number>();
  private readonly unlogged = new Map<string, { count: number; latest: object }>();

  constructor(private readonly log: Log) {}

  note(event: string, fields: object = {}): void {
    this.totals.set(event, (this.totals.get(event) ?? 0) + 1);
    const waiting = this.unlogged.get(event);
    if (waiting) this.unlogged.set(event, { count: waiting.count + 1, latest: fields });
    else this.write(event, 1, fields);
  }

  counts(): Record<string, number> {
    return Object.fromEntries(this.totals);
  }

  private write(event: string, count: number, fields: object): void {
    this.log.warn({ ...fields, count, total: this.totals.get(event) }, event);
    this.unlogged.set(event, { count: 0, latest: {} });
    setTimeout(() => {
      const waiting = this.unlogged.get(event);
      this.unlogged.delete(event);
      if (waiting?.count) this.write(event, waiting.count, waiting.latest);
    }, limits.repeatedLogEveryMs).unref();
  }
}
