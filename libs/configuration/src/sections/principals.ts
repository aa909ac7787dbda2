import { checkOwnerCanSignIn, revokeKeysOf } from '#access';
import type { Attributes, PrincipalEntry, RateLimit } from '#contracts';
import { fail, readStored, writeJson } from '#kernel';
import type { Prisma } from '#platform';
import { say } from '../sentences.js';
import { definedRolesOf } from './roles.js';
import { plainSection } from './section.js';

export const principalFromRow = (row: Prisma.PrincipalModel): PrincipalEntry => ({
  name: row.name,
  roles: row.roles,
  attributes: readStored<Attributes>(row.attributes),
  rateLimit: row.rateLimit === null ? undefined : readStored<RateLimit>(row.rateLimit),
  actsForUsers: row.actsForUsers ?? undefined,
});

export const principals = plainSection<PrincipalEntry>({
  kind: 'principal',
  noun: say('noun_principal'),
  table: 'principals',
  find: async (db, query) => (await db.principal.findMany(query)).map(principalFromRow),
  dependencies: { roles: definedRolesOf },
  toStored: (entry) => ({ ...entry, roles: [...new Set(entry.roles)] }),
  toColumns: ({ roles, attributes, rateLimit, actsForUsers }) => ({
    roles,
    attributes: writeJson(attributes),
    rate_limit: rateLimit && writeJson(rateLimit),
    acts_for_users: actsForUsers,
  }),
  // A principal that is applied again starts with no keys.
  afterRetire: revokeKeysOf,
  finish: async (apply) =>
    (await apply.db.principal.count({ where: { retired: false, roles: { has: 'owner' } } })) > 0
      ? checkOwnerCanSignIn(apply)
      : fail('conflict', say('last_owner_removed')),
});
