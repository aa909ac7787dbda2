import type { ToolAbility, Verdict } from '#access';
import {
  Aliases,
  checkArguments,
  describeConditions,
  invalidArguments,
  readArguments,
  tooManyNames,
  type Checked,
} from '#arguments';
import { argumentsAsSent, prepareCall, type Outbound, type Send } from '#connectors';
import { upstreamOf, type DecidingRule } from '#contracts';
import { shorten, withoutWording, type Failure } from '#kernel';
import type { Platform } from '#platform';
import {
  aliasesOf,
  type Caller,
  type ServedTool,
  type ServedUpstream,
  type ServedVersion,
  type Snapshot,
} from '#snapshot';
import type { CallRequest, Cohort, Plan } from '../call.js';
import { findTool, type Found, type Refusal, type Wanted } from './find-tool.js';
import { planOf, updatePlan } from './plan-steps.js';

export interface Admitted {
  readonly admitted: true;
  readonly reason: 'allowed' | 'needs_approval';
  readonly caller: Caller;
  readonly tool: ServedTool;
  readonly upstream?: ServedUpstream;
  readonly version: ServedVersion;
  readonly cohort?: Cohort;
  readonly args: Checked;
  readonly rule: DecidingRule;
  /** Where `rule` holds the call for approval. */
  readonly allowedBy?: DecidingRule;
  readonly plan: Plan;
  readonly send: Send;
  /** Prepares it again, for the upstream as a later snapshot has it. */
  readonly prepareFor: (upstream?: ServedUpstream) => ReturnType<typeof prepareCall>;
}

/** Holds as much as was learnt before the refusal. */
export interface Refused extends Refusal {
  readonly admitted: false;
  readonly version?: ServedVersion;
  readonly cohort?: Cohort;
  readonly args?: Checked;
  /** The failure of invalid arguments with its wording, which only the console gets. */
  readonly worded?: Failure;
  /** What was thrown, for the log. */
  readonly cause?: unknown;
}

export type Admission = Admitted | Refused;

export const keyEnded: Refused = {
  admitted: false,
  reason: 'key_ended',
  failure: {
    code: 'denied',
    message: 'Nothing ran: the key that made the call was revoked or expired while the call waited.',
  },
};

/** A call that could not be checked is refused, like one that a rule cannot be evaluated for. */
export const checkFailed = (
  { version, cohort }: Pick<Refused, 'version' | 'cohort'>,
  cause: unknown,
  why = "Toolgate's log has the cause",
): Refused => ({
  admitted: false,
  reason: 'check_failed',
  failure: {
    code: 'denied',
    message: `Nothing ran: this call could not be checked. ${why}. Tell the user; an admin has to look into it.`,
  },
  version,
  cohort,
  cause,
});

export function logCause({ events }: Platform, admission: Admission, tool: string): void {
  if (!admission.admitted && admission.cause !== undefined)
    events.note('check_failed', { err: admission.cause, tool });
}

type Request = Wanted & Pick<CallRequest, 'arguments' | 'plan' | 'parent'>;

/** Decides a call. It reads only the snapshot, sends nothing, and never throws. */
export function admit(snapshot: Snapshot, outbound: Outbound, caller: Caller, request: Request): Admission {
  let found: Found | undefined;
  try {
    const result = findTool(snapshot, caller, request);
    if (!result.ok) return { admitted: false, ...result.error };
    found = result.value;
    return admitTo(found, snapshot, outbound, caller, request);
  } catch (error) {
    return checkFailed(found ?? {}, error);
  }
}

function admitTo(
  { tool, version, cohort }: Found,
  snapshot: Snapshot,
  outbound: Outbound,
  caller: Caller,
  request: Request,
): Admission {
  const { parameters } = version;
  if (parameters.fault)
    return checkFailed({ version, cohort }, undefined, `The tool's schema ${parameters.fault}`);
  const invalid = (failure: Failure, args?: Checked): Refused => ({
    admitted: false,
    reason: 'invalid_arguments',
    failure: withoutWording(failure),
    worded: failure,
    version,
    cohort,
    args,
  });

  const read = readArguments(request.arguments);
  if (!read.ok) return invalid(read.error);
  // The rules of a step's workflow, or an approver, have seen these arguments already, so no name may change now.
  const aliases = request.parent || request.accepted ? Aliases.none : aliasesOf(tool, version);
  const args = parameters.bounded(() => checkArguments(read.value, parameters, aliases));
  if (!args) return invalid(tooManyNames);
  if (args.failure) return invalid(args.failure, args);

  const ability = snapshot.abilityOf(caller);
  const verdict = ability.mayCall(tool, argumentsAsSent(version.definition, args.value), caller);
  if (verdict.reason !== 'allowed' && verdict.reason !== 'needs_approval')
    return { admitted: false, ...verdict, failure: denial(ability, tool, verdict), version, cohort, args };

  const upstream = snapshot.upstreams.get(upstreamOf(version.definition) ?? '');
  const onBehalf = {
    principal: caller.name,
    endUser: caller.actsForUsers ? request.endUser : undefined,
    tool: tool.name,
  };
  const prepareFor: Admitted['prepareFor'] = (served) =>
    prepareCall(served?.client, outbound, { version, args: args.value, onBehalf });
  const send = prepareFor(upstream);
  if (!send.ok) return invalid(invalidArguments(send.error), args);
  const plan = request.plan
    ? updatePlan(snapshot, request.plan, version)
    : planOf(snapshot, caller, request, version);
  return {
    admitted: true,
    ...verdict,
    caller,
    tool,
    version,
    cohort,
    upstream,
    args,
    plan,
    send: send.value,
    prepareFor,
  };
}

function denial(ability: ToolAbility, tool: ServedTool, { rule }: Verdict): Failure {
  const conditions = (
    rule ? [rule] : ability.rulesFor(tool).filter(({ decision }) => decision === 'allow')
  ).flatMap(({ when }) => (when ? [describeConditions(when)] : []));
  const limit = `${rule ? 'may not use' : 'may use'} ${tool.name} ${rule ? 'when' : 'only when'} ${shorten(conditions.join(', or when '), 1000)}`;
  const unclear = rule ? ', or when that cannot be told from the arguments' : '';
  return {
    code: 'denied',
    message: `Nothing ran: you ${limit}${unclear}. Tell the user; do not work around the limit.`,
  };
}
