import type pg from 'pg';
import { failureCodes, limits } from '#kernel';
import { Prisma } from '#platform';

/** A bin is 9% wide, so a percentile is off by 5% at most. */
const binsPerDoubling = 8;
const digitsPerBin = 12;

/** Of an outcome or a rollup: it lowers a success rate. A workflow can fail with any code, that of its step. */
export const isFault = Prisma.sql`(error_code = ANY(${failureCodes}::text[]) OR status IN ('failed', 'unknown'))`;

export type Cut = 'all' | 'tool' | 'principal' | 'both';

/** Counts these calls' outcomes, at each grain and for each cut. `ids` is the text of an array. */
export async function addToRollups(db: pg.ClientBase, ids: string): Promise<void> {
  await db.query(
    `WITH minutes AS (
       SELECT to_timestamp(('x' || left(replace(invocation_id::text, '-', ''), 12))::bit(48)::bigint / 60000 * 60) AS at,
              tool, coalesce(version, 0) AS version, principal, status, coalesce(error_code, '') AS error_code, count(*) AS calls,
              coalesce(sum(('1e' || $3 * round($2 * ln(greatest(run_ms, 0) + 1.0::float8) / ln(2)))::numeric)
                       FILTER (WHERE run_ms IS NOT NULL), 0) AS latency
       FROM outcomes WHERE invocation_id = ANY($1) GROUP BY 1, 2, 3, 4, 5, 6)
     INSERT INTO rollups AS r
     SELECT grain, cut, date_trunc(grain, at, 'UTC'), CASE WHEN by_tool THEN tool ELSE '' END, CASE WHEN by_tool THEN version ELSE 0 END,
            CASE WHEN by_principal THEN principal ELSE '' END, status, error_code, sum(calls), sum(latency)
     FROM minutes, (VALUES ('minute'), ('hour'), ('day')) AS grains (grain),
          (VALUES ('all', false, false), ('tool', true, false), ('principal', false, true), ('both', true, true)) AS cuts (cut, by_tool, by_principal)
     WHERE grain <> 'minute' OR at >= $4
     GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
     ON CONFLICT ON CONSTRAINT rollups_pkey DO UPDATE SET calls = r.calls + excluded.calls, latency = r.latency + excluded.latency`,
    [ids, binsPerDoubling, digitsPerBin, oldestMinuteKept()],
  );
}

const oldestMinuteKept = (): Date => new Date(Date.now() - limits.minuteRollupsKeptMs - 60_000);

export async function dropRollups(db: pg.Pool, keptFrom: Date): Promise<void> {
  await db.query(
    `DELETE FROM rollups USING (VALUES ('minute', greatest($1::timestamptz, $2)), ('hour', $1), ('day', $1)) AS old (name, before)
     WHERE grain = name AND cut IN ('all', 'tool', 'principal', 'both') AND at < before`,
    [keptFrom, oldestMinuteKept()],
  );
}

/** For each share, the time within which that share of the histogram's calls ran. */
export function percentilesOf(histogram: string, shares: readonly number[]): (number | null)[] {
  const counts: number[] = [];
  for (let end = histogram.length; end > 0; end -= digitsPerBin)
    counts.push(Number(histogram.slice(Math.max(0, end - digitsPerBin), end)));
  const total = counts.reduce((sum, count) => sum + count, 0);
  return shares.map((share) => {
    let seen = 0;
    const bin = counts.findIndex((count) => (seen += count) >= share * total);
    return total === 0 ? null : Math.round(2 ** (bin / binsPerDoubling) - 1);
  });
}
