import { Masker } from '#arguments';
import type { DecidingRule, InvocationRecord } from '#contracts';
import { errorCodes, extend, fail, isId, limits, ok, paced, type ErrorCode, type Result } from '#kernel';
import type { Db } from '#platform';
import type { ArgumentsPayload, OutcomePayload } from './entries.js';
import { maskArgumentsAgain, maskOutcome } from './mask-payloads.js';
import { readEvidence } from './rows.js';
import { say } from './sentences.js';
import { secretsOfWorkflows } from './workflow-secrets.js';

/** An approver has `waiting` of both. */
export interface Reader {
  readonly calls: 'all' | 'waiting';
  /** Payloads include error messages and repair paths, which can quote the arguments or the reply. */
  readonly payloads: 'all' | 'waiting' | 'none';
  /** It does without the payloads of outcomes. */
  readonly brief?: boolean;
  /** Of payloads, in one page. */
  readonly bytesMax?: number;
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
  | 'step'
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

export const seesPayloadsOf = ({ payloads }: Reader, { status }: Pick<InvocationRecord, 'status'>): boolean =>
  payloads === 'all' || (payloads === 'waiting' && status === 'awaiting_approval');

export const noSuchCall = fail('not_found', say('no_such_invocation'));

export async function getRecord(db: Db, id: string, reader: Reader): Promise<Result<InvocationRecord>> {
  const [record] = (await readRecords(db, isId(id) ? [id] : [], reader)).records;
  return record ? ok(record) : noSuchCall;
}

/** Newest first, as `ids` are. It stops early at a bound on their payloads: `read` says how many of the ids it covers. */
export async function readRecords(
  db: Db,
  ids: readonly string[],
  reader: Reader,
): Promise<{ records: InvocationRecord[]; read: number }> {
  const found = ids.length > 0 ? await selectEvidence(db, ids, reader) : [];
  const rows = found.filter(({ status }) => reader.calls === 'all' || status === 'awaiting_approval');
  let bytes = 0;
  // Only what the reader sees counts, or the length of a page would tell of the rest.
  const end = rows.findIndex(
    (row, index) =>
      seesPayloadsOf(reader, row) &&
      (bytes += row.payloadBytes) > (reader.bytesMax ?? limits.pagePayloadBytesMax) &&
      index > 0,
  );
  const left = rows[end];
  return {
    records: await toRecords(db, left ? rows.slice(0, end) : rows, reader),
    read: left ? ids.indexOf(left.id) : ids.length,
  };
}

/** OFFSET 0 keeps each join a lookup by id, which reads one partition. A plain inline call has no working state. */
function selectEvidence(db: Db, ids: readonly string[], { brief }: Reader): Promise<Selected[]> {
  return db.$queryRaw<Selected[]>`
    SELECT i.id, i.tool, i.version, coalesce(o.status, w.status, 'running') AS status, i.at AS "startedAt", o.at AS "finishedAt",
           i.principal, i.end_user AS "endUser", i.key_id AS "keyId", i.protocol, i.effect, i.revision, i.reason,
           i.pin, i.arm, i.rollout_id AS "rolloutId", i.rule, i.repairs, coalesce(o.attempts, w.runs, 0) AS attempts, o.upstream_status AS "upstreamStatus",
           i.trace_id AS "traceId", i.parent_id AS "parentId", i.step, i.run_id AS "runId", o.error_code AS "errorCode", o.duration_ms AS "durationMs",
           o.cached, o.payload_digest IS NOT NULL AS "hasOutcomePayload",
           (SELECT coalesce(sum(octet_length(body)), 0)::int FROM payloads WHERE invocation_id = i.id AND part <> ${brief ? 'outcome' : ''}) AS "payloadBytes"
    FROM invocations i
    LEFT JOIN LATERAL (SELECT * FROM outcomes WHERE invocation_id = i.id OFFSET 0) o ON true
    LEFT JOIN LATERAL (SELECT status, runs FROM open_calls WHERE id = i.id AND status IN ('awaiting_approval', 'queued', 'running') OFFSET 0) w ON true
    WHERE i.id = ANY(${ids}::uuid[]) ORDER BY i.id DESC`;
}

async function toRecords(db: Db, rows: readonly Selected[], reader: Reader): Promise<InvocationRecord[]> {
  if (rows.length === 0) return [];
  const where = { invocationId: { in: rows.map((row) => row.id) } };
  const shown = rows.filter((row) => seesPayloadsOf(reader, row));
  const payloads = await db.payload.findMany({
    where: {
      invocationId: { in: shown.map((row) => row.id) },
      part: reader.brief ? { not: 'outcome' } : undefined,
    },
    omit: { salt: true, valueHashes: true },
  });
  const bodies = new Map(payloads.map(({ invocationId, part, body }) => [`${invocationId} ${part}`, body]));
  const events = new Map(rows.map((row): [string, InvocationRecord['events']] => [row.id, []]));
  for (const { invocationId, at, kind, detail } of await db.invocationEvent.findMany({
    where,
    orderBy: { id: 'asc' },
  })) {
    events.get(invocationId)?.push({ at: at.toISOString(), kind, detail: readEvidence(detail) ?? {} });
  }

  const workflows = await secretsOfWorkflows(
    db,
    shown.flatMap(({ parentId }) => parentId ?? []),
  );

  const records: InvocationRecord[] = [];
  for await (const { errorCode, cached, hasOutcomePayload, payloadBytes: _, ...row } of paced(rows)) {
    const masker = new Masker();
    const { claims: _claims, ...call } = maskArgumentsAgain(
      readEvidence<Partial<ArgumentsPayload>>(bodies.get(`${row.id} arguments`)) ?? {},
      masker,
      workflows.get(row.parentId ?? ''),
    );
    // A payload is shown only where the evidence has its digest, since no other is verified.
    const stored = hasOutcomePayload && readEvidence<OutcomePayload>(bodies.get(`${row.id} outcome`));
    const outcome = stored ? maskOutcome(stored, row.status, masker) : undefined;
    const happened = events.get(row.id) ?? [];
    const decision = happened.find(({ kind }) => kind === 'approved' || kind === 'rejected')?.detail as
      { by: string; payloadDigest?: string } | undefined;
    const reason = decision?.payloadDigest && readEvidence<string>(bodies.get(`${row.id} decision`));
    const record = extend(row, {
      startedAt: row.startedAt.toISOString(),
      finishedAt: row.finishedAt?.toISOString() ?? null,
      durationMs: row.durationMs ?? undefined,
      rule: readEvidence<DecidingRule>(row.rule) ?? null,
      ...call,
      repairs: call.repairs?.slice() ?? row.repairs.split(',').flatMap((kind) => (kind ? { kind } : [])),
      ...(cached && { cached }),
      ...(errorCode &&
        (row.status === 'succeeded'
          ? { degraded: true, degradedBy: errorCode }
          : { error: { code: errorCode, message: errorCodes[errorCode]?.meaning } })),
      approver: decision?.by ?? null,
      approvalReason: reason && (masker.maskReply(reason) as string),
      ...outcome,
      erased: happened.some(({ kind }) => kind === 'erased') || undefined,
      events: happened,
    });
    records.push(record);
  }
  return records;
}
