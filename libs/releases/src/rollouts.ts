import {
  actionsIn,
  type RolloutEvidence,
  type RolloutPlan,
  type RolloutState,
  type RolloutView,
  type ToolView,
} from '#contracts';
import { readStored, timeOfId, writeJson, type Sentence, type Wording } from '#kernel';
import type { Db, Prisma } from '#platform';
import type { LiveRollout } from './cohort.js';
import { say } from './sentences.js';

export type RolloutRow = Prisma.RolloutModel;

export const liveStates = { in: ['running', 'paused'] };

export const planOf = (row: RolloutRow): RolloutPlan => readStored<RolloutPlan>(row.plan);

export function liveRolloutOf(row: RolloutRow): LiveRollout {
  const plan = planOf(row);
  return { id: row.id, version: row.version, percent: plan.steps[row.step] ?? 0, plan };
}

export const reasonColumns = (reason: Sentence): Pick<RolloutRow, 'reason' | 'reasonSentence'> => ({
  reason: reason.message,
  reasonSentence: writeJson(reason),
});

/** During an upgrade, a replica of an earlier release can change the reason alone. */
function wordingOf({ reason, reasonSentence }: RolloutRow): Wording | undefined {
  const sentence = readStored<Sentence | null>(reasonSentence ?? 'null');
  return sentence?.message === reason ? sentence.wording : undefined;
}

export function viewOfRollout(row: RolloutRow): RolloutView {
  const { id, version, percent, plan } = liveRolloutOf(row);
  const state = row.state as RolloutState;
  const evidence = readStored<RolloutEvidence | null>(row.evidence ?? 'null');
  return {
    id,
    version,
    stable: row.stable,
    state,
    percent: state === 'promoted' ? 100 : state === 'rolled_back' ? 0 : percent,
    verdict: evidence?.verdict ?? 'inconclusive',
    reason: row.reason,
    reasonWording: wordingOf(row),
    evidence,
    ...plan,
    startedAt: timeOfId(id).toISOString(),
    stepStartedAt: row.stepStartedAt.toISOString(),
    actions: [...actionsIn[state]],
  };
}

/** `undoneTo` is the version that a later rollback went to, where one took back what this rollout promoted. */
type RolloutWithFate = RolloutRow & { readonly undoneTo?: number };

async function withFates(db: Db, rows: readonly RolloutRow[]): Promise<RolloutWithFate[]> {
  const promoted = rows.filter(({ state }) => state === 'promoted').map(({ id }) => id);
  if (promoted.length === 0) return [...rows];
  // A rollback to a newer version took back only what came after that one, unless it was released out of order.
  const undone = await db.$queryRaw<{ id: string; version: number }[]>`
    SELECT DISTINCT ON (r.id) r.id, e.version FROM rollouts r JOIN tool_versions v USING (tool, version)
    JOIN change_events e ON (e.kind, e.name, e.action) = ('tool', r.tool, 'rolled_back') AND e.revision > r.step_revision
    WHERE r.id = ANY(${promoted}::uuid[]) AND (v.state = 'rolled_back' OR v.rolled_back)
    ORDER BY r.id, e.version >= r.version, e.revision`;
  const targets = new Map(undone.map(({ id, version }) => [id, version]));
  return rows.map((row) => ({ ...row, undoneTo: targets.get(row.id) }));
}

/** Its row tells how it ended, and a rollback may have undone that since. A tool that serves nothing shows the row. */
export function asItStands({ undoneTo, ...row }: RolloutWithFate, stable: number | null): RolloutView {
  return viewOfRollout(
    undoneTo !== undefined && stable !== null
      ? { ...row, state: 'rolled_back', ...reasonColumns(say('promotion_undone', { version: undoneTo })) }
      : row,
  );
}

export async function latestRollout(db: Db, tool: string): Promise<RolloutWithFate | undefined> {
  const rows = await db.rollout.findMany({ where: { tool }, orderBy: { stepRevision: 'desc' }, take: 1 });
  return (await withFates(db, rows))[0];
}

/** Gives each tool its latest rollout. */
export async function withRollouts(db: Db, tools: readonly ToolView[]): Promise<ToolView[]> {
  const rows = await db.rollout.findMany({
    where: { tool: { in: tools.map(({ name }) => name) } },
    orderBy: { stepRevision: 'asc' },
  });
  const latest = new Map((await withFates(db, rows)).map((row) => [row.tool, row]));
  return tools.map((tool) => {
    const row = latest.get(tool.name);
    return { ...tool, rollout: row ? asItStands(row, tool.stable) : null };
  });
}
