import type { RunStatus, TurnRecord } from '#contracts';
import { timeOfId, writeJson, type Failure, type JsonObject } from '#kernel';
import type { Keyring } from '#platform';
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

export const runRow = (keyring: Keyring, run: RunEntry): Row =>
  evidenceRow(keyring, 'runs', {
    id: run.id,
    at: timeOfId(run.id).toISOString(),
    principal: run.principal,
    end_user: run.endUser && storedName(run.endUser),
    key_id: run.keyId,
    agent: storedName(run.agent),
    revision: run.revision,
    trace_id: run.traceId,
    request_digest: run.requestDigest.toString('hex'),
  });

export function runEndRows(keyring: Keyring, id: string, { status, turns, transcript }: RunEnd): Row[] {
  const payload = payloadRow(id, 'transcript', writeJson(transcript));
  const chosen = turns.flatMap(({ offered, calls }) =>
    offered.filter((name) => calls.some(({ tool }) => tool === name)),
  );
  const outcome = evidenceRow(keyring, 'run_outcomes', {
    run_id: id,
    at: new Date().toISOString(),
    status,
    error_code: transcript.error?.code,
    duration_ms: Math.max(0, Date.now() - timeOfId(id).getTime()),
    offered: [...new Set(turns.flatMap(({ offered }) => offered))],
    chosen: [...new Set(chosen)],
    turns: writeJson(turns),
    payload_digest: payload.digest,
  });
  return [outcome, payload.row];
}
