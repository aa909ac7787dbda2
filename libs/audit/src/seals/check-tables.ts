import { limits } from '#kernel';
import type { Inspection } from './inspection.js';
import {
  callSources,
  keyOf,
  placesIn,
  readRows,
  sources,
  type Place,
  type Source,
  type StoredPlaces,
} from './sources.js';

// What walking the seals cannot see: rows that they do not list, and payloads.

const entriesOf = (table: string): string =>
  `${table}, unnest(ids, event_ids) AS entry (id, event_id) WHERE source = $3 AND entry.id BETWEEN $1 AND $2`;

export async function checkUnlisted(inspection: Inspection, source: Source): Promise<void> {
  const { db, scope, checked } = inspection;
  const isEvent = source === 'invocation_events';
  const { rows: unlisted } = await db.query<Place>(
    `SELECT ${sources[source]} AS id, ${isEvent ? 'id' : 'NULL::uuid'} AS "eventId" FROM ${source} AS stored
     WHERE ${sources[source]} BETWEEN $1 AND $2 AND NOT EXISTS (
       SELECT FROM (SELECT entry.* FROM ${entriesOf('seal_lists')} AND number <@ $4::int4multirange
                    UNION ALL SELECT entry.* FROM ${entriesOf('unsealed')}) AS listed
       WHERE listed.id = stored.${sources[source]} ${isEvent ? 'AND listed.event_id = stored.id' : ''})
     LIMIT $5`,
    [...scope, source, `{${checked.map((run) => `[${run.join()}]`).join()}}`, 10 * limits.sealRowsMax],
  );
  const rows = await readRows(db, source, unlisted);
  for (const place of unlisted) {
    const ours = rows.get(keyOf(place))?.writtenWith(inspection.keyring);
    inspection.reportRow(ours ? 'unsealed' : 'inserted', source, place.id);
  }
}

/** Until its seal, a row has only its MAC. Returns how many calls have such a row, and how many of them are partly sealed. */
export async function checkWaiting(inspection: Inspection): Promise<{ calls: number; partly: number }> {
  const { db, scope } = inspection;
  for (let after: string | undefined = '0'; after !== undefined;) {
    const { rows: entries }: { rows: (StoredPlaces & { id: string })[] } = await db.query(
      'SELECT * FROM unsealed WHERE id > $1 ORDER BY id LIMIT 200',
      [after],
    );
    for (const source of new Set(
      entries.map((entry) => entry.source).filter((name) => Object.hasOwn(sources, name)),
    )) {
      const places = entries
        .filter((entry) => entry.source === source)
        .flatMap(placesIn)
        .filter(({ id }) => inspection.covers(id));
      const rows = await readRows(db, source, places);
      for (const place of places) {
        const row = rows.get(keyOf(place));
        if (row ? !row.writtenWith(inspection.keyring) : !inspection.mayBeDropped(source, place.id))
          inspection.reportRow(row ? 'inserted' : 'removed', source, place.id);
      }
    }
    after = entries.at(-1)?.id;
  }
  const { rows } = await db.query<{ calls: number; partly: number }>(
    `SELECT count(*)::int AS calls, (count(*) FILTER (WHERE NOT whole))::int AS partly FROM (
       SELECT entry.id, bool_or(source = 'invocations') AS whole FROM unsealed, unnest(ids) AS entry (id)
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
