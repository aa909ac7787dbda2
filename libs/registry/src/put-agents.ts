import { compilePattern } from '#arguments';
import type { Edit } from '#audit';
import { toPage, type AgentEntry, type Page, type PageQuery } from '#contracts';
import {
  canonicalJson,
  fail,
  ok,
  readStored,
  writeJson,
  type Findings,
  type Path,
  type Result,
} from '#kernel';
import { liveByName, type Db, type Prisma } from '#platform';

export const agentFromRow = (row: Prisma.AgentModel): AgentEntry => readStored<AgentEntry>(row.definition);

export async function loadAgents(db: Db): Promise<AgentEntry[]> {
  return (await db.agent.findMany({ where: { retired: false }, orderBy: { name: 'asc' } })).map(agentFromRow);
}

export async function listAgents(db: Db, query: PageQuery): Promise<Page<AgentEntry>> {
  return toPage(
    (await db.agent.findMany(liveByName(query))).map(agentFromRow),
    query.limit,
    ({ name }) => name,
  );
}

export async function getAgent(db: Db, name: string): Promise<Result<AgentEntry>> {
  const row = await db.agent.findUnique({ where: { name, retired: false } });
  return row ? ok(agentFromRow(row)) : fail('not_found', `There is no agent ${name}.`);
}

export function checkAgent({ refusePatterns = [] }: AgentEntry, at: Path, findings: Findings): void {
  for (const [index, source] of refusePatterns.entries()) {
    const pattern = compilePattern(source, { anyCase: true });
    if (!pattern.ok) findings.refuse([...at, 'refusePatterns', index], pattern.error);
  }
}

export async function putAgents(
  { db, revision, changes }: Edit,
  entries: readonly AgentEntry[],
): Promise<void> {
  const existing = new Map((await loadAgents(db)).map((agent) => [agent.name, agent]));
  for (const after of entries) {
    const { name } = after;
    const before = existing.get(name) ?? null;
    if (canonicalJson(before) === canonicalJson(after)) continue;
    const row = { name, definition: writeJson(after), retired: false, revision };
    await db.agent.upsert({ where: { name }, create: row, update: row });
    changes.push({ kind: 'agent', name, action: before ? 'updated' : 'created', before, after });
  }
}

export async function retireAgents(
  { db, revision, changes }: Edit,
  chosen: (name: string) => boolean,
): Promise<void> {
  for (const before of (await loadAgents(db)).filter(({ name }) => chosen(name))) {
    await db.agent.update({ where: { name: before.name }, data: { retired: true, revision } });
    changes.push({ kind: 'agent', name: before.name, action: 'retired', before, after: null });
  }
}
