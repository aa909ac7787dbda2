import { noPrincipal, userOf } from '#access';
import type { Outbound } from '#connectors';
import type { ExplainRequest, Explanation, Reason } from '#contracts';
import { fail, ok, type Failure, type Result } from '#kernel';
import type { Snapshot } from '#snapshot';
import { admit, type Admission } from './admit.js';
import { findTool } from './find-tool.js';
import { refuseCredential } from './refuse-credential.js';

const decisions: Partial<Record<Reason, Explanation['decision']>> = {
  allowed: 'allow',
  needs_approval: 'ask',
  invalid_arguments: 'invalid',
};

export const decisionOf = (reason: Reason): Explanation['decision'] => decisions[reason] ?? 'deny';

/** What the pipeline would decide. Without arguments, whether the principal may use the tool at all. */
export function explain(
  snapshot: Snapshot,
  outbound: Outbound,
  asked: ExplainRequest,
  subjectClaim?: string,
): Result<Explanation> {
  const user = asked.claims && userOf(asked.claims, subjectClaim);
  if (user?.ok === false) return fail('invalid_request', user.error);
  const mapped = user && snapshot.callerOf(user.value);
  if (mapped?.ok === false) {
    const { reason, failure: refusal } = refuseCredential(mapped.error);
    const nothing = { roles: [], rule: null, version: null, arm: null, repairs: [] };
    return ok({ decision: 'deny', reason, refusal, revision: snapshot.revision, ...nothing });
  }
  const caller = mapped?.value ?? snapshot.principals.get(asked.principal ?? '');
  if (!caller) return noPrincipal(asked.principal ?? '');
  const request = { ...asked, endUser: user?.value.subject ?? asked.endUser };

  let decided: Pick<Admission, 'version' | 'args' | 'rule' | 'cohort'> &
    Partial<Pick<Explanation, 'reason'>> & { failure?: Failure; worded?: Failure };
  if (request.arguments === undefined) {
    const found = findTool(snapshot, caller, request);
    decided = found.ok ? found.value : found.error;
  } else {
    decided = admit(snapshot, outbound, caller, { ...request, arguments: request.arguments });
  }
  const { reason = 'allowed', rule = null, version, args, cohort, failure, worded } = decided;
  return ok({
    decision: decisionOf(reason),
    roles: caller.roles,
    reason,
    rule,
    version: version?.version ?? null,
    arm: cohort?.arm ?? null,
    revision: snapshot.revision,
    repairs: [...(args?.repairs ?? [])],
    refusal: worded ?? failure,
  });
}
