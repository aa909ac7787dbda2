import { readArguments } from '#arguments';
import type { CallEntry } from '#audit';
import { canonicalJson, limits, type JsonObject } from '#kernel';
import type { Keyring } from '#platform';
import type { CallRequest } from '../call.js';
import { openCallColumns, type OpenCall } from './open-call.js';
import type { Store } from './store.js';

/** Keyed digests, so that neither the key nor the arguments can be guessed from the database. */
export interface Sameness {
  readonly idempotency: string;
  /** Of the arguments as written and as repaired. A new version can change the second and never the first. */
  readonly fingerprint: string;
}

export function samenessOf(
  keyring: Keyring,
  { principal, endUser }: CallEntry,
  request: CallRequest,
  repaired?: JsonObject,
): Sameness | undefined {
  if (request.idempotencyKey === undefined) return undefined;
  const digest = (...parts: unknown[]): string => keyring.mac('digest', canonicalJson(parts)).toString('hex');
  const written = readArguments(request.arguments);
  const forms = [written.ok ? written.value.value : request.arguments, repaired].filter(
    (form) => form !== undefined,
  );
  return {
    idempotency: digest(principal, endUser, request.idempotencyKey),
    fingerprint: forms.map((form) => digest(request.tool, form)).join(' '),
  };
}

export const isRepeatOf = (first: OpenCall, { fingerprint }: Sameness): boolean =>
  fingerprint.split(' ').some((digest) => first.fingerprint?.includes(digest));

export const selectByKey = `SELECT ${openCallColumns} FROM open_calls WHERE idempotency = $1`;

export async function findByKey({ pool }: Store, { idempotency }: Sameness): Promise<OpenCall | undefined> {
  return (await pool.query<OpenCall>(selectByKey, [idempotency])).rows[0];
}

/** False once the record has its fill of them: repeats count against no limit, and evidence is for ever. */
export async function countRepeat({ pool }: Store, { id }: OpenCall): Promise<boolean> {
  const counted = await pool.query(
    'UPDATE open_calls SET repeats = repeats + 1 WHERE id = $1 AND repeats < $2',
    [id, limits.repeatsRecordedMax],
  );
  return counted.rowCount === 1;
}
