import { callRows, outcomeRows, type OutcomePayload, type Row } from '#audit';
import type { Outcome } from '#contracts';
import type { Keyring } from '#platform';
import type { Decision } from '../decide/decide.js';

/** The rows of a call whose record and outcome commit together. `payload` is the outcome as it is stored. */
export const wholeRecordRows = (
  keyring: Keyring,
  entry: Decision['entry'],
  { status, error, durationMs }: Outcome,
  payload: OutcomePayload,
): Row[] => [
  ...callRows(keyring, entry),
  ...outcomeRows(keyring, entry, { status, errorCode: error?.code, durationMs, payload }),
];
