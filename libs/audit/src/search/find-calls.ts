import { isOpen, type Filters } from '#contracts';
import { firstIdAt, limits } from '#kernel';
import { Prisma, type Db, type Keyring } from '#platform';
import { hashOfArgument, unindexed } from './argument-values.js';
import { olderHashOfArgument } from './older-argument-values.js';

const { sql, raw, join } = Prisma;

export interface Sought extends Filters {
  /** Only calls with a lesser id. */
  readonly cursor?: string;
  /** Only calls with a row in the seals after the first number, up to the second. */
  readonly sealed?: readonly [number, number];
}

type Condition = Prisma.Sql | false | '' | 0 | undefined;

const allOf = (conditions: readonly Condition[]): Prisma.Sql =>
  join([sql`true`, ...conditions.filter((condition) => typeof condition === 'object')], ' AND ');

/**
 * The ids of the calls that may match, newest first: those for `args` still need checking against their payloads.
 * One table leads, and the others are looked up by id. Left to itself, the planner would join whole partitions.
 */
export async function findCalls(db: Db, keyring: Keyring, sought: Sought, limit: number): Promise<string[]> {
  const { tool, principal, endUser, version, runId, parentId, status, errorCode, minDurationMs } = sought;
  const inBoth = [
    tool && sql`tool = ${tool}`,
    principal && sql`principal = ${principal}`,
    version && sql`version = ${version}`,
  ];
  const ofCall = [
    endUser && sql`end_user = ${endUser}`,
    runId && sql`run_id = ${runId}::uuid`,
    parentId && sql`parent_id = ${parentId}::uuid`,
    sought.ids && sql`id = ANY(${sought.ids}::uuid[])`,
  ];
  const ofOutcome = [
    status && !isOpen(status) && sql`status = ${status}`,
    errorCode && sql`error_code = ${errorCode}`,
    minDurationMs !== undefined && sql`duration_ms >= ${minDurationMs}`,
  ];
  const ids = (table: string, column: string, conditions: Condition[]): Prisma.Sql =>
    sql`SELECT ${raw(column)} AS id FROM ${raw(table)} WHERE ${allOf([...conditions, withinPeriod(column, sought)])}`;
  // OFFSET 0 keeps it a lookup.
  const has = (table: string, column: string, conditions: Condition[]): Prisma.Sql =>
    sql`EXISTS (SELECT FROM ${raw(table)} WHERE ${raw(column)} = lead.id AND ${allOf(conditions)} OFFSET 0)`;
  const checks = {
    call: [...inBoth, ...ofCall].some(Boolean) && has('invocations', 'id', [...inBoth, ...ofCall]),
    outcome: ofOutcome.some(Boolean) && has('outcomes', 'invocation_id', ofOutcome),
    ended: sought.ended && has('outcomes', 'invocation_id', []),
    open:
      status === 'running'
        ? sql`NOT ${has('outcomes', 'invocation_id', [])} AND NOT ${has('open_calls', 'id', [sql`status <> 'running'`])}`
        : status && isOpen(status) && has('open_calls', 'id', [sql`status = ${status}`]),
  };

  let lead: Prisma.Sql;
  if (sought.sealed) {
    const [after, upTo] = sought.sealed;
    lead = sql`SELECT DISTINCT id FROM seal_lists, unnest(ids) AS entry (id) WHERE number > ${after} AND number <= ${upTo}
      AND source IN ('invocations', 'outcomes', 'invocation_events') AND ${withinPeriod('id', sought)}`;
  } else if (status && isOpen(status)) {
    lead = ids('open_calls', 'id', [sql`status = ${status}`]);
    // A plain inline call has only a lease.
    const leased = sql`id = ANY(ARRAY(SELECT unnest(calls) FROM plain_leases))`;
    if (status === 'running') lead = sql`${lead} UNION ${ids('invocations', 'id', [leased])}`;
  } else if (sought.args.length > 0 && !runId && !parentId) {
    const withHash = (hash: bigint): Prisma.Sql =>
      sql`(${ids('argument_values', 'invocation_id', [sql`hash = ${hash}`])} ORDER BY id DESC)`;
    const rarest = await rarestOf(
      db,
      sought.args.map(
        (filter) =>
          sql`${withHash(hashOfArgument(keyring, filter))} UNION ALL ${withHash(olderHashOfArgument(keyring, filter))}`,
      ),
    );
    lead = sql`${rarest} UNION ALL ${withHash(unindexed)}`;
  } else if (checks.outcome && !ofCall.some(Boolean)) {
    lead = ids('outcomes', 'invocation_id', [...inBoth, ...ofOutcome]);
    // The planner takes slow calls to be commoner than they are, and would read the whole table for a page of them.
    const slowest = sql`FROM outcomes WHERE duration_ms >= ${minDurationMs} AND ${withinPeriod('invocation_id', sought)} ORDER BY duration_ms DESC LIMIT ${limits.rareCallsMax}`;
    const areRare =
      minDurationMs !== undefined &&
      (await countsOf(db, [sql`SELECT ${slowest}`]))[0] !== limits.rareCallsMax;
    if (areRare)
      lead = sql`SELECT id FROM (SELECT invocation_id AS id, * ${slowest}) AS slow WHERE ${allOf([...inBoth, ...ofOutcome])}`;
    checks.call = checks.outcome = false;
  } else {
    lead = ids('invocations', 'id', [...inBoth, ...ofCall]);
    checks.call = false;
  }
  const rows = await db.$queryRaw<{ id: string }[]>`
    SELECT id FROM (${lead}) AS lead WHERE ${allOf(Object.values(checks))} ORDER BY id DESC LIMIT ${limit}`;
  return rows.map(({ id }) => id);
}

function withinPeriod(column: string, { from, to, cursor }: Sought): Prisma.Sql {
  return allOf([
    from && sql`${raw(column)} >= ${firstIdAt(from)}::uuid`,
    to && sql`${raw(column)} < ${firstIdAt(to)}::uuid`,
    cursor && sql`${raw(column)} < ${cursor}::uuid`,
  ]);
}

async function rarestOf(db: Db, queries: readonly Prisma.Sql[]): Promise<Prisma.Sql | undefined> {
  if (queries.length === 1) return queries[0];
  const counts = await countsOf(
    db,
    queries.map((query) => sql`${query} ORDER BY id DESC LIMIT ${limits.rareCallsMax}`),
  );
  return queries[counts.indexOf(Math.min(...counts))];
}

async function countsOf(db: Db, queries: readonly Prisma.Sql[]): Promise<number[]> {
  const counts = queries.map((query) => sql`(SELECT count(*)::int FROM (${query}) AS found)`);
  const [row] = await db.$queryRaw<{ counts: number[] }[]>`SELECT ARRAY[${join(counts)}] AS counts`;
  return row?.counts ?? [];
}
