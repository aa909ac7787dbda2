import { noPrincipal } from '#access';
import { toPage, type Grant, type GrantsQuery, type Page } from '#contracts';
import { fail, ok, paced, type Result } from '#kernel';
import type { Caller, ServedTool, Snapshot } from '#snapshot';
import { say } from '../sentences.js';

/** Who may use a tool, or which tools a principal may use, with the rules that then decide each call. */
export async function listGrants(
  snapshot: Snapshot,
  { tool: name, principal, cursor, limit }: GrantsQuery,
): Promise<Result<Page<Grant>>> {
  const [tool, caller] = [snapshot.tools.get(name ?? ''), snapshot.principals.get(principal ?? '')];
  if (!tool && !caller)
    return name ? fail('not_found', say('no_tool_to_grant', { name })) : noPrincipal(principal ?? '');
  const everyone = [
    ...snapshot.principals.values(),
    ...[...snapshot.ssoMappings.values()].map((mapping) => ({
      name: `sso-mapping:${mapping.name}`,
      roles: mapping.roles,
      attributes: {},
    })),
  ].sort((a, b) => (a.name < b.name ? -1 : 1));
  const pairs = (caller ? [caller] : everyone).flatMap((who) =>
    (tool ? [tool] : snapshot.toolsByName).map((what): [Caller, ServedTool] => [who, what]),
  );
  const keyOf = (grant: Omit<Grant, 'rules'>): string => (tool ? grant.principal : grant.tool);
  const after = Buffer.from(cursor ?? '', 'base64url').toString();

  const grants: Grant[] = [];
  for await (const [who, what] of paced(pairs)) {
    if (grants.length > limit) break;
    const [pair, ability] = [{ principal: who.name, tool: what.name }, snapshot.abilityOf(who)];
    if (keyOf(pair) > after && ability.mayUse(what).reason === 'allowed')
      grants.push({ ...pair, rules: ability.rulesFor(what) });
  }
  return ok(toPage(grants, limit, (grant) => Buffer.from(keyOf(grant)).toString('base64url')));
}
