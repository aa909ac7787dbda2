import type { Provider } from '#access';
import { getRecord } from '#audit';
import { invocationOf, type Journal } from '#calls';
import type { Invocation } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { checkNotOwn, checkTwoPeople } from './check-approver.js';
import { say } from './sentences.js';

/** Lets a person decide a call that an `ask` rule holds. */
export class Approvals {
  constructor(private readonly journal: Journal) {}

  /** Approval queues the stored call, so it covers exactly those arguments and that version, once. */
  async decide(
    approver: Caller,
    id: string,
    decision: 'approved' | 'rejected',
    reason?: string,
    provider?: Provider,
  ): Promise<Result<Invocation>> {
    const { prisma, keyring } = this.journal.platform;
    const record = await getRecord(prisma, id, { calls: 'all', payloads: 'none' });
    if (!record.ok) return record;
    const { principal, endUser } = record.value;
    const requester = { name: principal, endUser, sso: (await this.journal.calls.contextOf(id))?.sso };
    const proven = await checkTwoPeople(approver, requester, provider);
    const notOwn = checkNotOwn(approver, requester, proven.ok);
    if (!notOwn.ok) return notOwn;

    const conflict = (status = record.value.status): Result<never> =>
      fail('conflict', say('not_waiting', { status }));
    const known = await this.journal.calls.byId(id);
    if (known?.status !== 'awaiting_approval') return conflict(known?.status);
    // A rejection lets nothing run, so it needs no such proof.
    if (decision === 'approved' && !proven.ok) return proven;
    const { call, transition } = await this.journal.move(known, { kind: decision, by: approver, reason });
    if (transition?.evidence?.kind === decision) return ok(invocationOf(keyring, call));
    return call.outcome?.error?.code === 'approval_expired'
      ? fail('conflict', say('decided_too_late'))
      : conflict(call.status);
  }
}
