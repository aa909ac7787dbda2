import {
  areNamedAlike,
  foldName,
  hasLogin,
  isSsoName,
  nameInCommon,
  namesOf,
  type Provider,
  type SsoUser,
} from '#access';
import { fail, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { say } from './sentences.js';

/** Who made a call, and for whom. */
export interface Requester {
  readonly name: string;
  readonly endUser: string | null;
  readonly sso?: SsoUser;
}

const actedFor = ({ endUser, sso }: Requester): string[] =>
  [sso ? sso.actsFor : endUser].flatMap((name) => (name ? foldName(name) : []));

/** `namedAlike`: checkTwoPeople has passed. */
export function checkNotOwn(approver: Caller, requester: Requester, namedAlike: boolean): Result<void> {
  const name =
    nameInCommon(approver, requester, namedAlike) ??
    actedFor(requester).find((each) => namesOf(approver).includes(each));
  return name === undefined ? ok(undefined) : fail('forbidden', say('own_call', { name }));
}

const mayBeOnePerson = fail('forbidden', say('may_be_one_person'));

const mayBeEndUser = fail('forbidden', say('may_be_end_user'));

/** Two different names from the identity provider do not always mean two people. */
export async function checkTwoPeople(
  approver: Caller,
  requester: Requester,
  provider: Provider | undefined,
): Promise<Result<void>> {
  const { name, sso } = requester;
  if (!approver.sso) return ok(undefined);
  if (!hasLogin(approver.sso) && actedFor(requester).some((each) => each.includes('@'))) return mayBeEndUser;
  if (!isSsoName(name)) return ok(undefined);
  if (!sso || !provider) return mayBeOnePerson;
  const found = await provider.discover();
  if (!found.ok) return found;
  const metadata = found.value.configuration.serverMetadata();
  return areNamedAlike([sso, approver.sso], metadata, provider.settings) ? ok(undefined) : mayBeOnePerson;
}
