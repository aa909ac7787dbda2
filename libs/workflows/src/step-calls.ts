import { findSteps } from '#audit';
import { invocationOf, type Journal, type OpenCall, type Traced } from '#calls';
import type { Effect, StepReport } from '#contracts';
import { errorCodes } from '#kernel';

/** The call that a step made. */
export interface StepCall {
  readonly invocation: Traced;
  readonly effect: Effect | null;
  /** A call that was refused before it was accepted has none. */
  readonly state?: OpenCall;
}

/** By step. The records say which steps were reached, and the working state what they returned, exactly. */
export async function loadStepCalls(
  { platform, calls }: Journal,
  parentId: string,
): Promise<Map<string, StepCall>> {
  const recorded = await findSteps(platform.pools.get('main'), parentId);
  const states = await Promise.all(recorded.map(({ id }) => calls.byId(id)));
  const made = new Map<string, StepCall>();
  for (const [index, { step, effect, status, code, ...call }] of recorded.entries()) {
    const state = states[index];
    const invocation = state
      ? invocationOf(platform.keyring, state)
      : {
          ...call,
          status: status ?? 'unknown',
          error: code ? { code, message: errorCodes[code].meaning } : undefined,
        };
    // Such a call was never sent, and is made again. And a process that had lost the workflow may have had a step refused.
    if (invocation.error?.code !== 'audit_unavailable' && !made.get(step)?.state)
      made.set(step, { invocation, effect: state?.effect ?? effect, state });
  }
  return made;
}

export function reportOf(id: string, { invocation, effect }: StepCall): StepReport {
  const { tool, status, result, headers, truncated, error, steps } = invocation;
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
    headers,
    truncated,
    error,
  };
}
