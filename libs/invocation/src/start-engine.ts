import { Recorder } from '#audit';
import { addressPolicy, guardedAgent, Webhook, type Outbound } from '#connectors';
import { limits } from '#kernel';
import {
  connectRedis,
  every,
  listen,
  noTracer,
  openJobQueue,
  startTracer,
  type Platform,
  type Settings,
  type Stop,
} from '#platform';
import type { Follower } from '#snapshot';
import { RateLimits } from './admission/rate-limits.js';
import { Cancellations } from './cancellations.js';
import { Executor } from './execution/executor.js';
import { ResultCache } from './execution/result-cache.js';
import { InFlight } from './in-flight.js';
import { Approvals } from './open-calls/approvals.js';
import { OwnCalls } from './open-calls/own-calls.js';
import { Runner } from './open-calls/runner.js';
import { callChannel } from './open-calls/step.js';
import { Store } from './open-calls/store.js';
import { Sweep } from './open-calls/sweep.js';
import { Watcher } from './open-calls/watcher.js';
import { Pipeline } from './pipeline.js';
import { Worker } from './queue/worker.js';

/** Everything that runs calls in one process. */
export interface Engine {
  readonly pipeline: Pipeline;
  readonly ownCalls: OwnCalls;
  readonly approvals: Approvals;
  readonly cancellations: Cancellations;
  readonly recorder: Recorder;
  readonly executor: Executor;
  readonly rateLimits: RateLimits;
  /** What a drain waits for. */
  readonly inFlight: InFlight;
  /** Makes this process a worker. */
  work(): Promise<void>;
  /** Takes no more jobs, answers those who wait, and settles once the calls in progress have ended. */
  readonly drain: Stop;
  /** Cuts whatever outlasted the drain. Such a call still gets its outcome, or goes back into the queue. */
  readonly cut: Stop;
  readonly close: Stop;
}

export async function startEngine(
  platform: Platform,
  follower: Follower,
  settings: Settings,
  mcp: Omit<Outbound, 'dispatcher'>,
): Promise<Engine> {
  const { tally, databaseUrl } = platform;
  const queue = await openJobQueue(platform, settings.redisUrl);
  const cacheOptions = {
    enableOfflineQueue: false,
    commandTimeout: limits.sharedCacheMsMax,
    maxRetriesPerRequest: 0,
  };
  const redis = settings.redisUrl ? await connectRedis(settings.redisUrl, tally, cacheOptions) : undefined;
  const dispatcher = guardedAgent(addressPolicy(settings.denyRanges));
  const webhook = settings.webhook && new Webhook(platform, dispatcher, settings.webhook);

  const tracer = settings.traces.url ? await startTracer(settings.traces.service) : noTracer;

  const outbound = { dispatcher, ...mcp };
  const inFlight = new InFlight();
  const recorder = new Recorder(platform);
  const rateLimits = new RateLimits(platform);
  const executor = new Executor(new ResultCache(platform, redis), tracer, platform.heldBytes, follower);
  const store = new Store(platform, queue);
  const runner = new Runner(store, executor, inFlight);
  const watcher = new Watcher(store);
  const ownCalls = new OwnCalls(store, watcher);
  const cancellations = new Cancellations(platform);
  const sweep = new Sweep(store, follower);
  const pipeline = new Pipeline({
    follower,
    outbound,
    rateLimits,
    recorder,
    executor,
    store,
    runner,
    watcher,
    ownCalls,
    inFlight,
    tracer,
  });
  const worker = new Worker({
    store,
    follower,
    outbound,
    slots: executor.slots,
    runner,
    sweep,
    inFlight,
    tracer,
    invoke: pipeline.invoke,
  });

  const report = (error: unknown): void => tally.note('sweep_failed', { err: error });
  const stops = [
    await listen(databaseUrl, callChannel, (notice) => {
      const [what, id] = notice.split(' ');
      if (what === 'cancel' && id) executor.stop(id, 'cancelled');
      else if (what === 'withdraw' && id) cancellations.hear(id);
      else watcher.wake(id);
    }),
    every(limits.leaseRenewEveryMs, () => runner.renewLeases(), report),
    every(limits.openCallSweepEveryMs, () => sweep.run(), report),
    every(limits.rateCleanupEveryMs, () => rateLimits.forgetEnded(), report),
    ...(webhook
      ? [
          every(
            limits.webhookPollMs,
            () => webhook.deliverDue(),
            (error) => tally.note('webhook_failed', { err: error }),
          ),
        ]
      : []),
  ];

  return {
    pipeline,
    ownCalls,
    cancellations,
    recorder,
    executor,
    rateLimits,
    inFlight,
    approvals: new Approvals(store),
    work: () => queue.work((id) => inFlight.track(worker.handle(id))),
    drain() {
      worker.stopping = true;
      queue.pause();
      watcher.close();
      return inFlight.drain();
    },
    cut() {
      executor.dropAll();
      return inFlight.drain();
    },
    async close() {
      await Promise.all(stops.map((stop) => stop()));
      redis?.disconnect();
      await Promise.all([
        recorder.close(),
        runner.close(),
        rateLimits.close(),
        store.close(),
        queue.close(),
        dispatcher.destroy(),
        tracer.close(),
      ]);
    },
  };
}
