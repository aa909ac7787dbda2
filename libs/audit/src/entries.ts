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
import { limits, newId, shorten, storable, timeOfId, writeJson, type Json, type JsonObject } from '#kernel';
import type { Keyring } from '#platform';
import { evidenceRow, payloadRow, type Row } from './rows.js';
import { hashesOfArguments } from './search/argument-values.js';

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
  /** Of an SSO caller: those that the mappings read. */
  readonly claims?: JsonObject;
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
  'result' | 'content' | 'headers' | 'truncated' | 'storedCut' | 'notice' | 'steps' | 'error'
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
  const { repairs, ...withoutRepairs } = call.payload;
  const payload = payloadRow(
    call.id,
    'arguments',
    writeJson(repairs.length > 0 ? call.payload : withoutRepairs),
    hashesOfArguments(keyring, call.payload.arguments),
  );
  const record = evidenceRow('invocations', call.id, {
    arm: call.cohort?.arm,
    at: timeOfId(call.id).toISOString(),
    effect: call.effect,
    end_user: call.endUser && storedName(call.endUser),
    id: call.id,
    key_id: call.keyId,
    parent_id: call.parentId,
    payload_digest: payload.digest,
    pin: call.pin,
    principal: call.principal,
    protocol: call.protocol,
    reason: call.reason,
    // Kinds only. A repair's path can hold a key that the caller chose, which is payload.
    repairs: [...new Set(repairs.map((repair) => repair.kind))].join(),
    revision: call.revision,
    rollout_id: call.cohort?.rolloutId,
    rule: call.rule && writeJson(call.rule),
    run_id: call.runId,
    step: call.step,
    tool: storedName(call.tool),
    trace_id: call.traceId,
    version: call.version,
  });
  return [record, payload];
}

export function outcomeRows(call: CallIdentity, outcome: OutcomeEntry): Row[] {
  const payload = outcome.payload && payloadRow(call.id, 'outcome', writeJson(outcome.payload));
  const { attempts = [], lostRuns = 0 } = outcome;
  const [first, last] = [attempts[0], attempts.at(-1)];
  const row = evidenceRow('outcomes', call.id, {
    at: new Date().toISOString(),
    attempts: lostRuns + attempts.length,
    cached: outcome.cached ?? false,
    duration_ms: outcome.durationMs,
    error_code: outcome.errorCode,
    invocation_id: call.id,
    payload_digest: payload?.digest,
    principal: call.principal,
    run_ms: first && last && last.startedAt.getTime() + last.durationMs - first.startedAt.getTime(),
    status: outcome.status,
    tool: storedName(call.tool),
    upstream_status: last?.upstreamStatus,
    version: call.version,
  });
  // The outcome says all there is to say of a lone attempt, and saves most calls a row.
  const events =
    lostRuns + attempts.length > 1 ? attempts.map((attempt) => eventRow(call.id, 'attempted', attempt)) : [];
  return [row, ...(payload ? [payload] : []), ...events];
}

/** The reason is a payload, since an approver may quote the arguments in it. */
export function decisionRows(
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
  const event = eventRow(invocationId, kind, {
    by: by.name,
    keyId: by.keyId,
    payloadDigest: payload?.digest,
  });
  return payload ? [payload, event] : [event];
}

/** `detail` is evidence, so it holds nothing of the call's payloads. */
export function eventRow(invocationId: string, kind: string, detail: object): Row {
  const id = newId();
  const at = timeOfId(id).toISOString();
  return evidenceRow('invocation_events', id, {
    at,
    detail: writeJson(detail),
    id,
    invocation_id: invocationId,
    kind,
  });
}
