import type { Edit } from '#audit';
import { actionsIn, type Change, type RolloutAction, type RolloutState } from '#contracts';
import { fail, ok, type Result, type Sentence } from '#kernel';
import { databaseNow } from '#platform';
import { findLiveTool, loadCatalogue, moveVersion, releaseVersion, stableOf } from '#registry';
import {
  latestRollout,
  liveStates,
  planOf,
  reasonColumns,
  viewOfRollout,
  type RolloutRow,
} from './rollouts.js';
import { say } from './sentences.js';

export async function steerRollout(
  edit: Edit,
  name: string,
  action: RolloutAction,
  why = say('steered_by', { name: edit.actor.name }),
): Promise<Result<void>> {
  const row = await latestRollout(edit.db, name);
  if (!row) {
    const tool = await findLiveTool(edit, name);
    return tool.ok ? fail('conflict', say('no_rollout_to_steer', { name, action })) : tool;
  }
  const possible = actionsIn[row.state as RolloutState];
  if (!possible.includes(action)) {
    const advice =
      possible.length > 0 ? say('rollout_can', { actions: [...possible] }) : say('rollout_is_over');
    return fail('conflict', say('rollout_cannot', { name, state: row.state, action, advice }));
  }

  const next = planOf(row).steps[row.step + 1] ?? 100;
  if (action === 'promote' || (action === 'advance' && next === 100)) {
    await update(edit, row, 'promoted', {
      state: 'promoted',
      ...reasonColumns(say('rollout_promoted', { why })),
    });
    return releaseVersion(edit, name, row.version);
  }
  if (action === 'abort') await rollBack(edit, row, why);
  else if (action === 'pause')
    await update(edit, row, 'paused', { state: 'paused', ...reasonColumns(say('rollout_paused', { why })) });
  else if (action === 'resume')
    await update(edit, row, 'resumed', {
      state: 'running',
      ...reasonColumns(say('rollout_resumed', { why })),
    });
  else {
    await update(edit, row, 'advanced', {
      step: row.step + 1,
      stepRevision: edit.revision,
      stepStartedAt: new Date(databaseNow()),
      ...reasonColumns(say('rollout_advanced', { percent: next, why })),
    });
    // The event keeps the evidence of the step that ended. The new one starts with none.
    await edit.db.rollout.update({ where: { id: row.id }, data: { evidence: null } });
  }
  return ok(undefined);
}

/** A direct release, or a rollback. It ends a rollout in progress, even where it names the stable version. */
export async function releaseDirectly(edit: Edit, name: string, version: number): Promise<Result<void>> {
  const released = await releaseVersion(edit, name, version);
  const row = released.ok
    ? await edit.db.rollout.findFirst({ where: { tool: name, state: liveStates } })
    : null;
  if (row) await overtake(edit, row, version);
  return released;
}

/** Runs after an edit that may have released or retired a tool under its rollout. */
export async function endOvertakenRollouts(edit: Edit): Promise<void> {
  for (const row of await edit.db.rollout.findMany({ where: { state: liveStates } })) {
    const tool = (await loadCatalogue(edit.db, row.tool)).get(row.tool);
    const stable = (tool && stableOf(tool)?.version) ?? null;
    if (tool?.retired)
      await update(edit, row, 'rolled_back', {
        state: 'rolled_back',
        ...reasonColumns(say('rollout_tool_retired', { name: edit.actor.name })),
      });
    else if (stable !== null && stable !== row.stable) await overtake(edit, row, stable);
  }
}

function overtake(edit: Edit, row: RolloutRow, released: number): Promise<void> {
  const why = say('released_directly', { name: edit.actor.name, version: released });
  return released === row.version
    ? update(edit, row, 'promoted', { state: 'promoted', ...reasonColumns(say('rollout_promoted', { why })) })
    : rollBack(edit, row, why);
}

async function rollBack(edit: Edit, row: RolloutRow, why: Sentence): Promise<void> {
  await moveVersion(edit, row.tool, row.version, 'rolled_back');
  await update(edit, row, 'rolled_back', {
    state: 'rolled_back',
    ...reasonColumns(say('rollout_rolled_back', { why })),
  });
}

async function update(
  { db, revision, changes }: Edit,
  row: RolloutRow,
  action: Change['action'],
  data: Partial<RolloutRow>,
): Promise<void> {
  const { state, percent } = viewOfRollout(row);
  const after = viewOfRollout(await db.rollout.update({ where: { id: row.id }, data }));
  // Replicas load a rollout with its tool.
  await db.tool.update({ where: { name: row.tool }, data: { revision } });
  changes.push({
    kind: 'rollout',
    name: row.tool,
    action,
    version: row.version,
    before: { state, percent },
    after,
  });
}
