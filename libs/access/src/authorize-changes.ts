import type { Actor } from '#audit';
import type { Change, KeyView, SsoMappingEntry } from '#contracts';
import { fail, readStored, type Result, type Sentence } from '#kernel';
import type { Db } from '#platform';
import { adminAbility, builtInRoleNames, isBuiltInRole, type AdminPermission } from './admin-ability.js';
import { needsRole } from './refusals.js';
import { say } from './sentences.js';
import type { Credential } from './sessions.js';
import { principalOf } from './sso/map-claims.js';

interface Requirement {
  readonly permission: AdminPermission;
  readonly refusal?: Sentence;
}

const ownerOnly = (refusal?: Sentence): Requirement => ({ permission: ['grant', 'BuiltInRole'], refusal });

const builtInRolesIn = (entry: { roles?: string[] } | null): string =>
  entry?.roles?.filter(isBuiltInRole).sort().join() ?? '';

/** What one change needs. `privileged` names the principals that hold a built-in role. */
function requirementOf({ kind, name, before, after }: Change, privileged: readonly string[]): Requirement {
  if (kind === 'principal' && builtInRolesIn(before) !== builtInRolesIn(after))
    return ownerOnly(say('owner_gives_built_in', { name }));
  // Any change counts, since a new `match` gives the role to other people.
  if (kind === 'sso_mapping' && (builtInRolesIn(before) || builtInRolesIn(after)))
    return ownerOnly(say('owner_maps_built_in', { name }));
  const holder = kind === 'key' ? (after as KeyView).principal : undefined;
  if (holder && privileged.includes(holder)) return ownerOnly(say('owner_issues_keys', { holder }));
  return kind === 'session' ? ownerOnly() : { permission: ['change', 'Configuration'] };
}

/** A caller as the author of changes. Its roles are read in the transaction, so one that was just taken away does not count. */
export function actorOf({ name, keyId, sso }: Credential & { name: string }): Actor {
  async function loadPolicy(db: Db): Promise<(change: Change) => Result<never> | undefined> {
    const privileged = await db.principal.findMany({
      where: { retired: false, roles: { hasSome: builtInRoleNames } },
      include: { keys: { where: { id: keyId, revokedAt: null }, take: 1 } },
    });
    const mappings = sso ? await db.ssoMapping.findMany({ where: { retired: false } }) : [];
    const caller = sso
      ? principalOf(
          sso,
          mappings.map(({ definition }) => readStored<SsoMappingEntry>(definition)),
        )
      : privileged.find((principal) => principal.name === name && principal.keys.length > 0);
    const can = adminAbility(caller?.roles ?? []);
    const names = privileged.map((principal) => principal.name);
    return (change) => {
      const { permission, refusal } = requirementOf(change, names);
      if (can(permission)) return undefined;
      return fail('forbidden', refusal ?? needsRole(permission));
    };
  }
  return { name, keyId, loadPolicy };
}
