import { isBuiltInRole } from '#access';
import type { SsoMappingEntry } from '#contracts';
import { say } from '../sentences.js';
import { definedRolesOf } from './roles.js';
import { fromDefinition, plainSection } from './section.js';

export const ssoMappings = plainSection<SsoMappingEntry>({
  kind: 'sso_mapping',
  noun: say('noun_sso_mapping'),
  table: 'sso_mappings',
  find: async (db, query) => (await db.ssoMapping.findMany(query)).map(fromDefinition<SsoMappingEntry>),
  dependencies: { roles: definedRolesOf },
  check(mapping, at, findings) {
    if (Object.keys(mapping.match).length === 0 && mapping.roles.some(isBuiltInRole))
      findings.warn([...at, 'match'], say('built_in_role_for_all'));
    return mapping;
  },
});
