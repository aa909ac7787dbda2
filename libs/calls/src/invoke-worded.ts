import type { PlaygroundInvocation } from '#contracts';
import type { CallContext, CallRequest } from './call.js';
import type { Pipeline } from './invoke.js';

/** For the playground: a refusal of arguments comes with its wording, and a repeat is marked. The record stays English. */
export async function invokeWorded(
  pipeline: Pipeline,
  context: CallContext,
  request: CallRequest,
): Promise<PlaygroundInvocation> {
  const decision = pipeline.decide(context, request);
  // A read is asked again for a fresh answer.
  const idempotencyKey = decision.entry.effect === 'read' ? undefined : request.idempotencyKey;
  const invocation = await pipeline.invoke(context, { ...request, idempotencyKey }, decision);
  const worded = decision.admission.admitted ? undefined : decision.admission.worded;
  // The call may have been refused for another reason first, such as a reused key.
  return worded && invocation.error?.message.startsWith(worded.message)
    ? { ...invocation, error: worded }
    : { ...invocation, repeat: invocation.id !== decision.entry.id || undefined };
}
