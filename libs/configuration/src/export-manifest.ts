import { loadPrincipals, loadRoles } from '#access';
import type { Manifest } from '#contracts';
import { readConsistently, type PrismaClient } from '#platform';
import { exportTools, loadGroups } from '#registry';

/** Applying the result changes nothing. It has no headers, which an apply keeps when they are omitted. */
export function exportManifest(prisma: PrismaClient): Promise<Manifest> {
  return readConsistently(prisma, async (db) => {
    const upstreams = await db.upstream.findMany({ where: { retired: false }, orderBy: { name: 'asc' } });
    const groups = await loadGroups(db);
    return {
      upstreams: upstreams.map(({ name, kind, url, maxConcurrent }) => ({
        name,
        kind: kind as 'http',
        url,
        maxConcurrent: maxConcurrent ?? undefined,
      })),
      groups: groups.length > 0 ? groups : undefined,
      tools: await exportTools(db),
      roles: await loadRoles(db),
      principals: await loadPrincipals(db),
    };
  });
}
