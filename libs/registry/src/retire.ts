import type { Edit } from '#audit';
import { modelsOf } from '#contracts';
import { fail, ok, shorten, type Result } from '#kernel';
import type { Db } from '#platform';
import { currentVersions, loadCatalogue, stableOf, type ToolHead } from './catalogue.js';
import { loadAgents } from './put-agents.js';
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

/** Who needs each upstream: tools, in their stable, candidate or newest version, and agents. */
export async function loadUsers(db: Db): Promise<(upstream: string) => string[]> {
  const [tools, agents] = [[...(await loadCatalogue(db)).values()], await loadAgents(db)];
  return (name) => [
    ...tools
      .filter((tool) => currentVersions(tool).some(({ upstream }) => upstream === name))
      .map((tool) => `the tool ${tool.name}`),
    ...agents
      .filter((agent) => modelsOf(agent).some(({ upstream }) => upstream === name))
      .map((agent) => `the agent ${agent.name}`),
  ];
}

/** Also forgets their credentials. */
export async function retireUpstreams(
  { db, revision, changes }: Edit,
  chosen: (name: string) => boolean,
): Promise<Result<void>> {
  const upstreams = (await db.upstream.findMany({ where: { retired: false } })).filter(({ name }) =>
    chosen(name),
  );
  const usersOf = upstreams.length > 0 ? await loadUsers(db) : undefined;
  for (const upstream of upstreams) {
    const { name } = upstream;
    const users = usersOf?.(name) ?? [];
    if (users.length > 0)
      return fail(
        'conflict',
        `The upstream ${name} cannot be retired: ${shorten(users.join(', '), 300)} would be left without it.`,
      );
    await db.upstream.update({
      where: { name },
      data: { retired: true, headerNames: [], sealedHeaders: null, sealedSecret: null, revision },
    });
    await db.import.deleteMany({ where: { upstream: name } });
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
