import type { Masker } from '#arguments';
import type { CallEntry } from '#audit';
import type { Outbound } from '#connectors';
import { newId } from '#kernel';
import type { Keyring } from '#platform';
import { aliasesOf, type Snapshot } from '#snapshot';
import type { CallContext, CallRequest } from '../call.js';
import { admit, checkFailed, keyEnded, type Admission } from './admit.js';
import { maskArguments, withoutArguments, type Masked } from './mask-arguments.js';
import { planOf } from './plan-steps.js';

/** A call that has been decided, and not yet recorded. */
export interface Decision {
  readonly admission: Admission;
  readonly entry: CallEntry;
  readonly masker: Masker;
  /** For the caller of a refused call and not for its record: the aliases of the arguments that the refusal names. */
  readonly hint?: string;
  /** By the monotonic clock. */
  readonly arrivedAt: number;
}

/** Admits or refuses a call, and drafts its record. It writes nothing and sends nothing. */
export function decide(
  snapshot: Snapshot,
  outbound: Outbound,
  keyring: Keyring,
  context: CallContext,
  request: CallRequest,
): Decision {
  const arrivedAt = performance.now();
  // As of this snapshot, which can be newer than the one that let the request in.
  const current = snapshot.reauthenticate(context.caller);
  const caller = current.ok ? current.value : context.caller;
  const { protocol, endUser, traceId, runId } = context;
  const id = newId();
  const { plan, parent } = request;
  const planned = plan?.version !== undefined;
  const wanted = planned ? { version: plan.version, accepted: true } : { plan: undefined };
  const decided = !current.ok
    ? keyEnded
    : admit(snapshot, outbound, caller, { endUser, invocationId: id, ...request, ...wanted });
  const [admission, { payload, masker }] = maskOrRefuse(snapshot, keyring, request, decided);
  const { version, cohort = version && plan?.cohort, reason, rule } = admission;
  const entry = {
    id,
    principal: caller.name,
    keyId: caller.keyId,
    endUser,
    protocol,
    traceId,
    runId,
    tool: request.tool,
    version: version?.version,
    effect: admission.admitted
      ? admission.plan.effect
      : version && reason !== 'check_failed'
        ? planOf(snapshot, caller, { endUser }, version).effect
        : undefined,
    parentId: parent?.id,
    step: parent?.step,
    pin: request.version,
    cohort,
    payload: caller.claims ? { ...payload, claims: caller.claims } : payload,
    revision: snapshot.revision,
    reason,
    rule,
  };
  return { admission, entry, masker, arrivedAt, hint: hintFor(snapshot, context, request, admission) };
}

function hintFor(
  snapshot: Snapshot,
  { protocol, runId }: CallContext,
  request: CallRequest,
  admission: Admission,
): string | undefined {
  if (admission.admitted || request.parent) return undefined;
  const { version, args, failure } = admission;
  const tool = snapshot.tools.get(request.tool);
  const knowsAliases =
    protocol === 'mcp' || protocol === 'tool-calls' || runId !== undefined || args?.aliased;
  return tool && version && args && knowsAliases
    ? aliasesOf(tool, version).explain(failure.message)
    : undefined;
}

/** Where the checks or the masking failed, it is not known which arguments are secret, so none is stored. */
function maskOrRefuse(
  snapshot: Snapshot,
  keyring: Keyring,
  request: CallRequest,
  decided: Admission,
): [Admission, Masked] {
  const unmasked = (cause?: unknown): [Admission, Masked] => [
    // An earlier refusal stands, so that a caller does not learn of a tool that it may not use.
    decided.admitted ? checkFailed(decided, cause) : { cause, ...decided },
    withoutArguments(keyring, request, 'The arguments could not be masked.'),
  ];
  if (decided.reason === 'check_failed') return unmasked();
  try {
    const mask = (): Masked => maskArguments(snapshot, keyring, request, decided);
    const version = decided.version ?? snapshot.tools.get(request.tool)?.stable;
    const masked = version ? version.parameters.bounded(mask) : mask();
    return masked ? [decided, masked] : unmasked(new Error('The arguments have too many names to mask.'));
  } catch (error) {
    return unmasked(error);
  }
}
