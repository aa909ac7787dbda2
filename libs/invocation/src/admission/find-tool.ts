import type { DecidingRule, Reason } from '#contracts';
import { err, limits, ok, shorten, type Failure, type Result } from '#kernel';
import { servedStates } from '#registry';
import type { Caller, ServedTool, ServedVersion, Snapshot } from '#snapshot';

export interface Refusal {
  readonly reason: Reason;
  readonly failure: Failure;
  readonly rule?: DecidingRule;
}

export interface Found {
  readonly tool: ServedTool;
  readonly version: ServedVersion;
  readonly rule: DecidingRule;
}

/** The version of a tool that this caller gets. Listing and calling both ask here, so they agree. */
export function findTool(
  snapshot: Snapshot,
  caller: Caller,
  name: string,
  pinned?: number,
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
  if (!tool.stable) return unknown('not_released');
  if (reason === 'denied_by_rule') {
    return err({
      reason,
      rule,
      failure: { code: 'denied', message: `You may not use ${name}. Do not try it again.` },
    });
  }
  if (!tool.enabled)
    return unknown('disabled', `The tool ${name} is switched off for now. Go on without it.`);
  if (pinned === undefined) return ok({ tool, version: tool.stable, rule });

  const chosen = tool.versions.get(pinned);
  if (chosen && servedStates.includes(chosen.state)) return ok({ tool, version: chosen.served, rule });
  return unknown(
    'no_such_version',
    `Version ${pinned} of ${name} is not served. Leave the version out to get version ${tool.stable.version}.`,
  );
}
