import type { Provider } from '#access';
import { getRecord } from '#audit';
import type { Invocation } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { checkNotOwn, checkTwoPeople } from './check-approver.js';
import { invocationOf, type OpenCall } from './open-call.js';
import type { Store } from './store.js';

/** Lets a person decide a call that an `ask` rule holds. */
export class Approvals {
  constructor(private readonly store: Store) {}

  /** Approval queues the stored call, so it covers exactly those arguments and that version, once. */
  async decide(
    approver: Caller,
    id: string,
    decision: 'approved' | 'rejected',
    reason?: string,
    provider?: Provider,
  ): Promise<Result<Invocation>> {
    const { prisma, keyring } = this.store.platform;
    const record = await getRecord(prisma, id, { calls: 'all', payloads: 'none' });
    if (!record.ok) return record;
    const { principal, endUser } = record.value;
    const requester = { name: principal, endUser, sso: (await this.store.readContext(id))?.sso };
    const proven = await checkTwoPeople(approver, requester, provider);
    const notOwn = checkNotOwn(approver, requester, proven.ok);
    if (!notOwn.ok) return notOwn;

    const done = await this.store.attempt(async (step): Promise<Result<OpenCall>> => {
      const call = await step.lock(id);
      if (call?.status !== 'awaiting_approval') {
        return fail(
          'conflict',
          `The call does not wait for approval. Its status is ${call?.status ?? record.value.status}.`,
        );
      }
      if (call.overdue) return fail('conflict', 'The time to decide on this call has run out.');
      // A rejection lets nothing run, so it needs no such proof.
      if (decision === 'approved' && !proven.ok) return proven;
      step.evidence.decision(call, decision, approver, reason);
      if (decision === 'approved') return ok(await step.enqueue(call, true));
      const message = `Nothing ran: an approver rejected the call${reason ? ` (${reason})` : ''}. Tell the user; do not call it again.`;
      return ok(await step.refuse(call, fail('approval_rejected', message).error));
    });
    return done.ok ? ok(invocationOf(keyring, done.value.value)) : done;
  }
}
