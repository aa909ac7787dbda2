import type { Edit } from '#audit';
import type { ApplyQuery, Manifest } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import { allSections } from './sections/index.js';

/** Keeps an apply from replacing a change that its author never saw. */
export async function checkUnchanged(
  { db, revision }: Edit,
  manifest: Manifest,
  { ifRevision, ifUnchangedSince: since }: ApplyQuery,
): Promise<Result<void>> {
  if (ifRevision !== undefined && ifRevision !== revision - 1)
    return fail(
      'conflict',
      `The configuration is no longer at revision ${ifRevision}. Read it again, and repeat your change.`,
    );
  for (const [key, { kind }] of since === undefined ? [] : allSections) {
    const names = manifest[key]?.map(({ name }) => name) ?? [];
    const [change] = await db.$queryRaw<{ name: string; actor: string; revision: number }[]>`
      SELECT name, actor, revision FROM change_events
      WHERE kind = ${kind} AND name = ANY(${names}::text[]) AND revision > ${since} ORDER BY id DESC LIMIT 1`;
    if (change)
      return fail(
        'conflict',
        `${change.actor} changed the ${kind} ${change.name} after you read it. Nothing was saved.`,
        { kind, ...change },
      );
  }
  return ok(undefined);
}
