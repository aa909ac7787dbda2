import { checkRole, isBuiltInRole } from '#access';
import type { RoleEntry } from '#contracts';
import { ok, type Path } from '#kernel';
import { labelOf, listDependents } from '../list-dependents.js';
import { say } from '../sentences.js';
import { checkRules } from './check-rules.js';
import { fromDefinition, plainSection, type Named } from './section.js';

export const roles = plainSection<RoleEntry>({
  kind: 'role',
  noun: say('noun_role'),
  table: 'roles',
  find: async (db, query) => (await db.role.findMany(query)).map(fromDefinition<RoleEntry>),
  // Dropping a role that denies something would widen its holders' access.
  inUse: (users) =>
    say('role_still_held', {
      users: listDependents(users, (user) => (user.section === 'principals' ? user.name : labelOf(user))),
    }),
  check(role, at, findings) {
    checkRole(role, at, findings);
    return role;
  },
  finish: async (apply, entries) => ok(await checkRules(apply, entries)),
});

/** Built-in roles always exist, so only the others are dependencies. */
export const definedRolesOf = (entry: { roles: string[] }): (Named & { at: Path })[] =>
  entry.roles.flatMap((name, index) => (isBuiltInRole(name) ? [] : { name, at: ['roles', index] }));
