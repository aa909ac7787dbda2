import type pg from 'pg';
import type { ArgumentFilter } from '#contracts';
import { batchesOf, isObject, limits, paced, type Json } from '#kernel';
import type { Keyring } from '#platform';
import type { ArgumentsPayload } from '../entries.js';
import { readEvidence } from '../rows.js';
import { unindexed } from './argument-values.js';
import { spelt } from './has-argument.js';

// The index of calls that 0.1.0 recorded or indexed. Their hashes are HMACs, and are not stored beside their payloads.

export function olderHashOfArgument(keyring: Keyring, { path, value }: ArgumentFilter): bigint {
  const names = path.split('.').filter((step) => !/^\d+$/.test(step));
  return keyring.mac('digest', JSON.stringify(['argument', names, spelt(value)])).readBigInt64BE();
}

function hashesOfArguments(keyring: Keyring, args: Json | undefined): bigint[] {
  const found: ArgumentFilter[] = [];
  function fits(item: Json, path: string): boolean {
    if (path.length > limits.indexedPathCharsMax) return false;
    if (Array.isArray(item)) return item.every((inner) => fits(inner, path));
    if (isObject(item)) return Object.entries(item).every(([key, inner]) => fits(inner, `${path}.${key}`));
    return found.push({ path: path.slice(1), value: String(item) }) <= limits.indexedValuesMax;
  }
  if (args === undefined) return [];
  return fits(args, '')
    ? [...new Set(found.map((filter) => olderHashOfArgument(keyring, filter)))]
    : [unindexed];
}

/** The rows of the index for these calls, as the two arrays that `unnest` takes, a bounded number at a time. */
export async function* olderIndexRowsOf(
  db: pg.ClientBase,
  keyring: Keyring,
  ids: readonly string[],
): AsyncGenerator<[string[], string[]]> {
  const from = `FROM payloads WHERE invocation_id = ANY($1) AND part = 'arguments'`;
  // Small ones come at once. The sizes of the rest say how many can be read together.
  const { rows: found } = await db.query<{ id: string; bytes: number; body: string | null }>(
    `SELECT invocation_id AS id, octet_length(body) AS bytes, CASE WHEN octet_length(body) < 1024 THEN body END AS body ${from}`,
    [ids],
  );
  for (const batch of batchesOf(found, limits.argumentsBytesMax, ({ bytes }) => bytes)) {
    const { rows } = batch.every(({ body }) => body !== null)
      ? { rows: batch }
      : await db.query<(typeof batch)[number]>(`SELECT invocation_id AS id, body ${from}`, [
          batch.map(({ id }) => id),
        ]);
    const [hashes, owners]: [string[], string[]] = [[], []];
    for await (const { id, body } of paced(rows)) {
      for (const hash of hashesOfArguments(
        keyring,
        readEvidence<Partial<ArgumentsPayload>>(body)?.arguments,
      )) {
        hashes.push(String(hash));
        owners.push(id);
      }
    }
    yield [hashes, owners];
  }
}
