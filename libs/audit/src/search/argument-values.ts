import type pg from 'pg';
import type { ArgumentFilter } from '#contracts';
import { isObject, limits, type Json } from '#kernel';
import type { Keyring } from '#platform';
import { spelt } from './has-argument.js';

// The index of arguments holds a keyed hash of each path and value, so it gives nothing away. It only narrows a search:
// `hasArgument` has the last word. An HMAC for each value would cost more than the call, so each is folded into 64 bits,
// and one call of a block cipher hides them all. Stored hashes depend on every constant here.

/** Stands for all the values of a call that is too large to index. */
export const unindexed = 0n;

const blockBytes = 16;
const blocks = Buffer.alloc(blockBytes * limits.indexedValuesMax);
const words = new DataView(blocks.buffer, blocks.byteOffset);

/** The two halves of the hash that is being made. */
const state = new Int32Array(2);

function fold(text: string): void {
  let high = state[0] as number;
  let low = state[1] as number;
  for (let index = 0; index <= text.length; index++) {
    // No character has the code that marks the end.
    const code = index < text.length ? text.charCodeAt(index) : 0x10000;
    high = Math.imul(high ^ code, 0x2c1b3c6d);
    high ^= high >>> 15;
    low = Math.imul(low ^ code, 0x297a2d39);
    low ^= low >>> 13;
  }
  state[0] = high;
  state[1] = low;
}

/** As in a search, a dot parts two names, and a number is a place in a list. */
function foldName(name: string): void {
  if (name.includes('.')) name.split('.').forEach(foldName);
  else if (!(name.charCodeAt(0) < 58 && /^\d+$/.test(name))) fold(name);
}

/** Writes a block for each value from `count` on. Returns the new count, which is past the limit where they do not fit. */
function foldValues(value: Json, count: number): number {
  const high = state[0] as number;
  const low = state[1] as number;
  if (Array.isArray(value)) {
    for (const item of value) if ((count = foldValues(item, count)) > limits.indexedValuesMax) break;
  } else if (isObject(value)) {
    for (const key in value) {
      foldName(key);
      if ((count = foldValues(value[key] as Json, count)) > limits.indexedValuesMax) break;
      state[0] = high;
      state[1] = low;
    }
  } else if (count++ < limits.indexedValuesMax) {
    fold(typeof value === 'number' ? String(value) : spelt(String(value)));
    words.setInt32(blockBytes * (count - 1), state[0] as number);
    words.setInt32(blockBytes * (count - 1) + 4, state[1] as number);
    state[0] = high;
    state[1] = low;
  }
  return count;
}

/** Eight bytes for each value. */
export function hashesOfArguments(keyring: Keyring, args: Json = {}): Buffer {
  state.fill(1);
  const count = foldValues(args, 0);
  if (count > limits.indexedValuesMax) return Buffer.alloc(8);
  const hidden = keyring.hideBlocks(blocks.subarray(0, blockBytes * count));
  // The first half of each block.
  for (let at = 8; at < 8 * count; at++) hidden[at] = hidden[at + (at & ~7)] as number;
  return hidden.subarray(0, 8 * count);
}

export const hashOfArgument = (keyring: Keyring, { path, value }: ArgumentFilter): bigint =>
  hashesOfArguments(keyring, { [path]: value }).readBigInt64BE();

/** `ids` is the text of an array. Returns the calls that have no hashes stored. A trigger removes the rows with their payload. */
export async function addToIndex(db: pg.ClientBase, ids: string): Promise<string[]> {
  const { rows } = await db.query<{ id: string }>(
    `WITH stored AS MATERIALIZED (
       SELECT invocation_id AS id, value_hashes || '' AS hashes FROM payloads WHERE invocation_id = ANY($1) AND part = 'arguments'),
     added AS (
       INSERT INTO argument_values SELECT DISTINCT hash, id FROM stored, hashes_in(hashes) AS hash ORDER BY 1, 2 ON CONFLICT DO NOTHING)
     SELECT id FROM stored WHERE hashes IS NULL`,
    [ids],
  );
  return rows.map(({ id }) => id);
}
