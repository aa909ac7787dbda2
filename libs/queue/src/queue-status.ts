import type { SlowQueue, ToolSettings } from '#contracts';
import { failureCodes, limits, readStored } from '#kernel';
import { Prisma, type Db } from '#platform';

// A workflow that waits for its steps is queued too, but needs no worker.
const queued = Prisma.sql`FROM open_calls WHERE status = 'queued' AND awaits IS NULL`;
const longestWaitMs = Prisma.sql`max(1000 * extract(epoch FROM now() - due_at) + queue_timeout_ms)::float8`;

/** How many of a tool's calls workers may run at once. */
export const roomOf = (tool?: ToolSettings): number => tool?.maxConcurrent ?? limits.toolConcurrencyDefault;

export const countAwaitingApproval = (db: Db): Promise<number> =>
  db.openCall.count({ where: { status: 'awaiting_approval' } });

/** The calls that wait for a worker, over all tools. */
export async function queueTotals(db: Db): Promise<{ waiting: number; waitedMs: number }> {
  const [totals = { waiting: 0, waitedMs: 0 }] = await db.$queryRaw<{ waiting: number; waitedMs: number }[]>`
    SELECT count(*)::int AS waiting, coalesce(${longestWaitMs}, 0) AS "waitedMs" ${queued}`;
  return totals;
}

interface Counts extends Pick<SlowQueue, 'tool' | 'waiting' | 'waitedMs' | 'running'> {
  /** Of the calls that were ahead of those that wait now, how many ran to their end lately. */
  readonly ended: number;
  readonly failed: number;
  readonly inWorkers: number;
}

/** The tools whose oldest queued call has waited long, and why. Stalled ones come first. */
export async function slowQueues(db: Db): Promise<SlowQueue[]> {
  // Ids are in order of arrival. A later call that ended ran inline, and says nothing of the queue.
  const rows = await db.$queryRaw<Counts[]>`
    SELECT tool, waiting, round(waited) AS "waitedMs", running, "inWorkers", ended, failed
    FROM (
      SELECT tool, count(*)::int AS waiting, ${longestWaitMs} AS waited, min(id::text COLLATE "C")::uuid AS oldest
      ${queued} GROUP BY tool HAVING ${longestWaitMs} > ${limits.queueSlowMs}
    ) AS queue, LATERAL (
      SELECT count(*)::int AS running, count(*) FILTER (WHERE NOT inline)::int AS "inWorkers"
      FROM open_calls WHERE status = 'running' AND tool = queue.tool AND due_at > now()
    ) AS leased, LATERAL (
      SELECT count(*)::int AS ended, count(*) FILTER (WHERE error_code = ANY(${failureCodes}::text[]))::int AS failed
      FROM outcomes WHERE tool = queue.tool AND at > now() - ${limits.queueSlowMs} * interval '1 ms'
        AND invocation_id < oldest AND status IN ('succeeded', 'failed', 'unknown')
    ) AS recent
    ORDER BY waited DESC`;
  if (rows.length === 0) return [];
  const tools = await db.tool.findMany({ where: { name: { in: rows.map(({ tool }) => tool) } } });
  const settings = new Map(tools.map((tool) => [tool.name, readStored<ToolSettings>(tool.settings)]));
  return rows
    .map((row) => withState(row, roomOf(settings.get(row.tool))))
    .sort((a, b) => Number(b.state === 'stalled') - Number(a.state === 'stalled'));
}

function withState({ ended, failed, inWorkers, ...queue }: Counts, maxConcurrent: number): SlowQueue {
  // Between one short call and the next, a busy queue is below its limit for a moment.
  if (queue.running >= maxConcurrent || ended > failed) return { ...queue, maxConcurrent, state: 'busy' };
  // Workers that run some of its calls, and start no more, have met the upstream's limit.
  return { ...queue, maxConcurrent, state: failed > 0 ? 'failing' : inWorkers > 0 ? 'busy' : 'stalled' };
}
