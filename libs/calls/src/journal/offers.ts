import { limits } from '#kernel';
import type { JobQueue } from '#platform';

/** Has workers look at the queue that a call is in: this process's own at once, and the others through a job. */
export class Offers {
  /** Set where this process has a worker. Without `tool`, it must read the call to know its queue. */
  toOwnWorker?: (id: string, tool?: string) => void;
  /** The queues that have just had a job, each with a call that was offered since. */
  private readonly recent = new Map<string, string | undefined>();

  constructor(private readonly jobs: Pick<JobQueue, 'add'>) {}

  offer(id: string, tool?: string): void {
    this.toOwnWorker?.(id, tool);
    this.addJob(id, tool ?? id);
  }

  /** A job costs more than a call, and one serves all the calls that wait in its queue. */
  private addJob(id: string, queue: string): void {
    if (this.recent.has(queue)) return void this.recent.set(queue, id);
    this.recent.set(queue, undefined);
    this.jobs.add(id);
    const afterPause = (): void => {
      const since = this.recent.get(queue);
      this.recent.delete(queue);
      if (since) this.addJob(since, queue);
    };
    return void setTimeout(
      afterPause,
      this.toOwnWorker ? limits.jobPauseMsBesideWorker : limits.jobPauseMs,
    ).unref();
  }
}
