import {
  isOpen,
  toPage,
  type Status,
  type DecidingRule,
  type InvocationRecord,
  type Page,
  type RecordsQuery,
} from '#contracts';
import {
  errorCodes,
  fail,
  firstIdAt,
  isId,
  limits,
  ok,
  paced,
  readStored,
  type ErrorCode,
  type Result,
} from '#kernel';
import { Prisma, type Db } from '#platform';
import type { ArgumentsPayload, OutcomePayload } from './entries.js';

/** An approver has `waiting` of both. */
export interface Reader {
  readonly calls: 'all' | 'waiting';
  /** Payloads include error messages and repair paths, which can quote the arguments or the reply. */
  readonly payloads: 'all' | 'waiting' | 'none';
}

type Copied =
  | 'id'
  | 'tool'
  | 'version'
  | 'principal'
  | 'endUser'
  | 'keyId'
  | 'protocol'
  | 'effect'
  | 'pin'
  | 'arm'
  | 'rolloutId'
  | 'revision'
  | 'reason'
  | 'status'
  | 'attempts'
  | 'upstreamStatus'
  | 'traceId'
  | 'parentId'
  | 'runId';

interface Selected extends Pick<InvocationRecord, Copied> {
  startedAt: Date;
  finishedAt: Date | null;
  rule: string | null;
  repairs: string;
  errorCode: ErrorCode | null;
  durationMs: number | null;
  cached: boolean | null;
  hasOutcomePayload: boolean;
  payloadBytes: number;
}

// A plain inline call has no working state.
const openStatus = Prisma.sql`coalesce(w.status, 'running')`;

function hasStatus(status: Status): Prisma.Sql {
  if (status === 'running') return Prisma.sql`o.invocation_id IS NULL AND ${openStatus} = 'running'`;
  return isOpen(status) ? Prisma.sql`w.status = ${status}` : Prisma.sql`o.status = ${status}`;
}

const scopeOf = ({ calls }: Reader): Prisma.Sql =>
  calls === 'all' ? Prisma.sql`true` : hasStatus('awaiting_approval');

/** Newest first. */
export async function listRecords(
  db: Db,
  query: RecordsQuery,
  reader: Reader,
): Promise<Page<InvocationRecord>> {
  const rows = await selectEvidence(db, [scopeOf(reader), ...filtersOf(query)], query.limit + 1);
  let bytes = 0;
  const overflow =
    reader.payloads !== 'none'
      ? rows.findIndex((row) => (bytes += row.payloadBytes) > limits.pagePayloadBytesMax)
      : -1;
  const page = toPage(rows, overflow < 1 ? query.limit : Math.min(overflow, query.limit), (row) => row.id);
  return { items: await toRecords(db, page.items, reader), nextCursor: page.nextCursor };
}

export async function getRecord(db: Db, id: string, reader: Reader): Promise<Result<InvocationRecord>> {
  const rows = isId(id) ? await selectEvidence(db, [scopeOf(reader), Prisma.sql`i.id = ${id}::uuid`], 1) : [];
  const [record] = await toRecords(db, rows, reader);
  return record ? ok(record) : fail('not_found', 'No invocation has this id.');
}

function filtersOf({
  tool,
  principal,
  endUser,
  version,
  from,
  to,
  cursor,
  ...query
}: RecordsQuery): Prisma.Sql[] {
  const { sql } = Prisma;
  return [
    tool && sql`i.tool = ${tool}`,
    principal && sql`i.principal = ${principal}`,
    endUser && sql`i.end_user = ${endUser}`,
    version && sql`i.version = ${version}`,
    query.runId && sql`i.run_id = ${query.runId}::uuid`,
    query.status && hasStatus(query.status),
    from && sql`i.id >= ${firstIdAt(from)}::uuid`,
    to && sql`i.id < ${firstIdAt(to)}::uuid`,
    cursor && sql`i.id < ${cursor}::uuid`,
  ].filter((filter) => typeof filter === 'object');
}

