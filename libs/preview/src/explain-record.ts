import { isSsoName, principalOf, subjectOf, ToolAbility } from '#access';
import { entriesAt } from '#audit';
import type {
  InvocationRecord,
  PrincipalEntry,
  RecordExplanation,
  RoleEntry,
  SsoMappingEntry,
  ToolSettings,
} from '#contracts';
import type { JsonObject } from '#kernel';
import type { Db } from '#platform';
import type { Snapshot } from '#snapshot';
import { callerIn, payloadIn } from './recorded-caller.js';
import { replay, treatmentOf } from './replay.js';

/** The rules that a recorded call met, as they stood then, and how it would be decided now. */
export async function explainRecord(
  db: Db,
  current: Snapshot,
  call: InvocationRecord,
  seesPayloads: boolean,
): Promise<RecordExplanation> {
  const { id, tool: name, revision } = call;
  const stored = await db.payload.findFirst({ where: { invocationId: id, part: 'arguments' } });
  const { args, claims } = payloadIn(stored?.body, seesPayloads);
  const roles = await rolesThen(db, call, claims);
  const [settings] = await entriesAt<ToolSettings>(db, revision, 'tool', [name]);
  const ability = new ToolAbility(await entriesAt<RoleEntry>(db, revision, 'role', roles ?? []));
  const caller = callerIn(current, call, claims);
  const recorded = current.tools.get(name)?.versions.get(call.version ?? 0)?.served;
  return {
    roles: roles ?? null,
    rules: settings ? ability.rulesFor({ name, group: settings.group }) : [],
    now: caller === 'sso' ? caller : replay(call, treatmentOf(current, call, caller), recorded, args),
    claims: seesPayloads ? claims : undefined,
  };
}

async function rolesThen(
  db: Db,
  { principal, revision }: InvocationRecord,
  claims?: JsonObject,
): Promise<string[] | undefined> {
  if (!isSsoName(principal))
    return (await entriesAt<PrincipalEntry>(db, revision, 'principal', [principal]))[0]?.roles;
  const mappings = await entriesAt<SsoMappingEntry>(db, revision, 'sso_mapping');
  return claims && principalOf({ subject: subjectOf(principal), claims }, mappings).roles;
}
