import type { EventEmitter } from 'node:events';
import { createPostgresBackend, Queue, runMigrations, Worker } from 'bullmq';
import { limits, messageOf, OperatorError } from '#kernel';
import type { Platform } from './platform.js';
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

type Producer = Closable & Pick<Queue<string>, 'add'>;

/** Each `open…` calls back once its part exists. On Redis that may be long after the start, which does not wait. */
interface Backend {
  openQueue(use: (queue: Producer) => void): Promise<void> | void;
  openWorker(
    process: (job: { data: string }) => Promise<void>,
    use: (worker: Consumer) => void,
  ): Promise<void> | void;
  reachable(): boolean;
  disconnect(): void;
}

const name = 'calls';

const workerOptions = {
  concurrency: limits.jobsAtOnceMax,
  lockDuration: limits.leaseMs,
  stalledInterval: limits.leaseMs / 2,
  runRetryDelay: limits.commitRetryMs,
};

export async function openJobQueue(platform: Platform, redisUrl: string | undefined): Promise<JobQueue> {
  const backend = redisUrl ? await onRedis(platform, redisUrl) : onPostgres(platform);
  const report = (error: unknown): void => platform.events.note('queue_error', { err: error });
  const notEnqueued = (cause: string): void => platform.events.note('enqueue_failed', { cause });
  let queue: Producer | undefined;
  let worker: Consumer | undefined;
  let pending = 0;
  let stopped = false;
  await backend.openQueue((opened) => (queue = opened).on('error', report));

  function adopt(started: Consumer): void {
    worker = started;
    if (stopped) started.pause(true).catch(report);
    started.on('error', (error) => {
      report(error);
      if (started.isPaused()) return;
      // After any error but a refused connection BullMQ fetches again at once, which would take the whole CPU.
      started.pause(true).catch(report);
      setTimeout(() => void (stopped || started.resume()), limits.commitRetryMs).unref();
    });
  }

  return {
    add(invocationId) {
      if (!queue || !backend.reachable()) return notEnqueued('not connected');
      if (pending >= limits.enqueuesPendingMax) return notEnqueued('too many unanswered');
      pending++;
      // A server that hangs raises no error. The job still counts as pending, since the client holds it.
      const timer = setTimeout(notEnqueued, limits.enqueueMsMax, 'timed out').unref();
      void queue
        .add(name, invocationId, { removeOnComplete: true, removeOnFail: true })
        .catch((error: unknown) => notEnqueued(messageOf(error)))
        .finally(() => {
          clearTimeout(timer);
          pending--;
        });
    },
    async work(handle) {
      await backend.openWorker((job) => handle(job.data).catch(report), adopt);
    },
    pause() {
      stopped = true;
      worker?.pause(true).catch(report);
    },
    async close() {
      stopped = true;
      const closed = Promise.all([worker?.close(true), queue?.close()]);
      backend.disconnect();
      await closed;
    },
  };
}

async function onRedis({ id, events }: Platform, url: string): Promise<Backend> {
  const redis = await connectRedis(url, events, { maxRetriesPerRequest: null });
  // The braces keep a queue's keys in one slot. A cluster needs that, also behind a proxy that hides it.
  const prefix = `toolgate:{${id}}`;
  return {
    openQueue: (use) =>
      void redis.opened.then((connection) => use(new Queue<string>(name, { connection, prefix }))),
    openWorker: (process, use) =>
      void redis.opened.then((connection) =>
        use(new Worker<string>(name, process, { connection, prefix, ...workerOptions })),
      ),
    reachable: () => redis.client?.status === 'ready',
    disconnect: () => redis.disconnect(),
  };
}

/** BullMQ gets our pools, since its own would put the schema in the login, where PgBouncer refuses it. */
function onPostgres({ pools }: Platform): Backend {
  let worker: Pick<Worker, 'disconnect'> | undefined;
  return {
    async openQueue(use) {
      const connection = pools.get('addingJobs');
      const client = await connection.connect().catch(cannotSetUp);
      await runMigrations(client)
        .catch(cannotSetUp)
        .finally(() => client.release());
      use(await whenReady(new Queue(name, { connection }, createPostgresBackend)));
    },
    async openWorker(process, use) {
      const options = { connection: pools.get('takingJobs'), ...workerOptions };
      const started = await whenReady(new Worker(name, process, options, createPostgresBackend));
      worker = started;
      use(started);
    },
    reachable: () => true,
    // Closing alone leaves the timer of its wait for a job, which can be an hour.
    disconnect: () => void worker?.disconnect().catch(() => undefined),
  };
}

function cannotSetUp(error: unknown): never {
  throw new OperatorError(`Cannot set up the queue in Postgres: ${messageOf(error)}`);
}

/** The Postgres backend never tries its first connection again, so a failure there has to end the start. */
async function whenReady<T extends Closable & { waitUntilReady(): Promise<unknown> }>(part: T): Promise<T> {
  // BullMQ prints an error that nobody listens for, with the whole connection. This one is reported below.
  part.on('error', () => undefined);
  try {
    await part.waitUntilReady();
    return part;
  } catch (error) {
    await part.close(true);
    return cannotSetUp(error);
  }
}
