import type { Edit } from '#audit';
import type { PrincipalEntry } from '#contracts';
import { canonicalJson, fail, ok, writeJson, type Findings, type Result } from '#kernel';
import { isBuiltInRole, type AdminAbility } from './admin-ability.js';
import { revokeKeysOf } from './keys.js';
import { loadPrincipals, loadRoles } from './read-access.js';

const builtInRolesOf = (principal?: PrincipalEntry): string =>
  principal?.roles.filter(isBuiltInRole).sort().join() ?? '';

const onlyOwners = (name: string): Result<never> =>
  fail(
    'forbidden',
    `Only an owner may give or take a built-in role, and this would change those of ${name}.`,
  );

export async function putPrincipals(
  edit: Edit,
  can: AdminAbility,
  entries: readonly PrincipalEntry[],
  findings: Findings,
): Promise<Result<void>> {
  const { db, revision } = edit;
  const roles = new Set((await loadRoles(db)).map((role) => role.name));
  const existing = new Map((await loadPrincipals(db)).map((principal) => [principal.name, principal]));
  const changed: PrincipalEntry[] = [];

  for (const [index, entry] of entries.entries()) {
    for (const [place, role] of entry.roles.entries()) {
      if (!roles.has(role) && !isBuiltInRole(role))
        findings.refuse(['principals', index, 'roles', place], `there is no role ${role}`);
    }
    const after = { ...entry, roles: [...new Set(entry.roles)] };
    const before = existing.get(entry.name);
    if (canonicalJson(after) === canonicalJson(before)) continue;
    if (builtInRolesOf(after) !== builtInRolesOf(before) && !can(['grant', 'BuiltInRole']))
      return onlyOwners(entry.name);
    changed.push(after);
    edit.changes.push({
      kind: 'principal',
      name: entry.name,
      action: before ? 'updated' : 'created',
      before: before ?? null,
      after,
    });
  }

  const rows = changed.map(({ attributes, rateLimit, actsForUsers, ...rest }) => ({
    ...rest,
    attributes: writeJson(attributes),
    rate_limit: rateLimit && writeJson(rateLimit),
    acts_for_users: actsForUsers,
    retired: false,
    revision,
  }));
  await db.$executeRaw`
    INSERT INTO principals SELECT * FROM json_populate_recordset(NULL::principals, ${JSON.stringify(rows)}::text::json)
    ON CONFLICT (name) DO UPDATE
    SET roles = excluded.roles, attributes = excluded.attributes, rate_limit = excluded.rate_limit,
        acts_for_users = excluded.acts_for_users, retired = false, revision = excluded.revision`;
  return ok(undefined);
}

/** Revokes their keys for good: a principal that is applied again starts with none. */
export async function retirePrincipals(
  edit: Edit,
  can: AdminAbility,
  chosen: (name: string) => boolean,
): Promise<Result<void>> {
  const principals = (await loadPrincipals(edit.db)).filter(({ name }) => chosen(name));
  const privileged = principals.find(builtInRolesOf);
  if (privileged && !can(['grant', 'BuiltInRole'])) return onlyOwners(privileged.name);

  const names = principals.map(({ name }) => name);
  await edit.db
    .$executeRaw`UPDATE principals SET retired = true, revision = ${edit.revision} WHERE name = ANY(${names}::text[])`;
  for (const before of principals)
    edit.changes.push({ kind: 'principal', name: before.name, action: 'retired', before, after: null });
  await revokeKeysOf(edit, new Set(names));
  return ok(undefined);
}

/** Runs last in any change to principals. */
export async function keepAnOwner({ db }: Edit): Promise<Result<void>> {
  if ((await db.principal.count({ where: { retired: false, roles: { has: 'owner' } } })) > 0)
    return ok(undefined);
  return fail('conflict', 'This would remove the last owner. Keep a principal with the role owner.');
}
