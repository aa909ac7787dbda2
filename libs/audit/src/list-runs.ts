import {
  toPage,
  type Page,
  type RunRecord,
  type RunsQuery,
  type RunSummary,
  type TurnRecord,
} from '#contracts';
import {
  errorCodes,
  fail,
  firstIdAt,
  isId,
  limits,
  ok,
  readStored,
  type ErrorCode,
  type Result,
} from '#kernel';
import { Prisma, type Db } from '#platform';
import { maskTranscript } from './mask-payloads.js';
import type { Reader } from './read-records.js';
import type { RunEntry, Transcript } from './run-entries.js';
import { say } from './sentences.js';

interface Selected extends Omit<RunSummary, 'startedAt' | 'error' | 'tokens'> {
  startedAt: Date;
  errorCode: ErrorCode | null;
  turns: string;
}

const { sql } = Prisma;

// A run whose process died has no outcome. Its calls have theirs.
const statusOfRun = (): Prisma.Sql =>
  sql`coalesce(o.status, CASE WHEN r.id < ${firstIdAt(Date.now() - limits.runMsMax)}::uuid THEN 'failed' ELSE 'running' END)`;

/** Newest first. */
export async function listRuns(db: Db, query: RunsQuery): Promise<Page<RunSummary>> {
  const { agent, principal, endUser, status, from, to, cursor, limit } = query;
  const filters = [
    agent && sql`r.agent = ${agent}`,
    principal && sql`r.principal = ${principal}`,
    endUser && sql`r.end_user = ${endUser}`,
    status && sql`${statusOfRun()} = ${status}`,
    from && sql`r.id >= ${firstIdAt(from)}::uuid`,
    to && sql`r.id < ${firstIdAt(to)}::uuid`,
    cursor && sql`r.id < ${cursor}::uuid`,
  ].filter((filter) => typeof filter === 'object');
  return toPage((await selectRuns(db, filters, limit + 1)).map(summaryOf), limit, (run) => run.id);
}

export async function getRun(db: Db, id: string, { payloads }: Reader): Promise<Result<RunRecord>> {
  const [row] = isId(id) ? await selectRuns(db, [sql`r.id = ${id}::uuid`], 1) : [];
  if (!row) return fail('not_found', say('no_such_run'));
  // Without an outcome there is no digest that a transcript could be verified by.
  const shown = payloads === 'all' && row.durationMs !== null;
  const payload = shown && (await db.payload.findFirst({ where: { invocationId: id, part: 'transcript' } }));
  const { turns: added, ...transcript }: Partial<Transcript> = payload
    ? await maskTranscript(readStored<Transcript>(payload.body))
    : {};
  const turns = readStored<TurnRecord[]>(row.turns).map((turn, index) => ({
    ...turn,
    messages: added?.[index],
  }));
  return ok({ ...summaryOf(row), ...transcript, turns });
}

/** The writes that were accepted in the last so many runs of the same request. */
export function writesOfEarlierRuns(
  db: Db,
  { id, principal, requestDigest }: Pick<RunEntry, 'id' | 'principal' | 'requestDigest'>,
  runs: number,
): Promise<{ id: string; tool: string }[]> {
  const since = firstIdAt(Date.now() - limits.retryWindowMs);
  return db.$queryRaw`
    SELECT i.id, i.tool FROM invocations i LEFT JOIN outcomes o ON o.invocation_id = i.id
    WHERE i.id >= ${since}::uuid AND i.effect = 'write' AND o.status IS DISTINCT FROM 'refused' AND i.run_id IN (
      SELECT id FROM runs WHERE principal = ${principal} AND id >= ${since}::uuid AND id <> ${id}::uuid
        AND request_digest = ${requestDigest.toString('hex')} ORDER BY id DESC LIMIT ${runs})
    ORDER BY i.id`;
}

function selectRuns(db: Db, filters: readonly Prisma.Sql[], limit: number): Promise<Selected[]> {
  return db.$queryRaw<Selected[]>`
    SELECT r.id, r.agent, ${statusOfRun()} AS status, r.principal, r.end_user AS "endUser", r.key_id AS "keyId", r.revision,
           r.trace_id AS "traceId", r.at AS "startedAt", o.duration_ms AS "durationMs", o.error_code AS "errorCode",
           coalesce(o.offered, '{}') AS offered, coalesce(o.chosen, '{}') AS chosen, coalesce(o.turns, '[]') AS turns
    FROM runs r LEFT JOIN run_outcomes o ON o.run_id = r.id
    WHERE ${Prisma.join([sql`true`, ...filters], ' AND ')}
    ORDER BY r.id DESC LIMIT ${limit}`;
}

function summaryOf({ errorCode, turns, startedAt, ...row }: Selected): RunSummary {
  const tokens = { input: 0, output: 0 };
  for (const turn of readStored<TurnRecord[]>(turns)) {
    tokens.input += turn.tokens.input;
    tokens.output += turn.tokens.output;
  }
  const code = errorCode ?? (row.status === 'failed' ? 'interrupted' : undefined);
  return {
    ...row,
    startedAt: startedAt.toISOString(),
    tokens,
    error: code && { code, message: errorCodes[code].meaning },
  };
}
