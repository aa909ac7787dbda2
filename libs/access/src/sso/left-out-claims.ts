import type { RoleEntry, SsoMappingEntry } from '#contracts';
import { isObject, member, objectIn, type JsonObject } from '#kernel';
import { holds, itemsOf, principalOf, type SsoUser } from './map-claims.js';

/** The claims that a provider says it has, and did not send. Entra does so where someone has too many groups. */
function claimsLeftOut(claims: JsonObject): string[] {
  const named = [...Object.keys(objectIn(claims._claim_names)), ...(claims.hasgroups ? ['groups'] : [])];
  return named.filter((name) => itemsOf(member(claims, name) ?? []).length === 0);
}

/** True where a claim that was left out could have brought a deny, an ask, or an attribute that one of those reads. */
export function mayLoseLimits(
  user: SsoUser,
  mappings: ReadonlyMap<string, SsoMappingEntry>,
  roles: ReadonlyMap<string, RoleEntry>,
): boolean {
  const leftOut = claimsLeftOut(user.claims);
  if (leftOut.length === 0) return false;
  const isLeftOut = (name: string): boolean => leftOut.some((each) => `${name}.`.startsWith(`${each}.`));
  const held = principalOf(user, mappings.values()).roles;
  const addsLimit = (role: string): boolean =>
    !held.includes(role) && (roles.get(role)?.rules ?? []).some(({ decision }) => decision !== 'allow');

  return [...mappings.values()].some((mapping) => {
    const [tests, attributes] = [Object.entries(mapping.match), Object.values(mapping.attributes)];
    if (!tests.every(([name, wanted]) => isLeftOut(name) || holds(user.claims, name, wanted))) return false;
    return tests.some(([name]) => isLeftOut(name))
      ? attributes.length > 0 || mapping.roles.some(addsLimit)
      : attributes.some((given) => isObject(given) && isLeftOut(String(given.claim)));
  });
}
