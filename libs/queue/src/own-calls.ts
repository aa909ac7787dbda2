import { replacedSubject } from '#access';
import { getRecord } from '#audit';
import { invocationOf, type CallContext, type Journal, type OpenCall } from '#calls';
import { invocationSchema, type Invocation } from '#contracts';
import { fail, limits, ok, type Result } from '#kernel';

type Asker = Pick<CallContext, 'caller' | 'endUser'>;

const notYours = fail('not_found', 'You have no invocation with this id.');

/** A service that says for whom it asks does not get what it called for someone else. */
const owns = ({ caller, endUser }: Asker, call: Pick<OpenCall, 'principal' | 'endUser'>): boolean =>
  call.principal === caller.name && (!endUser || !call.endUser || call.endUser === endUser);

/** A call that was stored under a token's `sub` stays its caller's, for as long as it has working state. */
function ownsOpenCall(asker: Asker, call: OpenCall): boolean {
  const { sso } = asker.caller;
  const former = sso && replacedSubject(sso.subject, sso.claims);
  return owns(asker, call) || (former !== undefined && call.principal === `sso:${former}`);
}

/** What a caller can do with a call that it made earlier. */
export class OwnCalls {
  constructor(private readonly journal: Journal) {}

  async read(asker: Asker, id: string, waitMs: number): Promise<Result<Invocation>> {
    const { prisma, keyring } = this.journal.platform;
    const call = await this.journal.calls.byId(id);
    if (call)
      return ownsOpenCall(asker, call)
        ? ok(invocationOf(keyring, await this.journal.watcher.waitFor(call, waitMs)))
        : notYours;
    // Without working state there is only the evidence. The masked payload is for auditors.
    const record = await getRecord(prisma, id, { calls: 'all', payloads: 'none' });
    return record.ok && owns(asker, record.value) ? ok(invocationSchema.parse(record.value)) : notYours;
  }

  /** A call that has ended stays as it is. */
  async cancel(asker: Asker, id: string): Promise<Result<Invocation>> {
    const call = await this.journal.calls.byId(id);
    if (call && ownsOpenCall(asker, call))
      await this.journal.move(call, { kind: 'cancel', detail: { keyId: asker.caller.keyId } });
    return this.read(asker, id, limits.cancelWaitMs);
  }
}
