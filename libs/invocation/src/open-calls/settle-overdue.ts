import { fail, limits } from '#kernel';
import { doNotRepeat } from '../execution/judge-exchange.js';
import type { OpenCall } from './open-call.js';
import type { Step } from './step.js';

/** Whether a call whose run was cut short may go back into the queue. */
export const mayRunAgain = (call: OpenCall, maySent: boolean): boolean =>
  !call.inline && !call.cancelling && call.runs < limits.runsMax && !(call.effect === 'write' && maySent);

/** Moves on a call whose approval, wait or lease has run out. */
export function settleOverdue(step: Step, call: OpenCall): Promise<OpenCall> {
  if (call.status === 'awaiting_approval') {
    return step.refuse(
      call,
      fail('approval_expired', 'Nothing ran: nobody approved the call in time. Tell the user.').error,
    );
  }
  if (call.status === 'queued') {
    const message = `No worker took the call within ${call.queueTimeoutMs} ms, so it was dropped. It is safe to call again later.`;
    return step.refuse(call, fail('queue_timeout', message).error);
  }
  step.evidence.event(call, 'runner_lost', { run: call.runs });
  if (mayRunAgain(call, true)) return step.enqueue(call);
  if (call.cancelling && call.effect !== 'write') return step.end(call, { outcome: { status: 'cancelled' } });
  const advice = call.effect === 'write' ? doNotRepeat : 'It is safe to call again.';
  return step.end(call, {
    outcome: {
      status: 'unknown',
      error: fail('interrupted', `The process that ran the call was lost. ${advice}`).error,
    },
  });
}
