import { fail, limits } from '#kernel';
import { doNotRepeat } from '../execution/judge-exchange.js';
import type { OpenCall } from './open-call.js';
import type { Step } from './step.js';

/** Whether a call whose run was cut short may go back into the queue. */
export function mayRunAgain({ suspensions, ...call }: OpenCall, maySent: boolean): boolean {
  if (call.cancelling || call.runs - (suspensions ?? 0) >= limits.runsMax) return false;
  // A workflow sends nothing itself, and goes on from the steps that it finds.
  if (suspensions !== null) return true;
  return (!call.inline || call.parentId !== null) && !(call.effect === 'write' && maySent);
}

export const pastDeadline = fail('timeout', 'The workflow did not finish before its deadline.').error;

/** Moves on a call whose approval, wait or lease has run out. */
export function settleOverdue(step: Step, call: OpenCall): Promise<OpenCall> {
  if (call.status === 'awaiting_approval') {
    return step.refuse(
      call,
      fail('approval_expired', 'Nothing ran: nobody approved the call in time. Tell the user.').error,
    );
  }
  if (call.suspended) return step.end(call, { outcome: { status: 'failed', error: pastDeadline } });
  if (call.status === 'queued') {
    const message = `No worker took the call within ${call.queueTimeoutMs} ms, so it was dropped. It is safe to call again later.`;
    return step.refuse(call, fail('queue_timeout', message).error);
  }
  step.evidence.event(call, 'runner_lost', { run: call.runs });
  if (mayRunAgain(call, true)) return step.enqueue(call);
  if (call.cancelling && (call.effect !== 'write' || call.suspensions !== null))
    return step.end(call, { outcome: { status: 'cancelled' } });
  const advice = call.effect === 'write' ? doNotRepeat : 'It is safe to call again.';
  return step.end(call, {
    outcome: {
      status: 'unknown',
      error: fail('interrupted', `The process that ran the call was lost. ${advice}`).error,
    },
  });
}
