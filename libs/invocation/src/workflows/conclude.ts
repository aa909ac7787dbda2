import { isOpen, type Outcome, type StepReport } from '#contracts';
import { errorCodes, limits } from '#kernel';
import { cutToFit } from '../execution/cut-to-fit.js';
import type { Execution } from '../execution/executor.js';
import { invocationOf, type OpenCall } from '../open-calls/open-call.js';
import type { Step } from '../open-calls/step.js';
import { loadStepCalls, type StepCall } from './step-calls.js';

/**
 * A workflow's outcome, however it ends: by its steps, its deadline, a cancellation or a refusal to go on. It cancels
 * the steps that are still open, and tells what has happened already, so that the model repeats no write.
 */
export async function conclude(
  step: Step,
  call: OpenCall,
  { outcome, steps: known = [] }: Execution,
): Promise<Outcome> {
  if (outcome.status === 'succeeded')
    return { ...outcome, steps: known.map((report) => ({ ...report, result: undefined })) };
  const calls = await cancelOpenSteps(step, call);
  const reports = new Map(known.map((report) => [report.id, report]));
  for (const [id, { invocation, state }] of calls) {
    // Of a refusal, the run that met it has the full message.
    if (state ?? !reports.has(id)) reports.set(id, reportOf(id, invocation));
  }
  const room = Math.floor(limits.resultBytesDefault / Math.max(1, reports.size));
  const steps = [...reports.values()].map((report): StepReport => {
    const result = report.result === undefined ? undefined : cutToFit(report.result, room);
    return { ...report, result, truncated: result === report.result ? report.truncated : true };
  });

  const changed = changesIn(calls);
  const { error } = outcome;
  if (changed.length === 0)
    return {
      ...outcome,
      status: outcome.status === 'refused' && calls.size > 0 ? 'failed' : outcome.status,
      steps,
    };
  const unsure = [...calls.values()].some(
    ({ effect, invocation: { status } }) => effect === 'write' && (status === 'unknown' || isOpen(status)),
  );
  const advice = `These steps have, or may have, taken effect: ${changed.join(', ')}. Do not call this tool again: read steps, and tell the user.`;
  if (!error && !unsure) return { ...outcome, notice: advice, steps };
  const code = error?.code ?? 'interrupted';
  // A refusal's own words say that nothing ran.
  const cause =
    outcome.status === 'refused'
      ? `The workflow could not go on. ${errorCodes[code].meaning}`
      : (error?.message ?? 'The workflow was cancelled.');
  const status = unsure || outcome.status === 'unknown' ? 'unknown' : 'failed';
  return { status, error: { code, message: `${cause} ${advice}` }, steps };
}

export function reportOf(
  id: string,
  { id: invocationId, tool, status, result, truncated, error }: StepCall['invocation'],
): StepReport {
  return { id, tool, status, invocationId, result, truncated, error };
}

/** The steps that are no reads, and that ran or may have. An inner workflow that failed may have got some way. */
function changesIn(calls: ReadonlyMap<string, StepCall>): string[] {
  const ran = ({ status, steps }: StepCall['invocation']): boolean =>
    status === 'succeeded' ||
    status === 'unknown' ||
    isOpen(status) ||
    (steps?.some((inner) => inner.invocationId && inner.status !== 'refused') ?? false);
  return [...calls]
    .filter(([, { effect, invocation }]) => effect !== 'read' && ran(invocation))
    .map(([id]) => id);
}

async function cancelOpenSteps(step: Step, parent: OpenCall): Promise<Map<string, StepCall>> {
  const { keyring } = step.platform;
  const calls =
    parent.runs > 0 ? await loadStepCalls(step.client, keyring, parent.id) : new Map<string, StepCall>();
  for (const [id, { effect, invocation }] of calls) {
    const locked = isOpen(invocation.status) ? await step.lock(invocation.id) : undefined;
    if (!locked) continue;
    const state = await step.cancel(locked, { parentId: parent.id });
    calls.set(id, { effect, state, invocation: invocationOf(keyring, state) });
  }
  return calls;
}
