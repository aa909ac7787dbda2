import { isBuiltInRole } from '#access';
import type { SsoMappingEntry } from '#contracts';
import { definedRolesOf } from './roles.js';
import { fromDefinition, plainSection } from './section.js';

export const ssoMappings = plainSection<SsoMappingEntry>({
  kind: 'sso_mapping',
  noun: 'SSO mapping',
  table: 'sso_mappings',
  find: async (db, query) => (await db.ssoMapping.findMany(query)).map(fromDefinition<SsoMappingEntry>),
  dependencies: { roles: definedRolesOf },
  check(mapping, at, findings) {
    if (Object.keys(mapping.match).length === 0 && mapping.roles.some(isBuiltInRole))
      findings.warn([...at, 'match'], 'gives a built-in role to everyone who can sign in at the provider');
    return mapping;
  },
});
