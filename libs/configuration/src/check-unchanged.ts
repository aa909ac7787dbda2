import type { Change, Manifest } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Db } from '#platform';

const kinds: Readonly<Record<keyof Manifest, Change['kind']>> = {
  upstreams: 'upstream',
  groups: 'group',
  tools: 'tool',
  roles: 'role',
  principals: 'principal',
  ssoMappings: 'sso_mapping',
  agents: 'agent',
};

/** Keeps an edit from replacing one that its author never saw. Changes to anything else do not stand in its way. */
export async function checkUnchanged(db: Db, manifest: Manifest, since: number): Promise<Result<void>> {
  for (const [section, kind] of Object.entries(kinds)) {
    const names = manifest[section as keyof Manifest]?.map(({ name }) => name) ?? [];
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
