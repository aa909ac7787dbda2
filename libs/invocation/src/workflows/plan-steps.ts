import type { Effect } from '#contracts';
import type { Caller, ServedVersion, Snapshot } from '#snapshot';
import { findTool, type Cohort, type Wanted } from '../admission/find-tool.js';

/** What a call will run. It is settled when the call is admitted, so that a workflow's effect cannot grow while it runs. */
export interface Plan {
  readonly effect: Effect;
  readonly version?: number;
  readonly cohort?: Cohort;
  /** Of a workflow, in order. */
  readonly steps?: readonly Plan[];
}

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
  const effect =
    definition.effect ??
    strongestFirst.find((strength) => steps?.some((step) => step.effect === strength)) ??
    'write';
  return { effect, version, steps };
}
