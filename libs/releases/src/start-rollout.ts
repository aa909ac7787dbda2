import { isBuiltInRole } from '#access';
import type { Edit } from '#audit';
import type { RolloutPlan } from '#contracts';
import { canonicalJson, fail, newId, ok, writeJson, type Result, type Sentence } from '#kernel';
import { databaseNow } from '#platform';
import { checkServable, findMovable, loadDefinitions, moveVersion, stableOf } from '#registry';
import { liveStates, reasonColumns, viewOfRollout } from './rollouts.js';
import { say } from './sentences.js';
import { steerRollout } from './steer-rollout.js';

export async function startRollout(
  edit: Edit,
  name: string,
  version: number,
  plan: RolloutPlan,
): Promise<Result<void>> {
  const { db } = edit;
  const live = await db.rollout.findFirst({ where: { tool: name, state: liveStates } });
  const found = await findMovable(edit, name, version, 'candidate');
  if (live && (found.ok || found.error.code === 'conflict')) {
    return fail('conflict', say('already_rolling_out', { name, version: live.version }));
  }
  if (!found.ok) return found;
  const stable = stableOf(found.value.tool)?.version;
  const servable = await checkServable(edit, name, found.value.target);
  const sound = servable.ok ? await checkPlan(edit, name, { version, stable }, plan) : servable;
  if (!sound.ok) return sound;

  await moveVersion(edit, name, version, 'candidate');
  const row = await db.rollout.create({
    data: {
      id: newId(),
      tool: name,
      version,
      stable,
      plan: writeJson(plan),
      state: 'running',
      step: 0,
      stepRevision: edit.revision,
      stepStartedAt: new Date(databaseNow()),
      ...reasonColumns(say('rollout_started')),
    },
  });
  edit.changes.push({
    kind: 'rollout',
    name,
    action: 'started',
    version,
    before: null,
    after: viewOfRollout(row),
  });
  return plan.steps[0] === 100 ? steerRollout(edit, name, 'promote', say('only_step_is_all')) : ok(undefined);
}

async function checkPlan(
  { db }: Edit,
  tool: string,
  { version, stable }: { version: number; stable?: number },
  plan: RolloutPlan,
): Promise<Result<void>> {
  const refuse = (why: Sentence): Result<void> =>
    fail('invalid_request', say('rollout_cannot_start', { tool, why }));
  const named = { where: { retired: false }, select: { name: true } } as const;
  const principals = plan.principals.length > 0 ? await db.principal.findMany(named) : [];
  const roles = plan.roles.length > 0 ? await db.role.findMany(named) : [];
  const principal = plan.principals.find((name) => !principals.some((row) => row.name === name));
  const role = plan.roles.find((name) => !isBuiltInRole(name) && !roles.some((row) => row.name === name));
  if (principal) return refuse(say('plan_names_no_principal', { principal }));
  if (role) return refuse(say('plan_names_no_role', { role }));
  if (plan.splitBy === 'user') return ok(undefined);

  // A model is shown one schema, and its next call could go to either version.
  if (stable === undefined) return refuse(say('split_needs_stable'));
  const both = await loadDefinitions(db, [
    { tool, version },
    { tool, version: stable },
  ]);
  if (new Set(both.map(({ definition }) => canonicalJson(definition.parameters))).size === 1)
    return ok(undefined);
  return refuse(say('split_needs_same_parameters', { stable, version }));
}
