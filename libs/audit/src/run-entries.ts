import type { RunStatus, TurnRecord } from '#contracts';
import { timeOfId, writeJson, type Failure, type JsonObject } from '#kernel';
import { storedName } from './entries.js';
import { evidenceRow, payloadRow, type Row } from './rows.js';

/** A run as it stood when it began. */
export interface RunEntry {
  readonly id: string;
  readonly agent: string;
  readonly principal: string;
  readonly endUser?: string;
  readonly keyId?: string;
  readonly revision: number;
  readonly traceId: string;
  /** Keyed. It is the same where a client repeats its request. */
  readonly requestDigest: Buffer;
}

/** Written at the run's end, since only its calls show which words of its input were secrets. */
export interface Transcript {
  readonly messages: JsonObject[];
  readonly parameters: JsonObject;
  /** The messages that each turn added. */
  readonly turns: JsonObject[][];
  readonly error?: Failure;
}

export interface RunEnd {
  readonly status: Exclude<RunStatus, 'running'>;
  readonly turns: readonly TurnRecord[];
  /** Already masked. */
  readonly transcript: Transcript;
}

export const runRow = (run: RunEntry): Row =>
  evidenceRow('runs', run.id, {
    agent: storedName(run.agent),
    at: timeOfId(run.id).toISOString(),
    end_user: run.endUser && storedName(run.endUser),
    id: run.id,
    key_id: run.keyId,
    principal: run.principal,
    request_digest: run.requestDigest.toString('hex'),
    revision: run.revision,
    trace_id: run.traceId,
  });

export function runEndRows(id: string, { status, turns, transcript }: RunEnd): Row[] {
  const payload = payloadRow(id, 'transcript', writeJson(transcript));
  const chosen = turns.flatMap(({ offered, calls }) =>
    offered.filter((name) => calls.some(({ tool }) => tool === name)),
  );
  const outcome = evidenceRow('run_outcomes', id, {
    at: new Date().toISOString(),
    chosen: [...new Set(chosen)],
    duration_ms: Math.max(0, Date.now() - timeOfId(id).getTime()),
    error_code: transcript.error?.code,
    offered: [...new Set(turns.flatMap(({ offered }) => offered))],
    payload_digest: payload.digest,
    run_id: id,
    status,
    turns: writeJson(turns),
  });
  return [outcome, payload];
}
