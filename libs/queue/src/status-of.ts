import { callStatusSchema, type CallStatus, type InvocationRecord, type Reason } from '#contracts';
import type { Snapshot } from '#snapshot';

export const wasHeld = ({ events }: InvocationRecord): boolean =>
  events.some(({ kind }) => kind === 'approval_requested');

export const statusOf = (snapshot: Snapshot, call: InvocationRecord): CallStatus => ({
  ...callStatusSchema.parse(call),
  blocked: call.status === 'awaiting_approval' ? whyBlocked(snapshot, call) : undefined,
});

/** What can be told without the call's arguments. */
function whyBlocked(
  { tools }: Snapshot,
  { tool: name, version, protocol }: InvocationRecord,
): Reason | undefined {
  const tool = tools.get(name);
  if (!tool) return 'no_such_tool';
  if (!tool.enabled) return 'disabled';
  const state = tool.versions.get(version ?? 0)?.state;
  return !state || (state === 'rolled_back' && protocol !== 'trial') ? 'no_such_version' : undefined;
}
