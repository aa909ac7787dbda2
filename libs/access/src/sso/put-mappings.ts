import type { Edit } from '#audit';
import type { SsoMappingEntry } from '#contracts';
import { canonicalJson, fail, ok, readStored, writeJson, type Findings, type Result } from '#kernel';
import type { Db, Prisma } from '#platform';
import { isBuiltInRole, type AdminAbility } from '../admin-ability.js';
import { loadRoles } from '../read-access.js';

export const mappingFromRow = ({ definition }: Prisma.SsoMappingModel): SsoMappingEntry =>
  readStored<SsoMappingEntry>(definition);

export const loadMappings = async (db: Db): Promise<SsoMappingEntry[]> =>
  (await db.ssoMapping.findMany({ where: { retired: false }, orderBy: { name: 'asc' } })).map(mappingFromRow);

export async function putMappings(
  edit: Edit,
  can: AdminAbility,
  entries: readonly SsoMappingEntry[],
  findings: Findings,
): Promise<Result<void>> {
  const roles = new Set((await loadRoles(edit.db)).map((role) => role.name));
  const existing = new Map((await loadMappings(edit.db)).map((mapping) => [mapping.name, mapping]));
  for (const [index, after] of entries.entries()) {
    for (const [place, role] of after.roles.entries()) {
      if (!roles.has(role) && !isBuiltInRole(role))
        findings.refuse(['ssoMappings', index, 'roles', place], `there is no role ${role}`);
    }
    if (Object.keys(after.match).length === 0 && after.roles.some(isBuiltInRole))
      findings.warn(
        ['ssoMappings', index, 'match'],
        'gives a built-in role to everyone who can sign in at the provider',
      );
    const before = existing.get(after.name);
    if (canonicalJson(after) === canonicalJson(before)) continue;
    const changed = await change(edit, can, after.name, before, after);
    if (!changed.ok) return changed;
  }
  return ok(undefined);
}

export async function retireMappings(
  edit: Edit,
  can: AdminAbility,
  chosen: (name: string) => boolean,
): Promise<Result<void>> {
  for (const before of (await loadMappings(edit.db)).filter(({ name }) => chosen(name))) {
    const changed = await change(edit, can, before.name, before);
    if (!changed.ok) return changed;
  }
  return ok(undefined);
}

async function change(
  { db, revision, changes }: Edit,
  can: AdminAbility,
  name: string,
  before?: SsoMappingEntry,
  after?: SsoMappingEntry,
): Promise<Result<void>> {
  // Any change counts, since a new `match` gives the role to other people.
  if ([before, after].some((mapping) => mapping?.roles.some(isBuiltInRole)) && !can(['grant', 'BuiltInRole']))
    return fail(
      'forbidden',
      `The SSO mapping ${name} gives a built-in role, so only an owner may make or change it.`,
    );
  const row = { name, definition: writeJson(after ?? before), retired: !after, revision };
  await db.ssoMapping.upsert({ where: { name }, create: row, update: row });
  const action = after ? (before ? 'updated' : 'created') : 'retired';
  changes.push({ kind: 'sso_mapping', name, action, before: before ?? null, after: after ?? null });
  return ok(undefined);
}
