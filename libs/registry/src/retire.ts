import type { Edit } from '#audit';
import { fail, ok, shorten, type Result } from '#kernel';
import { currentVersions, loadCatalogue, stableOf, type ToolHead } from './catalogue.js';
import { viewOfUpstream } from './put-upstreams.js';

/** Its versions stay on record. Applying the name again starts with a new one. */
export async function retireTools(
  { db, revision, changes }: Edit,
  tools: readonly ToolHead[],
): Promise<void> {
  const names = tools.map((tool) => tool.name);
  await db.$executeRaw`UPDATE tools SET retired = true, revision = ${revision} WHERE name = ANY(${names}::text[])`;
  await db.$executeRaw`UPDATE tool_versions SET state = 'retired' WHERE tool = ANY(${names}::text[])`;
  for (const tool of tools) {
    const before = { ...tool.settings, stable: stableOf(tool)?.version ?? null };
    changes.push({ kind: 'tool', name: tool.name, action: 'retired', before, after: null });
  }
}

/** Also forgets their credentials. */
export async function retireUpstreams(
  { db, revision, changes }: Edit,
  chosen: (name: string) => boolean,
): Promise<Result<void>> {
  const upstreams = (await db.upstream.findMany({ where: { retired: false } })).filter(({ name }) =>
    chosen(name),
  );
  const tools = upstreams.length > 0 ? [...(await loadCatalogue(db)).values()] : [];
  for (const upstream of upstreams) {
    const { name } = upstream;
    const users = tools.filter((tool) => currentVersions(tool).some((version) => version.upstream === name));
    if (users.length > 0) {
      const names = shorten(users.map((tool) => tool.name).join(', '), 300);
      return fail(
        'conflict',
        `The upstream ${name} cannot be retired: the stable, candidate or newest version of ${names} uses it.`,
      );
    }
    await db.upstream.update({
      where: { name },
      data: { retired: true, headerNames: [], sealedHeaders: null, revision },
    });
    changes.push({
      kind: 'upstream',
      name,
      action: 'retired',
      before: viewOfUpstream(upstream),
      after: null,
    });
  }
  return ok(undefined);
}
