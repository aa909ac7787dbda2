import type pg from 'pg';
import { batchesOf, limits, paced } from '#kernel';
import type { Keyring } from '#platform';
import { readListing } from './listing.js';
import { hashBytes, type ListRow } from './seal.js';
import { keyOf, placesIn, readRows, type Place, type Source, type StoredPlaces } from './sources.js';

export type List = Omit<ListRow, 'number'>;

/** An entry of the queue for seals. Without a listing, its rows have MACs of their own. */
export interface Queued extends StoredPlaces {
  readonly listing: string | null;
}

export interface Refused {
  readonly table: Source;
  readonly id: string;
}

/** Lists the rows that Toolgate wrote, and adds any others to `refused`. */
export async function listOf(
  client: pg.ClientBase,
  keyring: Keyring,
  source: Source,
  entries: readonly Queued[],
  refused: Refused[],
): Promise<List> {
  const listed: Place[] = [];
  let hashes = '';
  const add = (place: Place, hash: string | undefined): void => {
    if (hash === undefined) return void refused.push({ table: source, id: place.id });
    listed.push(place);
    hashes += hash;
  };
  for await (const entry of paced(entries)) {
    if (entry.listing === null) continue;
    const written = readListing(keyring, source, entry.listing);
    for (const place of placesIn(entry)) add(place, written.get(place.eventId ?? place.id));
  }
  const unlisted = entries.filter(({ listing }) => listing === null).flatMap(placesIn);
  for (const batch of batchesOf(unlisted, limits.sealReadRowsMax, () => 1)) {
    const rows = await readRows(client, source, batch);
    for await (const place of paced(batch)) {
      const row = rows.get(keyOf(place));
      // A row that is gone already is listed all the same, so that verification names it.
      add(place, !row ? '00'.repeat(hashBytes) : row.writtenWith(keyring) ? row.hash : undefined);
    }
  }
  return {
    source,
    ids: listed.map(({ id }) => id),
    event_ids: source === 'invocation_events' ? listed.map(({ id, eventId }) => eventId ?? id) : null,
    hashes: Buffer.from(hashes, 'hex'),
  };
}
