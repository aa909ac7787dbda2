import type pg from 'pg';
import type { Keyring } from '#platform';
import type { DeliveryRow, EvidenceRow, PayloadRow, Row } from './rows.js';
import { writeListing } from './seals/listing.js';
import { sources } from './seals/sources.js';

/** SQL that runs first in a statement, and can turn entries down. It defines `turned_down`, with the column `entry`. */
export interface Gate {
  /** One name for each text, since the statement is prepared. */
  readonly name: string;
  readonly text: string;
  readonly values: readonly unknown[];
}

export interface TurnedDown {
  readonly entry: number;
}

export const noGate: Gate = {
  name: 'none',
  text: 'turned_down AS (SELECT 0 AS entry WHERE false)',
  values: [],
};

/** In the order of the statement. A payload depends on its outcome. */
const tables: readonly Row['table'][] = [
  'outcomes',
  'invocations',
  'invocation_events',
  'runs',
  'run_outcomes',
  'readings',
  'payloads',
  'webhook_deliveries',
];

const isAccepted = 'entry <> ALL (ARRAY(SELECT entry FROM turned_down))';

/** `next` numbers the parameters, which `valuesFor` gives in the same order. */
function insertInto(table: Row['table'], next: () => string): string {
  const entries = `${next()}::int[]`;
  if (table === 'payloads')
    return `new_payloads AS (
      INSERT INTO payloads SELECT id, part, substring(salted FOR 16), convert_from(substring(salted FROM 17), 'UTF8'), hashes
      FROM (SELECT unnest(${entries}), unnest(${next()}::uuid[]), unnest(${next()}::text[]), unnest(${next()}::bytea[]), unnest(${next()}::bytea[]))
        AS given (entry, id, part, salted, hashes)
      WHERE ${isAccepted} AND (part <> 'outcome' OR id = ANY (ARRAY(SELECT id FROM new_outcomes))) ON CONFLICT DO NOTHING)`;
  // Functions in a select list run in step, which pairs each row with its entry.
  const insert = `INSERT INTO ${table} SELECT (row).*
    FROM (SELECT unnest(${entries}) AS entry, json_populate_recordset(NULL::${table}, ${next()}) AS row) AS given
    WHERE ${isAccepted} ON CONFLICT DO NOTHING`;
  if (table === 'webhook_deliveries') return `new_deliveries AS (${insert})`;
  const isEvent = table === 'invocation_events';
  return `new_${table} AS (${insert} RETURNING ${sources[table]} AS id ${isEvent ? ', id AS event_id' : ''}),
    queued_${table} AS (
      INSERT INTO seal_queue (source, ids, event_ids, listing)
      SELECT '${table}', array_agg(id), ${isEvent ? 'array_agg(event_id)' : 'NULL'}, ${next()} FROM new_${table} HAVING count(*) > 0)`;
}

function valuesFor(keyring: Keyring, table: Row['table'], { rows, entries }: Gathered): unknown[] {
  const places = `{${entries.join()}}`;
  if (table === 'payloads') {
    const payloads = rows as PayloadRow[];
    return [
      places,
      `{${payloads.map(({ id }) => id).join()}}`,
      `{${payloads.map(({ part }) => part).join()}}`,
      byteaArray(payloads.map(({ salted }) => salted)),
      byteaArray(payloads.map(({ valueHashes }) => valueHashes)),
    ];
  }
  const json = `[${(rows as (EvidenceRow | DeliveryRow)[]).map((row) => row.json).join()}]`;
  return table === 'webhook_deliveries'
    ? [places, json]
    : [places, json, writeListing(keyring, table, rows as EvidenceRow[])];
}

/** In Postgres's binary format. As text, each byte of a payload would be escaped here and read again there. */
function byteaArray(items: readonly (Buffer | undefined)[]): Buffer {
  const array = Buffer.allocUnsafe(items.reduce((bytes, item) => bytes + 4 + (item?.length ?? 0), 20));
  let at = 0;
  // One dimension, which may have nulls, of the type bytea, counted from 1.
  for (const word of [1, 1, 17, items.length, 1]) at = array.writeInt32BE(word, at);
  for (const item of items) {
    at = array.writeInt32BE(item?.length ?? -1, at);
    array.set(item ?? [], at);
    at += item?.length ?? 0;
  }
  return array;
}

const statements = new Map<string, string>();

function statementFor(name: string, gate: Gate, present: readonly Row['table'][]): string {
  let count = gate.values.length;
  const text =
    statements.get(name) ??
    `WITH ${gate.text}, ${present.map((table) => insertInto(table, () => `$${++count}`)).join()}
     SELECT (SELECT json_agg(id) FROM new_outcomes) AS finished, (SELECT json_agg(turned_down) FROM turned_down) AS turned_down
     FROM set_config('toolgate.rows_listed', 'yes', true)`;
  statements.set(name, text);
  return text;
}

interface Gathered {
  readonly rows: Row[];
  readonly entries: number[];
}

/**
 * One statement, so one round trip and one commit. Writing a row again is harmless. It takes one outcome for a call at most.
 * `finished` has the calls whose outcome this wrote: a call that already has one keeps it.
 */
export async function insertRows<Verdict extends TurnedDown>(
  db: pg.Pool | pg.ClientBase,
  keyring: Keyring,
  entries: readonly (readonly Row[])[],
  gate = noGate,
): Promise<{ finished: ReadonlySet<string>; turnedDown: readonly Verdict[] }> {
  const byTable = new Map<Row['table'], Gathered>([['outcomes', { rows: [], entries: [] }]]);
  for (const [entry, rows] of entries.entries()) {
    for (const row of rows) {
      const given = byTable.get(row.table) ?? { rows: [], entries: [] };
      byTable.set(row.table, given);
      given.rows.push(row);
      given.entries.push(entry);
    }
  }
  const gathered = [...byTable].sort(([a], [b]) => tables.indexOf(a) - tables.indexOf(b));
  const present = gathered.map(([table]) => table);
  const name = `${gate.name} ${present.map((table) => tables.indexOf(table)).join()}`;
  const { rows } = await db.query<{ finished: string[] | null; turned_down: Verdict[] | null }>({
    name,
    text: statementFor(name, gate, present),
    values: gate.values.concat(...gathered.map(([table, given]) => valuesFor(keyring, table, given))),
  });
  return { finished: new Set(rows[0]?.finished), turnedDown: rows[0]?.turned_down ?? [] };
}
