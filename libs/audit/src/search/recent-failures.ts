import type { TurnRecord } from '#contracts';
import { firstIdAt, limits, type ErrorCode } from '#kernel';
import type { Db } from '#platform';
import { readEvidence } from '../rows.js';
import { isFault } from './rollups.js';

/** The calls of one version that have ended. */
export interface RecentCalls {
  readonly tool: string;
  readonly version: number;
  readonly calls: number;
  readonly good: number;
  /** Those whose error the tool answers for. */
  readonly faults: number;
  readonly answered: number;
  readonly unanswered: number;
  /** Of the tool's latest attempt that failed. */
  readonly errorCode: ErrorCode | null;
  readonly status: number | null;
}

/** `from` is a whole minute. */
export function recentCalls(db: Db, from: Date): Promise<RecentCalls[]> {
  const since = from.toISOString();
  return db.$queryRaw`
    SELECT recent.*, error_code AS "errorCode", upstream_status AS status FROM (
      SELECT tool, version, sum(calls)::int AS calls,
             coalesce(sum(calls) FILTER (WHERE status = 'succeeded' AND error_code = ''), 0)::int AS good,
             coalesce(sum(calls) FILTER (WHERE ${isFault}), 0)::int AS faults,
             coalesce(sum(calls) FILTER (WHERE error_code IN ('', 'upstream_error')), 0)::int AS answered,
             coalesce(sum(calls) FILTER (WHERE error_code IN ('upstream_unreachable', 'timeout')), 0)::int AS unanswered
      FROM rollups WHERE grain = 'minute' AND cut = 'tool' AND at >= ${since}::text::timestamptz GROUP BY tool, version
    ) AS recent LEFT JOIN LATERAL (
      SELECT error_code, upstream_status FROM outcomes
      WHERE faults > good AND tool = recent.tool AND at >= ${since}::text::timestamptz AND invocation_id >= ${firstIdAt(from)}::uuid
        AND status <> 'refused' AND error_code IS NOT NULL ORDER BY at DESC LIMIT 1
    ) AS latest ON true`;
}

export interface RecentTurns {
  readonly upstream: string;
  readonly turns: number;
  readonly failed: number;
  /** Of the latest that failed, if it was answered. */
  readonly status?: number;
}

/** For each model upstream: how many turns it was asked for, and how many it failed, whether or not a fallback answered. */
export async function recentTurns(db: Db, from: Date): Promise<RecentTurns[]> {
  const runs = await db.runOutcome.findMany({
    where: { runId: { gte: firstIdAt(from) }, status: { not: 'cancelled' } },
    select: { turns: true },
    orderBy: { runId: 'desc' },
    take: limits.recentRunsMax,
  });
  const counts = new Map<string, RecentTurns>();
  for (const { upstream: answerer, faults } of runs
    .toReversed()
    .flatMap(({ turns }) => readEvidence<TurnRecord[]>(turns) ?? [])) {
    const causes = new Map(faults.map(({ upstream, cause }) => [upstream, cause]));
    if (answerer) causes.set(answerer, '');
    for (const [upstream, cause] of causes) {
      const { turns = 0, failed = 0, status } = counts.get(upstream) ?? {};
      const latest = cause ? Number(/answered (\d+)/.exec(cause)?.[1]) || undefined : status;
      counts.set(upstream, {
        upstream,
        turns: turns + 1,
        failed: failed + Number(cause !== ''),
        status: latest,
      });
    }
  }
  return [...counts.values()];
}
