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

/** Its row tells how it ended, and a rollback may have undone that since. */
export function asItStands(row: RolloutRow, stable: number | null): RolloutView {
  const isUndone = row.state === 'promoted' && stable !== null && stable < row.version;
  return viewOfRollout(
    isUndone
      ? { ...row, state: 'rolled_back', ...reasonColumns(say('promotion_undone', { version: stable })) }
      : row,
  );
}

export const latestRollout = (db: Db, tool: string): Promise<RolloutRow | null> =>
  db.rollout.findFirst({ where: { tool }, orderBy: { stepRevision: 'desc' } });

/** Gives each tool its latest rollout. */
export async function withRollouts(db: Db, tools: readonly ToolView[]): Promise<ToolView[]> {
  const rows = await db.rollout.findMany({
    where: { tool: { in: tools.map(({ name }) => name) } },
    orderBy: { stepRevision: 'asc' },
  });
  const latest = new Map(rows.map((row) => [row.tool, row]));
  return tools.map((tool) => {
    const row = latest.get(tool.name);
    return { ...tool, rollout: row ? asItStands(row, tool.stable) : null };
  });
}
