import { hash, randomUUID } from 'node:crypto';
import type pg from 'pg';
import { canonicalJson, readStored } from '#kernel';
import type { Keyring, Platform } from '#platform';

const callTables = [
  'outcomes',
  'invocations',
  'invocation_events',
  'runs',
  'run_outcomes',
  'payloads',
  'readings',
  'webhook_deliveries',
] as const;
type CallTable = (typeof callTables)[number];

/** By column name, with each value as Postgres reads it from JSON. A null column is left out. */
export type Columns = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

export interface Row {
  readonly table: CallTable;
  readonly columns: Columns;
  /** The columns as they are sent, with the MAC. */
  readonly json: string;
  readonly mac?: Buffer;
}

export const bytea = (hex: string): string => `\\x${hex}`;

/** The MAC shows that a row came from a holder of the secret key, and not from someone with only the database. */
export function signed(keyring: Keyring, table: string, columns: Columns): Columns {
  return { ...columns, mac: bytea(keyring.mac('evidence', textOfRow(table, columns)).toString('hex')) };
}

/** What a row's MAC and hash cover. Null columns are left out, so a column added later changes no old row's text. */
export const textOfRow = (table: string, columns: Columns): string => table + canonicalJson(columns);

export function evidenceRow(
  keyring: Keyring,
  table: Exclude<CallTable, 'payloads' | 'webhook_deliveries'>,
  columns: Columns,
): Row {
  const text = textOfRow(table, columns);
  const mac = keyring.mac('evidence', text);
  // The text that was signed is JSON already, and writing it twice would cost a twentieth of a call.
  return {
    table,
    columns,
    mac,
    json: `${text.slice(table.length, -1)},"mac":"\\\\x${mac.toString('hex')}"}`,
  };
}

/** The salt is erased with the payload, after which the digest in the evidence reveals nothing. */
export function payloadRow(invocationId: string, part: string, body: string): { row: Row; digest: string } {
  const salt = randomUUID().replaceAll('-', '');
  const columns = { invocation_id: invocationId, part, salt: bytea(salt), body };
  return {
    row: { table: 'payloads', columns, json: JSON.stringify(columns) },
    digest: bytea(hash('sha256', Buffer.concat([Buffer.from(salt, 'hex'), Buffer.from(body)]))),
  };
}

export const sizeOfRows = (rows: readonly Row[]): number =>
  rows.reduce((bytes, { json }) => bytes + json.length, 0);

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

const noGate: Gate = { name: 'none', text: 'turned_down AS (SELECT 0 AS entry WHERE false)', values: [] };

/** Functions in a select list run in step, which pairs each row with its entry. */
const insertInto = (table: CallTable, first: number, more = ''): string => `
  INSERT INTO ${table} SELECT (row).*
  FROM (SELECT json_populate_recordset(NULL::${table}, $${first}) AS row, unnest($${first + 1}::int[]) AS entry) AS given
  WHERE entry NOT IN (SELECT entry FROM turned_down) ${more} ON CONFLICT DO NOTHING`;

const belongsToOutcome = `AND ((row).part <> 'outcome' OR (row).invocation_id IN (SELECT invocation_id FROM finished))`;

/**
 * One statement, so one round trip and one commit. Writing a row again is harmless.
 * `finished` has the calls whose outcome this wrote: a call that already has one keeps it.
 */
export async function insertRows<Verdict extends TurnedDown>(
  db: pg.Pool | pg.ClientBase,
  entries: readonly (readonly Row[])[],
  gate = noGate,
): Promise<{ finished: ReadonlySet<string>; turnedDown: readonly Verdict[] }> {
  const byTable = new Map<CallTable, { rows: string[]; entries: number[] }>([
    ['outcomes', { rows: [], entries: [] }],
  ]);
  for (const [entry, rows] of entries.entries()) {
    for (const { table, json } of rows) {
      const given = byTable.get(table) ?? { rows: [], entries: [] };
      byTable.set(table, given);
      given.rows.push(json);
      given.entries.push(entry);
    }
  }
  const tables = [...byTable].sort(([a], [b]) => callTables.indexOf(a) - callTables.indexOf(b));
  const inserts = tables.map(([table], index) => {
    const insert = insertInto(
      table,
      gate.values.length + 2 * index + 1,
      table === 'payloads' ? belongsToOutcome : '',
    );
    return table === 'outcomes'
      ? `finished AS (${insert} RETURNING invocation_id)`
      : `t${index} AS (${insert})`;
  });
  const { rows } = await db.query<{ finished: string[] | null; turned_down: Verdict[] | null }>({
    name: `${gate.name} ${tables.map(([table]) => callTables.indexOf(table)).join()}`,
    text: `WITH ${gate.text}, ${inserts.join()}
      SELECT (SELECT json_agg(invocation_id) FROM finished) AS finished, (SELECT json_agg(turned_down) FROM turned_down) AS turned_down`,
    values: [
      ...gate.values,
      ...tables.flatMap(([, given]) => [`[${given.rows.join()}]`, `{${given.entries.join()}}`]),
    ],
  });
  return { finished: new Set(rows[0]?.finished), turnedDown: rows[0]?.turned_down ?? [] };
}

/** Has the webhook told of an event, if the rows beside it are committed. */
export function announcementRows(platform: Platform, type: string, data: object): Row[] {
  const [id, body] = platform.announcement(type, data)?.values ?? [];
  const columns = { id, body, attempts: 0, due_at: 'now' };
  return id ? [{ table: 'webhook_deliveries', columns, json: JSON.stringify(columns) }] : [];
}

/** For after the commit, so that each call is counted once, wherever it ends. */
export function announceEnds(
  { observer }: Platform,
  rows: readonly Row[],
  finished: ReadonlySet<string>,
): void {
  if (!observer) return;
  for (const { table, columns } of rows) {
    if (table !== 'outcomes' || !finished.has(String(columns.invocation_id))) continue;
    const { tool, version, status, error_code: errorCode = '', duration_ms: durationMs } = columns;
    observer.ended({
      tool: version === undefined ? undefined : String(tool),
      status: String(status),
      errorCode: String(errorCode),
      durationMs: typeof durationMs === 'number' ? durationMs : undefined,
    });
  }
}

/** Undefined for text that is no JSON. A row that was tampered with must not keep its neighbours from being read. */
export function readEvidence<T>(text: string | null | undefined): T | undefined {
  try {
    return text ? (readStored<T | null>(text) ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}
