import {
  toPage,
  type Attributes,
  type Page,
  type PageQuery,
  type PrincipalEntry,
  type RateLimit,
  type RoleEntry,
} from '#contracts';
import { fail, ok, readStored, type Result } from '#kernel';
import { liveByName, type Db, type Prisma } from '#platform';

export const roleFromRow = (row: Prisma.RoleModel): RoleEntry => readStored<RoleEntry>(row.definition);

export const principalFromRow = ({
  name,
  roles,
  attributes,
  rateLimit,
  actsForUsers,
}: Prisma.PrincipalModel): PrincipalEntry => ({
  name,
  roles,
  attributes: readStored<Attributes>(attributes),
  rateLimit: rateLimit === null ? undefined : readStored<RateLimit>(rateLimit),
  actsForUsers: actsForUsers ?? undefined,
});

const live = { where: { retired: false }, orderBy: { name: 'asc' } } as const;

export const loadRoles = async (db: Db): Promise<RoleEntry[]> =>
  (await db.role.findMany(live)).map(roleFromRow);

export const loadPrincipals = async (db: Db): Promise<PrincipalEntry[]> =>
  (await db.principal.findMany(live)).map(principalFromRow);

export async function listRoles(db: Db, query: PageQuery): Promise<Page<RoleEntry>> {
  return toPage(
    (await db.role.findMany(liveByName(query))).map(roleFromRow),
    query.limit,
    (role) => role.name,
  );
}

export async function listPrincipals(db: Db, query: PageQuery): Promise<Page<PrincipalEntry>> {
  const rows = await db.principal.findMany(liveByName(query));
  return toPage(rows.map(principalFromRow), query.limit, (principal) => principal.name);
}

export async function getRole(db: Db, name: string): Promise<Result<RoleEntry>> {
  const row = await db.role.findUnique({ where: { name, retired: false } });
  return row ? ok(roleFromRow(row)) : fail('not_found', `There is no role ${name}.`);
}

export async function getPrincipal(db: Db, name: string): Promise<Result<PrincipalEntry>> {
  const row = await db.principal.findUnique({ where: { name, retired: false } });
  return row ? ok(principalFromRow(row)) : fail('not_found', `There is no principal ${name}.`);
}
