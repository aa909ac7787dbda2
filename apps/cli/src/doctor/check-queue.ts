import type { SlowQueue } from '#contracts';
import { limits } from '#kernel';
import { createPool, prismaOn } from '#platform';
import { slowQueues } from '#queue';
import { fine, type Finding, type Verdict } from './finding.js';

const verdicts: Readonly<Record<SlowQueue['state'], Verdict>> = {
  stalled: {
    level: 'fail',
    message: "It is stalled. Check that a worker runs, and the upstream's maxConcurrent and circuit breaker.",
  },
  failing: {
    level: 'warn',
    message: 'Its recent calls failed, and calls wait while its circuit breaker is open. Check the upstream.',
  },
  busy: { level: 'ok', message: 'It is busy. To go faster, raise maxConcurrent.' },
};

/** Needs tables that are up to date. */
export async function checkQueue(databaseUrl: string): Promise<Finding[]> {
  const pool = createPool(databaseUrl, { max: 1 });
  const prisma = prismaOn(pool);
  const queues = await slowQueues(prisma).finally(() => pool.end());
  if (queues.length === 0)
    return [{ subject: 'Queue', ...fine(`No call has waited over ${limits.queueSlowMs / 1000} s.`) }];
  return queues.map(({ tool, state, waiting, waitedMs, running, maxConcurrent }) => ({
    subject: `Queue ${tool}`,
    level: verdicts[state].level,
    message: `${waiting} waiting, the oldest for ${Math.round(waitedMs / 1000)} s; ${running} of ${maxConcurrent} running. ${verdicts[state].message}`,
  }));
}