function selectEvidence(db: Db, filters: readonly Prisma.Sql[], limit: number): Promise<Selected[]> {
  return db.$queryRaw<Selected[]>`
    SELECT i.id, i.tool, i.version, coalesce(o.status, ${openStatus}) AS status, i.at AS "startedAt", o.at AS "finishedAt",
           i.principal, i.end_user AS "endUser", i.key_id AS "keyId", i.protocol, i.effect, i.revision, i.reason,
           i.pin, i.arm, i.rollout_id AS "rolloutId", i.rule, i.repairs, coalesce(o.attempts, w.runs, 0) AS attempts, o.upstream_status AS "upstreamStatus",
           i.trace_id AS "traceId", i.parent_id AS "parentId", i.run_id AS "runId", o.error_code AS "errorCode", o.duration_ms AS "durationMs",
           o.cached, o.payload_digest IS NOT NULL AS "hasOutcomePayload",
           (SELECT coalesce(sum(octet_length(body)), 0)::int FROM payloads WHERE invocation_id = i.id) AS "payloadBytes"
    FROM invocations i LEFT JOIN outcomes o ON o.invocation_id = i.id LEFT JOIN open_calls w ON w.id = i.id
    WHERE ${Prisma.join(filters, ' AND ')}
    ORDER BY i.id DESC LIMIT ${limit}`;
}

async function toRecords(db: Db, rows: readonly Selected[], reader: Reader): Promise<InvocationRecord[]> {
  const where = { invocationId: { in: rows.map((row) => row.id) } };
  const shown = rows.filter(
    ({ status }) =>
      reader.payloads === 'all' || (reader.payloads === 'waiting' && status === 'awaiting_approval'),
  );
  const payloads = await db.payload.findMany({
    where: { invocationId: { in: shown.map((row) => row.id) } },
    omit: { salt: true },
  });
  const bodies = new Map(payloads.map(({ invocationId, part, body }) => [`${invocationId} ${part}`, body]));
  const events = new Map(rows.map((row): [string, InvocationRecord['events']] => [row.id, []]));
  for (const { invocationId, at, kind, detail } of await db.invocationEvent.findMany({
    where,
    orderBy: { id: 'asc' },
  })) {
    events.get(invocationId)?.push({ at: at.toISOString(), kind, detail: readStored(detail) });
  }

  const records: InvocationRecord[] = [];
  for await (const { errorCode, cached, hasOutcomePayload, payloadBytes: _, ...row } of paced(rows)) {
    const call = readStored<Partial<ArgumentsPayload>>(bodies.get(`${row.id} arguments`) ?? '{}');
    const outcome = readStored<OutcomePayload>(
      (hasOutcomePayload && bodies.get(`${row.id} outcome`)) || '{}',
    );
    const decision = events.get(row.id)?.find(({ kind }) => kind === 'approved' || kind === 'rejected');
    records.push({
      ...row,
      startedAt: row.startedAt.toISOString(),
      finishedAt: row.finishedAt?.toISOString() ?? null,
      durationMs: row.durationMs ?? undefined,
      rule: readStored<DecidingRule | null>(row.rule ?? 'null'),
      ...call,
      repairs: [
        ...(call.repairs ??
          row.repairs
            .split(',')
            .filter(Boolean)
            .map((kind) => ({ kind }))),
      ],
      ...(cached && { cached }),
      ...(errorCode &&
        (row.status === 'succeeded'
          ? { degraded: true, degradedBy: errorCode }
          : { error: { code: errorCode, message: errorCodes[errorCode].meaning } })),
      approver: decision ? (decision.detail as { by: string }).by : null,
      approvalReason: readStored<string | null>(bodies.get(`${row.id} decision`) ?? 'null') ?? undefined,
      ...outcome,
      events: events.get(row.id) ?? [],
    });
  }
  return records;
}
