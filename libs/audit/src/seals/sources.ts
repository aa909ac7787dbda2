import { hash } from 'node:crypto';
import type pg from 'pg';
import { paced } from '#kernel';
import type { Keyring } from '#platform';
import { bytea, textOfRow, type Columns } from '../rows.js';

/** The tables of evidence, each with the column that names its record. */
export const sources = {
  invocations: 'id',
  outcomes: 'invocation_id',
  invocation_events: 'invocation_id',
  runs: 'id',
  run_outcomes: 'run_id',
  readings: 'id',
  change_events: 'id',
} as const;
export type Source = keyof typeof sources;

export const sourceNames = Object.keys(sources) as Source[];

/** The three tables that make up a call's record. */
export const callSources: readonly Source[] = ['invocations', 'outcomes', 'invocation_events'];

/** Where a row is. A call can have many events, so those have an id of their own too. */
export interface Place {
  readonly id: string;
  readonly eventId?: string | null;
}

/** Places as the queue and the seals' lists store them. */
export interface StoredPlaces {
  readonly source: Source;
  readonly ids: readonly string[] | null;
  readonly event_ids: readonly string[] | null;
}

/** Flattened and filtered, since anyone with the database can write an entry, and none may stop the sealing. */
export const placesIn = ({ ids, event_ids }: StoredPlaces): Place[] =>
  (ids ?? [])
    .flat(6)
    .map((id, index) => ({ id, eventId: event_ids?.[index] && String(event_ids[index]).slice(0, 36) }))
    .filter(({ id }) => id);

export const keyOf = ({ id, eventId }: Place): string => id + (eventId ?? '');

/** A row as it stands in the database. */
export class StoredRow {
  private readonly text: string;
  private readonly mac: string;
  readonly ageMs: number;

  constructor(source: Source, row: Readonly<Record<string, unknown>>) {
    const columns: Record<string, unknown> = {};
    for (const name in row) {
      const value = row[name];
      if (value !== null && name !== 'mac')
        columns[name] = Buffer.isBuffer(value) ? bytea(value.toString('hex')) : value;
    }
    this.ageMs = Date.now() - Number(row.at);
    this.text = textOfRow(source, columns as Columns);
    // An empty one is no MAC either, and must not hash as a null does.
    this.mac = Buffer.isBuffer(row.mac) ? row.mac.toString('hex') || 'empty' : '';
  }

  /** In hex. */
  get hash(): string {
    return hash('sha256', this.text + this.mac);
  }

  writtenWith(keyring: Keyring): boolean {
    return keyring.mac('evidence', this.text).toString('hex') === this.mac;
  }
}

/** By `keyOf`. */
export async function readRows(
  db: pg.ClientBase,
  source: Source,
  places: readonly Place[],
): Promise<Map<string, StoredRow>> {
  const found = new Map<string, StoredRow>();
  if (places.length === 0) return found;
  const isEvent = source === 'invocation_events';
  const { rows } = await db.query<Record<string, unknown>>(
    `SELECT * FROM ${source} WHERE ${sources[source]} = ANY($1)`,
    [places.map(({ id }) => id)],
  );
  for await (const row of paced(rows)) {
    const key = keyOf({ id: String(row[sources[source]]), eventId: isEvent ? String(row.id) : undefined });
    // Two rows in one place, with the primary key dropped, must not pass as the sound one of them.
    found.set(key, new StoredRow(source, found.has(key) ? {} : row));
  }
  return found;
}
