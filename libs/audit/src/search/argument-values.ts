import type pg from 'pg';
import type { ArgumentFilter } from '#contracts';
import {
  batchesOf,
  canonicalNumber,
  isNumber,
  isObject,
  limits,
  numberFrom,
  paced,
  type Json,
} from '#kernel';
import type { Keyring } from '#platform';
import type { ArgumentsPayload } from '../entries.js';
import { readEvidence } from '../rows.js';

/** One spelling for each number, so that 19.90 finds 19.9. */
function spelt(text: string): string {
  const number = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? numberFrom(text) : undefined;
  return number === undefined ? text : canonicalNumber(number);
}

/** A step of the path may be a list's index, or may be left out, to stand for any item. */
export function hasArgument(value: Json | undefined, { path, value: wanted }: ArgumentFilter): boolean {
  const number = spelt(wanted);
  const steps = `${path}.`;
  // Each place is visited once, with every way of having got there, since trying them in turn takes exponential time.
  function at(item: Json | undefined, reached: readonly number[]): boolean {
    if (reached.length === 0 || item === undefined) return false;
    const past = (key: string): number[] =>
      reached.flatMap((start) => (steps.startsWith(`${key}.`, start) ? start + key.length + 1 : []));
    if (Array.isArray(item))
      return item.some((inner, index) => at(inner, [...new Set([...reached, ...past(String(index))])]));
    if (isObject(item)) return Object.entries(item).some(([key, inner]) => at(inner, past(key)));
    return (
      reached.includes(steps.length) &&
      (isNumber(item) ? canonicalNumber(item) === number : String(item) === wanted)
    );
  }
  return at(value, [0]);
}

/** Stands for all the values of a call that is too large to index. */
export const unindexed = 0n;

/** Keyed, so that the index gives away nothing. It only narrows a search: `hasArgument` has the last word. */
export function hashOfArgument(keyring: Keyring, { path, value }: ArgumentFilter): bigint {
  const names = path.split('.').filter((step) => !/^\d+$/.test(step));
  return keyring.mac('digest', JSON.stringify(['argument', names, spelt(value)])).readBigInt64BE();
}

export function hashesOfArguments(keyring: Keyring, args: Json | undefined): bigint[] {
  const found: ArgumentFilter[] = [];
  function fits(item: Json, path: string): boolean {
    if (path.length > limits.indexedPathCharsMax) return false;
    if (Array.isArray(item)) return item.every((inner) => fits(inner, path));
    if (isObject(item)) return Object.entries(item).every(([key, inner]) => fits(inner, `${path}.${key}`));
    return found.push({ path: path.slice(1), value: String(item) }) <= limits.indexedValuesMax;
  }
  if (args === undefined) return [];
  return fits(args, '') ? [...new Set(found.map((filter) => hashOfArgument(keyring, filter)))] : [unindexed];
}

/** The rows of the index for these calls, as the two arrays that `unnest` takes, a bounded number at a time. */
export async function* indexRowsOf(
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
      for (const hash of hashesOfArguments(keyring, readEvidence<ArgumentsPayload>(body)?.arguments)) {
        hashes.push(String(hash));
        owners.push(id);
      }
    }
    yield [hashes, owners];
  }
}
