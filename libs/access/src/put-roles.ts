import type { Edit } from '#audit';
import type { RoleEntry } from '#contracts';
import { canonicalJson, fail, ok, shorten, writeJson, type Result } from '#kernel';
import { loadRoles } from './read-access.js';
import { loadMappings } from './sso/put-mappings.js';

export async function putRoles(
  { db, revision, changes }: Edit,
  entries: readonly RoleEntry[],
): Promise<void> {
  const existing = new Map((await loadRoles(db)).map((role) => [role.name, role]));
  const changed = entries.filter((entry) => canonicalJson(entry) !== canonicalJson(existing.get(entry.name)));
  await db.$executeRaw`
    INSERT INTO roles (name, definition, retired, revision)
    SELECT name, definition, false, ${revision}
    FROM unnest(${changed.map((role) => role.name)}::text[], ${changed.map(writeJson)}::text[]) AS r (name, definition)
    ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, retired = false, revision = excluded.revision`;
  for (const after of changed) {
    const before = existing.get(after.name) ?? null;
    changes.push({ kind: 'role', name: after.name, action: before ? 'updated' : 'created', before, after });
  }
}

export async function retireRoles(
  { db, revision, changes }: Edit,
  chosen: (name: string) => boolean,
): Promise<Result<void>> {
  const mappings = await loadMappings(db);
  for (const role of (await loadRoles(db)).filter(({ name }) => chosen(name))) {
    const { name } = role;
    // Dropping a role that denies something would widen its holders' access.
    const holders = await db.principal.findMany({
      where: { retired: false, roles: { has: name } },
      take: 50,
    });
    const givers = mappings
      .filter(({ roles }) => roles.includes(name))
      .map((mapping) => `the SSO mapping ${mapping.name}`);
    if (holders.length + givers.length > 0) {
      const names = shorten([...holders.map((holder) => holder.name), ...givers].join(', '), 300);
      return fail('conflict', `The role ${name} cannot be retired: it is held by ${names}.`);
    }
    await db.role.update({ where: { name }, data: { retired: true, revision } });
    changes.push({ kind: 'role', name, action: 'retired', before: role, after: null });
  }
  return ok(undefined);
}
