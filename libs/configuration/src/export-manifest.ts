import { loadMappings, loadPrincipals, loadRoles } from '#access';
import type { Manifest } from '#contracts';
import { readConsistently, type PrismaClient } from '#platform';
import { entryOfUpstream, exportTools, loadAgents, loadGroups } from '#registry';

/** Applying the result changes nothing. It has no headers, which an apply keeps when they are omitted. */
export function exportManifest(prisma: PrismaClient): Promise<Manifest> {
  return readConsistently(prisma, async (db) => {
    const upstreams = await db.upstream.findMany({ where: { retired: false }, orderBy: { name: 'asc' } });
    const groups = await loadGroups(db);
    const agents = await loadAgents(db);
    const ssoMappings = await loadMappings(db);
    return {
      upstreams: upstreams.map(entryOfUpstream),
      groups: groups.length > 0 ? groups : undefined,
      tools: await exportTools(db),
      roles: await loadRoles(db),
      principals: await loadPrincipals(db),
      ssoMappings: ssoMappings.length > 0 ? ssoMappings : undefined,
      agents: agents.length > 0 ? agents : undefined,
    };
  });
}
