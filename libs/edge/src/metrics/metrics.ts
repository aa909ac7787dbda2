import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { Executor, InFlight } from '#calls';
import { writeFaultSchema } from '#contracts';
import { limits, unlessAborted } from '#kernel';
import { countAwaitingApproval, queueTotals, slowQueues } from '#queue';
import type { Runtime } from '../runtime/runtime.js';
import { commitsToken } from '../runtime/providers.js';

/** Alerts use increase(), which misses the first event of a series that did not exist before. */
const alertedEvents = [
  'overloaded',
  'audit_unavailable',
  'outcome_lost',
  'rows_not_sealed',
  'redis_unavailable',
  'enqueue_failed',
];

/** docs/monitoring.md lists them. No label holds anything that a caller chooses. */
export function startMetrics({ platform, snapshots, get }: Runtime): Registry {
  const registry = new Registry();
  const named = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: `toolgate_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const gauge = (name: string, help: string, read: () => number | Promise<number>): Gauge =>
    new Gauge({
      ...named(name, help),
      async collect(): Promise<void> {
        this.set(await read());
      },
    });
  collectDefaultMetrics({ register: registry });

  const metered = new Set<string>();
  const labelOf = (tool = '(none)'): string =>
    metered.has(tool) || (metered.size < limits.meteredToolsMax && metered.add(tool)) ? tool : '(other)';
  const calls = new Counter(
    named('calls_total', 'Calls whose outcome this process recorded.', 'tool', 'status', 'code'),
  );
  const durations = new Histogram({
    ...named(
      'call_duration_seconds',
      'From arrival to outcome, waits included, of calls that were not refused.',
      'tool',
    ),
    buckets: [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600],
  });
  const commits = new Histogram({
    ...named('audit_commit_seconds', 'One shared commit of records and outcomes.'),
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5],
  });
  platform.observer = {
    ended({ tool: name, status, errorCode, durationMs }) {
      const tool = labelOf(name);
      calls.inc({ tool, status, code: errorCode });
      if (status !== 'refused' && durationMs !== undefined) durations.observe({ tool }, durationMs / 1000);
    },
    committed: (ms) => commits.observe(ms / 1000),
  };

  registry.registerMetric(
    new Counter({
      ...named('events_total', 'Events that are also logged, such as calls shed without a record.', 'event'),
      collect(): void {
        this.reset();
        for (const event of alertedEvents) this.inc({ event }, 0);
        for (const [event, count] of Object.entries(platform.events.counts())) this.inc({ event }, count);
      },
    }),
  );
  registry.registerMetric(
    new Gauge({
      ...named('breakers_open', 'Versions of a tool whose circuit is open in this process.', 'tool'),
      collect(): void {
        this.reset();
        for (const { name, versions } of snapshots.current.tools.values())
          for (const { served } of versions.values())
            if (get(Executor).isCircuitOpen(served)) this.inc({ tool: labelOf(name) });
      },
    }),
  );
  gauge('ready', '1 while the configuration is confirmed with Postgres.', () => Number(snapshots.fresh));
  registry.registerMetric(
    new Gauge({
      ...named('write_fault', '1 while Postgres takes no writes, for this cause.', 'cause'),
      collect(): void {
        for (const cause of writeFaultSchema.options)
          this.set({ cause }, Number(cause === platform.writeHealth.fault));
      },
    }),
  );
  gauge('in_flight', 'Calls, runs and jobs in progress.', () => get(InFlight).size);
  gauge(
    'audit_waiting',
    'Records and outcomes in line for a commit.',
    () => get(commitsToken).pendingEntries,
  );
  gauge(
    'audit_deferred',
    'Outcomes held in memory until Postgres takes them.',
    () => get(commitsToken).deferredEntries,
  );

  // Of the whole installation, so every process reports the same. NaN while Postgres is away.
  const { prisma } = platform;
  const inTime = <T>(read: Promise<T>): Promise<T | undefined> =>
    unlessAborted(read, AbortSignal.timeout(limits.databaseConnectMsMax)).catch(() => undefined);
  const shared = (name: string, help: string, read: () => Promise<number>): Gauge =>
    gauge(name, help, async () => (await inTime(read())) ?? NaN);
  const valueOf = (query: string) => async (): Promise<number> => {
    const [row] = await prisma.$queryRawUnsafe<{ value: number | null }[]>(
      `SELECT (${query})::float8 AS value`,
    );
    return row?.value ?? 0;
  };
  shared('queued_calls', 'Calls that wait for a worker.', async () => (await queueTotals(prisma)).waiting);
  shared(
    'queue_wait_seconds',
    'How long the oldest of them has waited.',
    async () => (await queueTotals(prisma)).waitedMs / 1000,
  );
  registry.registerMetric(
    new Gauge({
      ...named('stalled_calls', 'Calls that wait in a queue that has room, and does not move.', 'tool'),
      async collect(): Promise<void> {
        const queues = (await inTime(slowQueues(prisma))) ?? [];
        this.reset();
        for (const { tool, state, waiting } of queues)
          if (state === 'stalled') this.inc({ tool: labelOf(tool) }, waiting);
      },
    }),
  );
  shared('awaiting_approval', 'Calls that wait for a person.', () => countAwaitingApproval(prisma));
  shared(
    'seal_lag_seconds',
    'How long the oldest unsealed row has waited.',
    valueOf('SELECT extract(epoch FROM now() - at) FROM seal_queue ORDER BY id LIMIT 1'),
  );
  shared(
    'index_lag_seals',
    'Seals whose calls are not yet in search and statistics.',
    valueOf('SELECT (SELECT max(number) FROM seal_lists) - seal FROM index_mark'),
  );
  return registry;
}
