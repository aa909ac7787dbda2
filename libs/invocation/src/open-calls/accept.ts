import { approvalSeconds } from '#access';
import { auditUnavailable, type CallEntry, type Receipt } from '#audit';
import { err, fail, limits, ok, writeJson, type Failure, type Result } from '#kernel';
import type { Keyring } from '#platform';
import type { Admitted } from '../admission/admit.js';
import type { Decided } from '../admission/decide.js';
import type { RateLimits } from '../admission/rate-limits.js';
import { busy } from '../execution/executor.js';
import { isRepeatOf, selectByKey } from './idempotency.js';
import { openCallColumns, sealedFor, type KeptContext, type OpenCall, type SealedPart } from './open-call.js';
import { jobFor, type Step } from './step.js';
import type { Store } from './store.js';

export const runsInline = ({ reason, version }: Admitted): boolean =>
  reason === 'allowed' && version.definition.execution === 'inline';

/** A plain inline call does without, and so shares its commits with others. A run's caller fetches results later. */
export const needsWorkingState = (admitted: Admitted, { entry, sameness }: Decided): boolean =>
  mayWait(admitted, entry) ||
  sameness !== undefined ||
  entry.runId !== undefined ||
  admitted.tool.maxConcurrent !== undefined;

/** A workflow and its steps may start here and end in a worker. */
const mayWait = (admitted: Admitted, { parentId }: CallEntry): boolean =>
  !runsInline(admitted) || admitted.plan.steps !== undefined || parentId !== undefined;

export const contextToKeep = (
  { context: { protocol, traceId, traceparent, runId }, request: { hidden, trial } }: Decided,
  { caller, plan }: Admitted,
): KeptContext => ({
  sso: caller.sso,
  hidden,
  trial,
  plan: plan.steps && plan,
  origin: { protocol, traceId, traceparent, runId },
});

export type Accepted =
  | { readonly call: OpenCall; readonly receipt: Receipt }
  /** `call` is the earlier one with this key. */
  | { readonly call: OpenCall; readonly receipt?: undefined };

const conflict = fail(
  'idempotency_conflict',
  'Nothing ran: this Idempotency-Key was used for another tool or other arguments. Use a new key for a new call.',
);

/** Commits a call's record together with its working state. A refusal leaves neither, so its key stays free. */
export async function acceptCall(
  store: Store,
  rateLimits: RateLimits,
  decided: Decided,
  admitted: Admitted,
): Promise<Result<Accepted>> {
  const { keyring } = store.platform;
  const {
    entry,
    sameness,
    request: { parent },
  } = decided;

  const known = sameness ? undefined : rateLimits.knownRefusal(admitted);
  if (known) return known;

  const done = await store.attempt(async (step): Promise<Result<OpenCall, Failure | OpenCall>> => {
    // A process that has lost its workflow must start no step, since another may start the same one.
    if (parent && !(await step.holds(parent))) return auditUnavailable;
    // The key comes first, so that repeats wait here for the first one, and count against no limit.
    const call = await insertOrFind(step, keyring, decided, admitted);
    if (call.id !== entry.id) return err(sameness && isRepeatOf(call, sameness) ? call : conflict.error);
    // Before the tool's lock, which other callers need too.
    const counted = await rateLimits.take(admitted);
    if (!counted.ok) return counted;
    const full = await checkRoom(step, call, admitted);
    if (full) return err(full);

    step.evidence.record(entry);
    if (call.status === 'queued') step.jobs.push(jobFor(call));
    if (call.status === 'awaiting_approval') await step.announceWaiting(call, admitted.rule);
    return ok(call);
  });
  if (done.ok) return ok({ call: done.value.value, receipt: done.value.receiptFor(entry) });
  return 'id' in done.error ? ok({ call: done.error }) : err(done.error);
}

async function insertOrFind(
  { client }: Step,
  keyring: Keyring,
  decided: Decided,
  admitted: Admitted,
): Promise<OpenCall> {
  const { entry, sameness: { idempotency, fingerprint } = {} } = decided;
  const { timeoutMs, workflow, queueTimeoutMs = limits.queueWaitMsDefault } = admitted.version.definition;
  const kept = (part: SealedPart, value: object): string | null =>
    mayWait(admitted, entry) ? keyring.seal(writeJson(value), sealedFor(entry.id, part)) : null;
  const inline = runsInline(admitted);
  const [status, forMs] = inline
    ? ['running', limits.leaseMs]
    : admitted.reason === 'allowed'
      ? ['queued', queueTimeoutMs]
      : ['awaiting_approval', approvalSeconds(admitted.rule) * 1000];
  const row = {
    id: entry.id,
    principal: entry.principal,
    end_user: entry.endUser,
    key_id: entry.keyId,
    tool: entry.tool,
    version: entry.version,
    effect: admitted.plan.effect,
    inline,
    status,
    queue_timeout_ms: queueTimeoutMs,
    runs: Number(inline),
    approved: false,
    cancelling: false,
    idempotency,
    fingerprint,
    repeats: 0,
    parent_id: entry.parentId,
    suspensions: workflow && 0,
    sealed_arguments: kept('arguments', admitted.args.value),
    sealed_context: kept('context', contextToKeep(decided, admitted)),
  };
  const columns = Object.keys(row);
  // The earlier call can free its key between the two statements.
  for (;;) {
    const inserted = await client.query<OpenCall>(
      `INSERT INTO open_calls (due_at, deadline_at, ${columns.join()})
       VALUES (clock_timestamp() + $1 * interval '1 ms', clock_timestamp() + $2 * interval '1 ms', ${columns.map((_, index) => `$${index + 3}`).join()})
       ON CONFLICT (idempotency) DO NOTHING RETURNING ${openCallColumns}`,
      [forMs, workflow && inline ? timeoutMs : null, ...Object.values(row)],
    );
    const [call] = inserted.rowCount
      ? inserted.rows
      : (await client.query<OpenCall>(selectByKey, [idempotency])).rows;
    if (call) return call;
  }
}

/** The counts include the call itself. */
async function checkRoom(step: Step, call: OpenCall, { tool }: Admitted): Promise<Failure | undefined> {
  const { name, maxConcurrent, maxQueued = limits.toolQueueDefault } = tool;
  if (!call.inline) {
    await step.lockTool(name, 'waiting');
    const waiting = await step.count(name, ['queued', 'awaiting_approval'], maxQueued + 1);
    return waiting > maxQueued ? busy(`The queue of ${name} is full`) : undefined;
  }
  if (maxConcurrent === undefined) return undefined;
  await step.lockTool(name, 'running');
  // An approved call that waits for a slot comes before new ones.
  const running = await step.count(name, ['running', 'queued'], maxConcurrent + 1);
  return running > maxConcurrent ? busy(`${name} is running as many calls as it may`) : undefined;
}
