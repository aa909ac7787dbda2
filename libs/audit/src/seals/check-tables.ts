import { limits } from '#kernel';
import type { Inspection } from './inspection.js';
import { readListing } from './listing.js';
import { callSources, keyOf, readRows, sources, type Place, type Source } from './sources.js';

// What walking the seals cannot see: rows that they do not list, and payloads.

const inScope = 'source = $3 AND entry.id BETWEEN $1 AND $2';
const queued = `SELECT entry.*, json_agg(seal_queue.id::text) AS entries
  FROM seal_queue, unnest(ids, event_ids) AS entry (id, event_id) WHERE ${inScope} GROUP BY 1, 2`;

/** Until its seal a row has only a MAC, its commit's or its own. That is checked for every row that no sound seal lists. */
export async function checkUnlisted(inspection: Inspection, source: Source): Promise<void> {
  const { db, keyring, scope, checked } = inspection;
  const isEvent = source === 'invocation_events';
  const isStored = (entry: string): string =>
    `${entry}.id = stored.${sources[source]} ${isEvent ? `AND ${entry}.event_id = stored.id` : ''}`;
  await db.query(
    `DECLARE unlisted NO SCROLL CURSOR FOR
     SELECT stored.${sources[source]} AS id, ${isEvent ? 'stored.id' : 'NULL::uuid'} AS "eventId", queued.entries
     FROM ${source} AS stored LEFT JOIN (${queued}) AS queued ON ${isStored('queued')}
     WHERE stored.${sources[source]} BETWEEN $1 AND $2 AND NOT EXISTS (
       SELECT FROM (
         SELECT entry.* FROM unnest($4::int4multirange) AS run JOIN seal_lists ON number >= lower(run) AND number < upper(run),
           unnest(ids, event_ids) AS entry (id, event_id) WHERE ${inScope}) AS listed
       WHERE ${isStored('listed')})`,
    [...scope, source, `{${checked.map((run) => `[${run.join()}]`).join()}}`],
  );
  for (let more = true; more;) {
    inspection.signal.throwIfAborted();
    const { rows: places } = await db.query<Place & { entries: string[] | null }>(
      `FETCH ${limits.sealRowsMax} FROM unlisted`,
    );
    const rows = await readRows(db, source, places);
    const { rows: listings } = await db.query<{ listing: string }>(
      'SELECT listing FROM seal_queue WHERE id = ANY($1) AND listing IS NOT NULL',
      [[...new Set(places.flatMap(({ entries }) => entries ?? []))]],
    );
    const written = new Set(
      listings.flatMap(({ listing }) => [...readListing(keyring, source, listing).values()]),
    );
    for (const place of places) {
      const row = rows.get(keyOf(place));
      if (!row || !(written.has(row.hash) || row.writtenWith(keyring)))
        inspection.reportRow('inserted', source, place.id);
      else if (!place.entries || row.ageMs > limits.sealOverdueMs)
        inspection.reportRow(place.entries ? 'overdue' : 'unsealed', source, place.id);
    }
    more = places.length > 0;
  }
  await db.query('CLOSE unlisted');

  const { rows: gone } = await db.query<Place>(
    `SELECT id FROM (${queued}) AS queued WHERE NOT EXISTS (SELECT FROM ${source} AS stored WHERE ${isStored('queued')} OFFSET 0) LIMIT $4`,
    [...(source === 'change_events' ? scope : inspection.kept), source, limits.verifyProblemsMax],
  );
  for (const { id } of gone) inspection.reportRow('removed', source, id);
}

/** How many calls have a row that waits for its seal, and how many of those are partly sealed. */
export async function countWaiting({ db, scope }: Inspection): Promise<{ calls: number; partly: number }> {
  const { rows } = await db.query<{ calls: number; partly: number }>(
    `SELECT count(*)::int AS calls, (count(*) FILTER (WHERE NOT whole))::int AS partly FROM (
       SELECT entry.id, bool_or(source = 'invocations') AS whole FROM seal_queue, unnest(ids) AS entry (id)
       WHERE source = ANY($3) AND entry.id BETWEEN $1 AND $2 GROUP BY entry.id) AS waiting
     WHERE EXISTS (SELECT FROM invocations WHERE id = waiting.id)`,
    [...scope, callSources],
  );
  return rows[0] ?? { calls: 0, partly: 0 };
}

/** Names a call that went together with its seal's list, where its outcome stayed behind. */
export async function checkOrphans(inspection: Inspection): Promise<void> {
  const { rows } = await inspection.db.query<{ id: string }>(
    `SELECT invocation_id AS id FROM outcomes
     WHERE invocation_id BETWEEN $1 AND $2 AND NOT EXISTS (SELECT FROM invocations WHERE id = invocation_id) LIMIT $3`,
    [...inspection.kept, limits.verifyProblemsMax],
  );
  for (const { id } of rows) inspection.reportRow('removed', 'invocations', id);
}

const digests: readonly { source: Source; part: string; digest: string }[] = [
  { source: 'invocations', part: 'arguments', digest: 'payload_digest' },
  { source: 'outcomes', part: 'outcome', digest: 'payload_digest' },
  { source: 'run_outcomes', part: 'transcript', digest: 'payload_digest' },
  {
    source: 'invocation_events',
    part: 'decision',
    digest: `CASE WHEN kind IN ('approved', 'rejected') THEN decode(substring(detail FROM '"payloadDigest":"[^"]*x([0-9a-f]{64})"'), 'hex') END`,
  },
];

export async function checkPayloads(inspection: Inspection): Promise<void> {
  for (const { source, part, digest } of digests) {
    inspection.signal.throwIfAborted();
    const id = `stored.${sources[source]}`;
    // Without the salt's length, a body's first bytes could be moved into it.
    const { rows } = await inspection.db.query<{ id: string; gone: boolean }>(
      `SELECT ${id} AS id, body IS NULL AS gone FROM ${source} AS stored
       LEFT JOIN payloads p ON p.invocation_id = ${id} AND part = $3 AND p.invocation_id BETWEEN $1 AND $2
       WHERE ${id} BETWEEN $1 AND $2 AND ${digest} IS NOT NULL AND CASE
         WHEN body IS NULL THEN NOT EXISTS (SELECT FROM invocation_events e WHERE e.invocation_id = ${id} AND e.kind = 'erased')
         ELSE length(salt) IS DISTINCT FROM 16 OR sha256(salt || convert_to(body, 'UTF8')) <> ${digest} END
       LIMIT $4`,
      [...inspection.kept, part, 2 * limits.verifyProblemsMax],
    );
    for (const row of rows)
      inspection.reportRow(row.gone ? 'payload_removed' : 'payload_changed', source, row.id);
  }
}
