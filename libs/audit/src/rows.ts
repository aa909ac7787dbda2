import { hash, randomUUID } from 'node:crypto';
import type pg from 'pg';
import { canonicalJson, readStored } from '#kernel';
import type { Keyring, Platform } from '#platform';

const callTables = [
  'invocations',
  'outcomes',
  'invocation_events',
  'runs',
  'run_outcomes',
  'payloads',
  'readings',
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

export function evidenceRow(keyring: Keyring, table: Exclude<CallTable, 'payloads'>, columns: Columns): Row {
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

const insertInto = (table: CallTable, parameter: number): string =>
  `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $${parameter}) ON CONFLICT DO NOTHING`;

/**
 * One statement, so one round trip and one commit. Writing a row again is harmless.
 * Returns the ids of the calls whose outcome this wrote: a call that already has one keeps it.
 */
export async function insertRows(
  db: pg.Pool | pg.ClientBase,
  rows: readonly Row[],
): Promise<ReadonlySet<string>> {
  const others = callTables.filter(
    (table) => table !== 'outcomes' && rows.some((row) => row.table === table),
  );
  const steps = others.map((table, index) => `t${index} AS (${insertInto(table, index + 2)})`).join();
  const written = await db.query<{ invocation_id: string }>({
    name: `insert ${others.map((table) => callTables.indexOf(table)).join()}`,
    text: `${steps && `WITH ${steps}`} ${insertInto('outcomes', 1)} RETURNING invocation_id`,
    values: ['outcomes', ...others].map(
      (table) =>
        `[${rows
          .filter((row) => row.table === table)
          .map((row) => row.json)
          .join()}]`,
    ),
  });
  return new Set(written.rows.map((row) => row.invocation_id));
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
