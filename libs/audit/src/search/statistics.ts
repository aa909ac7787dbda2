import type { Figures, Interval, OverTime, Traffic, TrafficQuery } from '#contracts';
import { fail, limits, ok, unitMs, type Result } from '#kernel';
import { Prisma, type Db } from '#platform';
import { say } from '../sentences.js';
import { isFault, percentilesOf, type Cut } from './rollups.js';

const { sql, raw, join } = Prisma;

const intervalMs = { minute: unitMs.m, hour: unitMs.h, day: unitMs.d };

const groupings = {
  tool: { tool: 'tool' },
  version: { tool: 'tool', version: 'nullif(version, 0)' },
  principal: { principal: 'principal' },
  error: { errorCode: 'error_code' },
};

const byStatus = raw(
  ['succeeded', 'failed', 'refused', 'unknown', 'cancelled']
    .map((status) => `coalesce(sum(calls) FILTER (WHERE status = '${status}'), 0)::float8 AS "${status}"`)
    .join(),
);

interface Summed extends Readonly<Figures['statuses']> {
  readonly degraded: number;
  /** The calls whose error the tool answers for. */
  readonly faults: number;
  readonly key: string;
  /** Null for the whole period. */
  readonly bucket: Date | null;
  readonly latency: string;
}

/** Calls that have ended, by the time that they started. The period is widened to whole intervals. */
export async function trafficOf(db: Db, query: TrafficQuery): Promise<Result<Traffic>> {
  const { by, tool, version, principal, utcOffset = 0 } = query;
  // No call lies outside these bounds, and Postgres takes no time far outside them.
  const clamp = (time: number): number => Math.min(Math.max(0, time), Date.now() + unitMs.d);
  const end = clamp(query.to?.getTime() ?? Date.now() + 1);
  const start = Math.min(end, clamp(query.from?.getTime() ?? end - limits.statisticsMsDefault));
  const hasMinutes = start >= Date.now() - limits.minuteRollupsKeptMs;
  const interval = query.interval ?? suitableInterval(end - start, hasMinutes);
  const [step, shift] = [intervalMs[interval], utcOffset * unitMs.h];
  const whole = (time: number, round: (steps: number) => number): Date =>
    new Date(round((time + shift) / step) * step - shift);
  const [from, to] = [whole(start, Math.floor), whole(end, Math.ceil)];
  if (interval === 'minute' && !hasMinutes)
    return fail('invalid_request', say('minutes_not_kept', { hours: limits.minuteRollupsKeptMs / unitMs.h }));
  if ((to.getTime() - from.getTime()) / step > limits.statisticsPointsMax)
    return fail('invalid_request', say('too_many_points', { max: limits.statisticsPointsMax, interval }));

  const rowsOf = (grouping?: typeof by): Prisma.Sql => {
    const cut = cutFor(
      Boolean(tool ?? version) || grouping === 'tool' || grouping === 'version',
      Boolean(principal) || grouping === 'principal',
    );
    const filters = [
      // The rollups' days are those of UTC.
      sql`grain = ${interval === 'day' && shift !== 0 ? 'hour' : interval} AND cut = ${cut}`,
      sql`at >= ${from.toISOString()}::text::timestamptz AND at < ${to.toISOString()}::text::timestamptz`,
      tool && sql`tool = ${tool}`,
      version && sql`version = ${version}`,
      principal && sql`principal = ${principal}`,
      grouping === 'error' && sql`error_code <> ''`,
    ];
    return sql`FROM rollups WHERE ${join(
      filters.filter((filter) => typeof filter === 'object'),
      ' AND ',
    )}`;
  };
  const sum = (columns: Record<string, string>, rows: Prisma.Sql): Promise<Summed[]> => {
    const key = raw(
      `json_build_object(${Object.entries(columns)
        .map(([name, column]) => `'${name}', ${column}`)
        .join()})::text`,
    );
    const grouped = Object.values(columns)
      .map((column) => `${column}, `)
      .join('');
    return db.$queryRaw`
      SELECT ${key} AS key, bucket, sum(latency)::text AS latency, ${byStatus},
        coalesce(sum(calls) FILTER (WHERE status = 'succeeded' AND error_code <> ''), 0)::float8 AS degraded,
        coalesce(sum(calls) FILTER (WHERE ${isFault}), 0)::float8 AS faults
      FROM (SELECT *, date_bin(${`${step} ms`}::text::interval, at, ${from.toISOString()}::text::timestamptz) AS bucket ${rows}) AS chosen
      GROUP BY ${raw(grouped)} ROLLUP (bucket) ORDER BY bucket`;
  };

  const groups: Traffic['groups'] = [];
  if (by) {
    const columns = raw(by === 'version' ? 'tool, version' : Object.values(groupings[by]).join());
    const busiest = sql`SELECT ${columns} ${rowsOf(by)} GROUP BY ${columns} ORDER BY sum(calls) DESC, ${columns} LIMIT ${query.limit}`;
    const rows = await sum(groupings[by], sql`${rowsOf(by)} AND (${columns}) IN (${busiest})`);
    for (const key of new Set(rows.map((row) => row.key)))
      groups.push({ ...(JSON.parse(key) as object), ...overTime(rows.filter((row) => row.key === key)) });
    groups.sort((a, b) => b.calls - a.calls);
  }
  return ok({
    from: from.toISOString(),
    to: to.toISOString(),
    interval,
    ...overTime(await sum({}, rowsOf())),
    groups,
  });
}

function suitableInterval(spanMs: number, hasMinutes: boolean): Interval {
  if (spanMs <= 4 * unitMs.h && hasMinutes) return 'minute';
  return spanMs <= 8 * unitMs.d ? 'hour' : 'day';
}

function cutFor(byTool: boolean, byPrincipal: boolean): Cut {
  if (byTool) return byPrincipal ? 'both' : 'tool';
  return byPrincipal ? 'principal' : 'all';
}

const overTime = (rows: readonly Summed[]): OverTime => ({
  ...figuresOf(rows.find(({ bucket, latency }) => !bucket && latency)),
  series: rows.flatMap((row) => (row.bucket ? { at: row.bucket.toISOString(), ...figuresOf(row) } : [])),
});

function figuresOf(row: Partial<Summed> = {}): Figures {
  const {
    succeeded = 0,
    failed = 0,
    refused = 0,
    unknown = 0,
    cancelled = 0,
    degraded = 0,
    faults = 0,
  } = row;
  const [p50Ms = null, p95Ms = null] = percentilesOf(row.latency ?? '0', [0.5, 0.95]);
  const good = succeeded - degraded;
  return {
    calls: succeeded + failed + refused + unknown + cancelled,
    succeeded: good,
    failed: failed + unknown + degraded,
    refused,
    statuses: { succeeded, failed, refused, unknown, cancelled },
    successRate: good + faults > 0 ? good / (good + faults) : null,
    p50Ms,
    p95Ms,
  };
}
