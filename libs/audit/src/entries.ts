import { Masker } from '#arguments';
import type {
  Arm,
  DecidingRule,
  Effect,
  InvocationRecord,
  Outcome,
  Reason,
  Repair,
  Unparsed,
} from '#contracts';
import { limits, newId, shorten, storable, timeOfId, writeJson, type Json } from '#kernel';
import type { Keyring } from '#platform';
import { evidenceRow, payloadRow, type Row } from './rows.js';

/** What every row about a call repeats. */
export interface CallIdentity {
  readonly id: string;
  readonly principal: string;
  readonly tool: string;
  readonly version?: number;
}

export interface ArgumentsPayload {
  readonly arguments?: Json;
  readonly unparsedArguments?: Unparsed;
  readonly repairs: readonly Repair[];
}

/** A call as it stood when it was admitted or refused. */
export interface CallEntry extends CallIdentity {
  readonly endUser?: string;
  readonly keyId?: string;
  readonly protocol: string;
  readonly effect?: Effect;
  readonly pin?: number;
  readonly cohort?: { readonly rolloutId: string; readonly arm: Arm };
  readonly revision: number;
  readonly reason: Reason;
  readonly rule?: DecidingRule;
  readonly traceId: string;
  readonly runId?: string;
  readonly parentId?: string;
  readonly step?: string;
  /** Already masked. */
  readonly payload: ArgumentsPayload;
}

export type OutcomePayload = Pick<
  InvocationRecord,
  'result' | 'content' | 'truncated' | 'storedCut' | 'notice' | 'steps' | 'error'
>;

export interface AttemptEntry {
  readonly startedAt: Date;
  readonly durationMs: number;
  readonly upstreamStatus?: number;
  /** Why no answer came. */
  readonly cause?: string;
}

export interface OutcomeEntry {
  readonly status: Outcome['status'];
  readonly errorCode?: string;
  readonly cached?: boolean;
  readonly attempts?: readonly AttemptEntry[];
  /** Runs that ended without a word of their attempts, as in a crash. Each counts as one. */
  readonly lostRuns?: number;
  readonly durationMs?: number;
  /** Already masked. */
  readonly payload?: OutcomePayload;
}

// A model can invent any name for a tool.
export const storedName = (name: string): string => storable(shorten(name, limits.storedNameCharsMax));

export function callRows(keyring: Keyring, call: CallEntry): Row[] {
  const payload = payloadRow(call.id, 'arguments', writeJson(call.payload));
  const record = evidenceRow(keyring, 'invocations', {
    id: call.id,
    at: timeOfId(call.id).toISOString(),
    principal: call.principal,
    end_user: call.endUser && storedName(call.endUser),
    key_id: call.keyId,
    protocol: call.protocol,
    tool: storedName(call.tool),
    version: call.version,
    effect: call.effect,
    pin: call.pin,
    rollout_id: call.cohort?.rolloutId,
    arm: call.cohort?.arm,
    revision: call.revision,
    reason: call.reason,
    rule: call.rule && writeJson(call.rule),
    // Kinds only. A repair's path can hold a key that the caller chose, which is payload.
    repairs: [...new Set(call.payload.repairs.map((repair) => repair.kind))].join(),
    trace_id: call.traceId,
    run_id: call.runId,
    parent_id: call.parentId,
    step: call.step,
    payload_digest: payload.digest,
  });
  return [record, payload.row];
}

export function outcomeRows(keyring: Keyring, call: CallIdentity, outcome: OutcomeEntry): Row[] {
  const payload = outcome.payload && payloadRow(call.id, 'outcome', writeJson(outcome.payload));
  const { attempts = [], lostRuns = 0 } = outcome;
  const [first, last] = [attempts[0], attempts.at(-1)];
  const row = evidenceRow(keyring, 'outcomes', {
    invocation_id: call.id,
    at: new Date().toISOString(),
    principal: call.principal,
    tool: storedName(call.tool),
    version: call.version,
    status: outcome.status,
    error_code: outcome.errorCode,
    cached: outcome.cached ?? false,
    upstream_status: last?.upstreamStatus,
    attempts: lostRuns + attempts.length,
    duration_ms: outcome.durationMs,
    run_ms: first && last && last.startedAt.getTime() + last.durationMs - first.startedAt.getTime(),
    payload_digest: payload?.digest,
  });
  // The outcome says all there is to say of a lone attempt, and saves most calls a row.
  const events =
    lostRuns + attempts.length > 1
      ? attempts.map((attempt) => eventRow(keyring, call.id, 'attempted', attempt))
      : [];
  return [row, ...(payload ? [payload.row] : []), ...events];
}

/** The reason is a payload, since an approver may quote the arguments in it. */
export function decisionRows(
  keyring: Keyring,
  invocationId: string,
  {
    kind,
    by,
    reason,
  }: { kind: 'approved' | 'rejected'; by: { name: string; keyId?: string }; reason?: string },
): Row[] {
  const payload = reason
    ? payloadRow(invocationId, 'decision', writeJson(new Masker().maskReply(reason)))
    : undefined;
  const event = eventRow(keyring, invocationId, kind, {
    by: by.name,
    keyId: by.keyId,
    payloadDigest: payload?.digest,
  });
  return payload ? [payload.row, event] : [event];
}

/** `detail` is evidence, so it holds nothing of the call's payloads. */
export function eventRow(keyring: Keyring, invocationId: string, kind: string, detail: object): Row {
  const id = newId();
  const at = timeOfId(id).toISOString();
  return evidenceRow(keyring, 'invocation_events', {
    invocation_id: invocationId,
    id,
    at,
    kind,
    detail: writeJson(detail),
  });
}
