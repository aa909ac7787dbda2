import type { Db } from '#platform';

/** Which of these keys the actor issued: itself, or through a key that it had issued. Change events are never dropped. */
export async function keysFromActor(db: Db, actor: string, ids: readonly string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const rows = await db.$queryRaw<{ id: string }[]>`
    WITH RECURSIVE issuers (id, actor, key_id) AS (
      SELECT id, '', id::uuid FROM unnest(${ids}::text[]) AS id
      UNION
      SELECT issuers.id, event.actor, event.key_id FROM issuers
      JOIN change_events AS event ON event.name = issuers.key_id::text AND event.kind = 'key' AND event.action = 'created')
    SELECT id FROM issuers WHERE actor = ${actor}`;
  return new Set(rows.map(({ id }) => id));
}
