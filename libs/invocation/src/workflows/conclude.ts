import { fewPaths, type SecretPath } from '#arguments';
import { isOpen, type Outcome, type StepReport } from '#contracts';
import { errorCodes, invitesRetry, limits } from '#kernel';
import { cutToFit } from '../execution/cut-to-fit.js';
import type { Execution } from '../execution/executor.js';
import { invocationOf, secretPlaces, type OpenCall } from '../open-calls/open-call.js';
import type { Step } from '../open-calls/step.js';
import { loadStepCalls, type StepCall } from './step-calls.js';

interface Concluded {
  readonly outcome: Outcome;
  /** In the results that it reports. */
  readonly secrets?: SecretPath[];
  /** Nothing changed, and its caller is told to try again. */
  readonly mayRepeat?: boolean;
}

/**
 * A workflow's outcome, however it ends: by its steps, its deadline, a cancellation or a refusal to go on. It cancels
 * the steps that are still open, and tells what has happened already, so that the model repeats no write.
 */
export async function conclude(
  step: Step,
  call: OpenCall,
  { outcome, steps: known = [] }: Execution,
): Promise<Concluded> {
  if (outcome.status === 'succeeded')
    return { outcome: { ...outcome, steps: known.map((report) => ({ ...report, result: undefined })) } };
  const calls = await cancelOpenSteps(step, call);
  const reports = new Map(known.map((report) => [report.id, report]));
  for (const [id, made] of calls) {
    // Of a refusal, the run that met it has the full message.
    if (made.state ?? !reports.has(id)) reports.set(id, reportOf(id, made));
  }
  const room = Math.floor(limits.resultBytesDefault / Math.max(1, reports.size));
  const steps = [...reports.values()].map((report): StepReport => {
    const result = report.result === undefined ? undefined : cutToFit(report.result, room);
    return { ...report, result, truncated: result === report.result ? report.truncated : true };
  });
  const secrets = fewPaths([...calls.values()].flatMap(({ invocation }) => invocation[secretPlaces] ?? []));
  if (steps.some(({ tookEffect }) => tookEffect))
    return { outcome: { ...afterChanges(outcome, steps), steps }, secrets };
  const status = outcome.status === 'refused' && calls.size > 0 ? 'failed' : outcome.status;
  return {
    outcome: { ...outcome, status, steps },
    secrets,
    mayRepeat: outcome.error && invitesRetry(outcome.error.code),
  };
}

function afterChanges({ status, error }: Outcome, steps: readonly StepReport[]): Outcome {
  const changed = steps.filter(({ tookEffect }) => tookEffect);
  const unsure =
    status === 'unknown' ||
    changed.some((report) => report.status === 'unknown' || report.status === 'running');
  const advice = `These steps have, or may have, taken effect: ${changed.map(({ id }) => id).join(', ')}. Do not call this tool again: read steps, and tell the user.`;
  if (!error && !unsure) return { status, notice: advice };
  const code = error?.code ?? 'interrupted';
  // A refusal's own words say that nothing ran.
  const cause =
    status === 'refused'
      ? `The workflow could not go on. ${errorCodes[code].meaning}`
      : (error?.message ?? 'The workflow was cancelled.');
  return { status: unsure ? 'unknown' : 'failed', error: { code, message: `${cause} ${advice}` } };
}

export function reportOf(id: string, { invocation, effect }: StepCall): StepReport {
  const { tool, status, result, truncated, error, steps } = invocation;
  // An inner workflow knows for itself, whether or not it succeeded.
  const tookEffect =
    steps?.some((inner) => inner.tookEffect) ??
    (effect !== 'read' && ['succeeded', 'unknown', 'running'].includes(status));
  return {
    id,
    tool,
    status,
    invocationId: invocation.id,
    tookEffect: tookEffect || undefined,
    result,
    truncated,
    error,
  };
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
