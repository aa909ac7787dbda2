import type { Effect } from '#contracts';
import type { Caller, ServedVersion, Snapshot } from '#snapshot';
import type { Plan } from '../call.js';
import { findTool, type Wanted } from './find-tool.js';

const strongestFirst: readonly Effect[] = ['write', 'idempotent', 'read'];

export function planOf(
  snapshot: Snapshot,
  caller: Caller,
  { endUser, invocationId }: Pick<Wanted, 'endUser' | 'invocationId'>,
  { definition, version }: ServedVersion,
): Plan {
  const steps = definition.workflow?.steps.map(({ id, tool }): Plan => {
    const wanted = { tool, endUser, invocationId: invocationId && `${invocationId} ${id}` };
    const found = findTool(snapshot, caller, wanted);
    // A step that the caller may not use is refused when its turn comes, with a record of its own.
    const chosen = found.ok ? found.value.version : snapshot.tools.get(tool)?.stable;
    return chosen
      ? { ...planOf(snapshot, caller, wanted, chosen), cohort: found.ok ? found.value.cohort : undefined }
      : { effect: 'write' };
  });
  return { effect: definition.effect ?? strongestOf(steps), version, steps };
}

const strongestOf = (steps: readonly Plan[] = []): Effect =>
  strongestFirst.find((strength) => steps.some((step) => step.effect === strength)) ?? 'write';

/** A plan that was made earlier, in which each effect that is no longer trusted has become a write. */
export function updatePlan(snapshot: Snapshot, plan: Plan, served: ServedVersion | undefined): Plan {
  if (!plan.steps) return served?.distrusted ? { ...plan, effect: 'write' } : plan;
  const steps = plan.steps.map((step, index) => {
    const tool = snapshot.tools.get(served?.definition.workflow?.steps[index]?.tool ?? '');
    return updatePlan(snapshot, step, tool?.versions.get(step.version ?? 0)?.served);
  });
  return { ...plan, effect: strongestOf(steps), steps };
}
