import type { Change } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Db } from '#platform';
import { say } from './sentences.js';

/** Entries as someone read them, at the revision `since`. */
export interface Seen {
  readonly kind: Change['kind'];
  readonly names: readonly string[];
  readonly since?: number;
}

/** Keeps a change from acting on a state that its author never saw. A key goes by the name of its principal. */
export async function checkUnchangedSince(db: Db, { kind, names, since }: Seen): Promise<Result<void>> {
  if (since === undefined || names.length === 0) return ok(undefined);
  // A rollout decides what its tool serves.
  const kinds = kind === 'tool' ? [kind, 'rollout'] : [kind];
  const keys =
    kind === 'key' ? await db.apiKey.findMany({ where: { principalName: { in: [...names] } } }) : undefined;
  const [change] = await db.$queryRaw<{ id: string; name: string; actor: string; revision: number }[]>`
    SELECT id, name, actor, revision FROM change_events
    WHERE kind = ANY(${kinds}::text[]) AND name = ANY(${keys?.map(({ id }) => id) ?? names}::text[]) AND revision > ${since}
    ORDER BY id DESC LIMIT 1`;
  if (!change) return ok(undefined);
  const { id, actor, revision } = change;
  const name = keys?.find((key) => key.id === change.name)?.principalName ?? change.name;
  const details = { kind, name, actor, revision, change: id };
  return fail(
    'conflict',
    say(kind === 'key' ? 'keys_changed_since' : 'changed_since', { actor, kind, name }),
    details,
  );
}
