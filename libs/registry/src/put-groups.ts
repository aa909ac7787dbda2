import type { Edit } from '#audit';
import type { GroupEntry } from '#contracts';
import { readStored, writeJson } from '#kernel';
import type { Db, Prisma } from '#platform';

export const groupFromRow = (row: Prisma.ToolGroupModel): GroupEntry =>
  readStored<GroupEntry>(row.definition);

export async function loadGroups(db: Db): Promise<GroupEntry[]> {
  return (await db.toolGroup.findMany({ where: { retired: false }, orderBy: { name: 'asc' } })).map(
    groupFromRow,
  );
}

/** An entry only describes its group. Tools join one by naming it, described or not. */
export async function putGroups(
  { db, revision, changes }: Edit,
  entries: readonly GroupEntry[],
  prune: boolean,
): Promise<void> {
  const omitted = new Map((await loadGroups(db)).map((group) => [group.name, group]));
  for (const after of entries) {
    const { name } = after;
    const before = omitted.get(name) ?? null;
    omitted.delete(name);
    if (before?.description === after.description) continue;
    const row = { name, definition: writeJson(after), retired: false, revision };
    await db.toolGroup.upsert({ where: { name }, create: row, update: row });
    changes.push({ kind: 'group', name, action: before ? 'updated' : 'created', before, after });
  }
  for (const [name, before] of prune ? omitted : []) {
    await db.toolGroup.update({ where: { name }, data: { retired: true, revision } });
    changes.push({ kind: 'group', name, action: 'retired', before, after: null });
  }
}
