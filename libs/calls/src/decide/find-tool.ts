import { adminAbility } from '#access';
import type { DecidingRule, Reason } from '#contracts';
import { err, limits, ok, shorten, type Failure, type Result } from '#kernel';
import { servedStates } from '#registry';
import { armOf } from '#releases';
import type { Caller, ServedTool, ServedVersion, Snapshot } from '#snapshot';
import type { Cohort } from '../call.js';

export interface Refusal {
  readonly reason: Reason;
  readonly failure: Failure;
  readonly rule?: DecidingRule;
}

/** What choosing a version goes by, besides the caller. */
export interface Wanted {
  readonly tool: string;
  readonly endUser?: string;
  /** Places the call, in a rollout that splits by call. */
  readonly invocationId?: string;
  readonly version?: number;
  /** The version is one that the call was accepted for, rather than its caller's pin, and so may be a candidate. */
  readonly accepted?: boolean;
  /** An admin may then have any version that is not retired. The rules apply as ever. */
  readonly trial?: boolean;
}

export interface Found {
  readonly cohort?: Cohort;
  readonly tool: ServedTool;
  readonly version: ServedVersion;
  readonly rule: DecidingRule;
}

/** The version of a tool that this caller gets. Listing and calling both ask here, so they agree. */
export function findTool(
  snapshot: Snapshot,
  caller: Caller,
  { tool: name, endUser, invocationId, version: pinned, accepted, trial }: Wanted,
): Result<Found, Refusal> {
  const unknown = (reason: Reason, message?: string): Result<never, Refusal> => {
    // One message for "none" and "not yours", so that a caller learns nothing of others' tools.
    const none = `There is no tool named "${shorten(name, limits.storedNameCharsMax)}" that you may use. Use one of the tools that you were offered, by its exact name.`;
    return err({ reason, failure: { code: 'unknown_tool', message: message ?? none } });
  };

  const tool = snapshot.tools.get(name);
  if (!tool) return unknown('no_such_tool');
  const { reason, rule } = snapshot.abilityOf(caller).mayUse(tool);
  if (!rule) return unknown('not_granted');
  const { rollout } = tool;
  const cohort = rollout && { rolloutId: rollout.id, arm: armOf(rollout, caller, endUser, invocationId) };
  const tried =
    trial && adminAbility(caller.roles)(['change', 'Configuration'])
      ? tool.versions.get(pinned ?? 0)?.served
      : undefined;
  const assigned =
    tried ??
    (rollout && cohort?.arm === 'candidate' ? tool.versions.get(rollout.version)?.served : tool.stable);
  if (!assigned) return unknown('not_released');
  if (reason === 'denied_by_rule') {
    return err({
      reason,
      rule,
      failure: { code: 'denied', message: `You may not use ${name}. Do not try it again.` },
    });
  }
  if (!tool.enabled)
    return unknown('disabled', `The tool ${name} is switched off for now. Go on without it.`);
  if (tried) return ok({ tool, version: tried, rule });
  if (pinned === undefined) return ok({ tool, version: assigned, rule, cohort });

  const chosen = tool.versions.get(pinned);
  if (chosen && (servedStates.includes(chosen.state) || (accepted && chosen.state === 'candidate')))
    return ok({ tool, version: chosen.served, rule });
  return unknown(
    'no_such_version',
    `Version ${pinned} of ${name} cannot be pinned. Leave the version out to get version ${assigned.version}.`,
  );
}
