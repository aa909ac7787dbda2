import type { EventEmitter } from 'node:events';
import { createPostgresBackend, Queue, Worker } from 'bullmq';
import { limits, messageOf, OperatorError } from '#kernel';
import type { Platform } from './platform.js';
import { queueConnections } from './pools.js';
import { connectRedis } from './redis.js';

type Handler = (invocationId: string) => Promise<void>;

/** Hands invocation ids to workers. It may lose a job or deliver one twice: Postgres says what is to be done. */
export interface JobQueue {
  /** Returns at once, and never fails. */
  add(invocationId: string): void;
  work(handle: Handler): Promise<void>;
  /** Stops taking jobs, which leaves them to the other workers. */
  pause(): void;
  /** Closes the connections, without waiting for handlers. */
  close(): Promise<void>;
}

interface Closable extends Pick<EventEmitter, 'on'> {
  close(force?: boolean): Promise<void>;
}

type Consumer = Closable & Pick<Worker, 'pause' | 'resume' | 'isPaused'>;

interface Backend {
  readonly queue: Closable & Pick<Queue<string>, 'add'>;
  readonly reachable: () => boolean;
  readonly startWorker: (process: (job: { data: string }) => Promise<void>) => Promise<Consumer>;
  readonly disconnect?: () => void;
}

const name = 'calls';

const workerOptions = {
  concurrency: limits.jobsAtOnceMax,
  lockDuration: limits.leaseMs,
  stalledInterval: limits.leaseMs / 2,
  runRetryDelay: limits.commitRetryMs,
};

export async function openJobQueue(platform: Platform, redisUrl: string | undefined): Promise<JobQueue> {
  const backend = await (redisUrl ? onRedis(platform, redisUrl) : onPostgres(platform));
  const report = (error: unknown): void => platform.events.note('queue_error', { err: error });
  const notEnqueued = (cause: string): void => platform.events.note('enqueue_failed', { cause });
  backend.queue.on('error', report);
  let worker: Consumer | undefined;
  let pending = 0;
  let stopped = false;

  return {
    add(invocationId) {
      if (!backend.reachable()) return notEnqueued('not connected');
      if (pending >= limits.enqueuesPendingMax) return notEnqueued('too many unanswered');
      pending++;
      // A server that hangs raises no error. The job still counts as pending, since the client holds it.
      const timer = setTimeout(notEnqueued, limits.enqueueMsMax, 'timed out').unref();
      void backend.queue
        .add(name, invocationId, { removeOnComplete: true, removeOnFail: true })
        .catch((error: unknown) => notEnqueued(messageOf(error)))
        .finally(() => {
          clearTimeout(timer);
          pending--;
        });
    },
    async work(handle) {
      const started = await backend.startWorker((job) => handle(job.data).catch(report));
      worker = started;
      started.on('error', (error) => {
        report(error);
        if (started.isPaused()) return;
        // After any error but a refused connection BullMQ fetches again at once, which would take the whole CPU.
        started.pause(true).catch(report);
        setTimeout(() => void (stopped || started.resume()), limits.commitRetryMs).unref();
      });
    },
    pause() {
      stopped = true;
      worker?.pause(true).catch(report);
    },
    async close() {
      stopped = true;
      const closed = Promise.all([worker?.close(true), backend.queue.close()]);
      backend.disconnect?.();
      await closed;
    },
  };
}

async function onRedis({ id, events }: Platform, url: string): Promise<Backend> {
  const connection = await connectRedis(url, events, { maxRetriesPerRequest: null });
  const options = { connection, prefix: `toolgate:${id}` };
  return {
    queue: new Queue<string>(name, options),
    reachable: () => connection.status === 'ready',
    startWorker: (process) =>
      Promise.resolve(new Worker<string>(name, process, { ...options, ...workerOptions })),
    disconnect: () => connection.disconnect(),
  };
}

async function onPostgres({ databaseUrl }: Platform): Promise<Backend> {
  const connection = {
    connectionString: databaseUrl,
    application_name: 'toolgate',
    keepAlive: true,
    max: queueConnections.adding,
    migrate: true,
  };
  let worker: Pick<Worker, 'disconnect'> | undefined;
  return {
    queue: await whenReady(new Queue(name, { connection }, createPostgresBackend)),
    reachable: () => true,
    async startWorker(process) {
      const started = await whenReady(
        new Worker(
          name,
          process,
          { connection: { ...connection, max: queueConnections.working }, ...workerOptions },
          createPostgresBackend,
        ),
      );
      worker = started;
      return started;
    },
    // Closing alone leaves the timer of its wait for a job, which can be an hour.
    disconnect: () => void worker?.disconnect().catch(() => undefined),
  };
}

/** The Postgres backend never tries its first connection again, so a failure there has to end the start. */
async function whenReady<T extends Closable & { waitUntilReady(): Promise<unknown> }>(part: T): Promise<T> {
  try {
    await part.waitUntilReady();
    return part;
  } catch (error) {
    await part.close(true);
    throw new OperatorError(`Cannot set up the queue in Postgres: ${messageOf(error)}`);
  }
}
