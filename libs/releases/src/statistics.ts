import { isFault } from '#audit';
import type { Statistics, StatisticsQuery, VersionStatistics } from '#contracts';
import { firstIdAt, limits } from '#kernel';
import type { Db } from '#platform';

/** For each version that was called in the period, newest first. It holds nothing of any payload. */
export async function statisticsOf(db: Db, tool: string, query: StatisticsQuery): Promise<Statistics> {
  const to = query.to ?? new Date(Date.now() + 1);
  const from = query.from ?? new Date(to.getTime() - limits.statisticsMsDefault);
  const [first, next] = [firstIdAt(from), firstIdAt(to)];
  const versions = await db.$queryRaw<VersionStatistics[]>`
    WITH calls AS MATERIALIZED (
      SELECT i.version, i.principal, i.at, status, error_code, run_ms,
             repairs = '' AND reason <> 'invalid_arguments' AS accurate,
             status = 'succeeded' AND error_code IS NULL AS good
      FROM invocations i LEFT JOIN outcomes o
        ON o.invocation_id = i.id AND o.invocation_id >= ${first}::uuid AND o.invocation_id < ${next}::uuid
      WHERE i.tool = ${tool} AND i.version IS NOT NULL AND i.id >= ${first}::uuid AND i.id < ${next}::uuid)
    SELECT version, count(*)::int AS calls,
      (avg(good::int) FILTER (WHERE good OR ${isFault}))::float8 AS "successRate",
      avg(accurate::int)::float8 AS "argumentAccuracy",
      percentile_disc(0.5) WITHIN GROUP (ORDER BY run_ms) AS "p50Ms",
      percentile_disc(0.95) WITHIN GROUP (ORDER BY run_ms) AS "p95Ms",
      (SELECT coalesce(json_agg(e), '[]') FROM (
         SELECT error_code AS code, count(*) AS calls FROM calls WHERE version = c.version AND error_code IS NOT NULL
         GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10) e) AS errors,
      (SELECT json_agg(p) FROM (
         SELECT principal, count(*) AS calls, to_char(max(at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS "lastAt"
         FROM calls WHERE version = c.version GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${limits.pageItemsDefault}) p) AS callers
    FROM calls c GROUP BY version ORDER BY version DESC`;
  const [choices] = await db.$queryRaw<Pick<Statistics, 'offered' | 'chosen'>[]>`
    SELECT count(*)::int AS offered, (count(*) FILTER (WHERE ${tool} = ANY(chosen)))::int AS chosen
    FROM run_outcomes WHERE run_id >= ${first}::uuid AND run_id < ${next}::uuid AND ${tool} = ANY(offered)`;
  return { from: from.toISOString(), to: to.toISOString(), offered: 0, chosen: 0, ...choices, versions };
}
