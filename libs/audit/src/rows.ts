import { hash } from 'node:crypto';
import { canonicalJson, drawRandom, readStored } from '#kernel';
import type { Keyring, Platform } from '#platform';

/** By column name, with each value as Postgres reads it from JSON. A null column is left out. */
export type Columns = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

export interface EvidenceRow {
  readonly table: 'invocations' | 'outcomes' | 'invocation_events' | 'runs' | 'run_outcomes' | 'readings';
  /** No other row of its table has it. */
  readonly id: string;
  readonly columns: Columns;
  readonly json: string;
  /** In hex, as its seal will list it. */
  readonly hash: string;
}

export interface PayloadRow {
  readonly table: 'payloads';
  readonly id: string;
  readonly part: 'arguments' | 'outcome' | 'decision' | 'transcript';
  /** The salt, and then the body. */
  readonly salted: Buffer;
  /** Of `salted`, as its row of evidence has it. */
  readonly digest: string;
  readonly valueHashes?: Buffer;
}

export interface DeliveryRow {
  readonly table: 'webhook_deliveries';
  readonly json: string;
}

export type Row = EvidenceRow | PayloadRow | DeliveryRow;

export const bytea = (hex: string): string => `\\x${hex}`;

/** For a row that no commit lists. The MAC shows that it came from a holder of the secret key. */
export function signed(keyring: Keyring, table: string, columns: Columns): Columns {
  return { ...columns, mac: bytea(keyring.mac('evidence', textOfRow(table, columns)).toString('hex')) };
}

/** What a row's MAC and hash cover. Null columns are left out, so a column added later changes no old row's text. */
export const textOfRow = (table: string, columns: Columns): string => table + canonicalJson(columns);

/** Give the columns in alphabetical order. Their JSON is then the text that `textOfRow` gives, for a tenth of the cost. */
export function evidenceRow(table: EvidenceRow['table'], id: string, columns: Columns): EvidenceRow {
  const json = JSON.stringify(columns);
  return { table, id, columns, json, hash: hash('sha256', table + json) };
}

const saltBytes = 16;

/** The salt is erased with the payload, after which the digest in the evidence reveals nothing. */
export function payloadRow(
  id: string,
  part: PayloadRow['part'],
  body: string,
  valueHashes?: Buffer,
): PayloadRow {
  const salted = Buffer.from(' '.repeat(saltBytes) + body);
  salted.set(drawRandom(saltBytes));
  return { table: 'payloads', id, part, salted, digest: bytea(hash('sha256', salted)), valueHashes };
}

export const sizeOfRows = (rows: readonly Row[]): number =>
  rows.reduce((bytes, row) => bytes + (row.table === 'payloads' ? row.salted : row.json).length, 0);

export const outcomeIn = (rows: readonly Row[]): EvidenceRow | undefined =>
  rows.find((row): row is EvidenceRow => row.table === 'outcomes');

/** Has the webhook told of an event, if the rows beside it are committed. */
export function announcementRows(platform: Platform, type: string, data: object): Row[] {
  const [id, body] = platform.announcement(type, data)?.values ?? [];
  const columns = { id, body, attempts: 0, due_at: 'now' };
  return id ? [{ table: 'webhook_deliveries', json: JSON.stringify(columns) }] : [];
}

/** For after the commit, so that each call is counted once, wherever it ends. */
export function announceEnds(
  { observer }: Platform,
  rows: readonly Row[],
  finished: ReadonlySet<string>,
): void {
  const outcome = observer && outcomeIn(rows);
  if (!outcome || !finished.has(outcome.id)) return;
  const { tool, version, status, error_code: errorCode = '', duration_ms: durationMs } = outcome.columns;
  observer.ended({
    tool: version === undefined ? undefined : String(tool),
    status: String(status),
    errorCode: String(errorCode),
    durationMs: typeof durationMs === 'number' ? durationMs : undefined,
  });
}

/** Undefined for text that is no JSON. A row that was tampered with must not keep its neighbours from being read. */
export function readEvidence<T>(text: string | null | undefined): T | undefined {
  try {
    return text ? (readStored<T | null>(text) ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}
