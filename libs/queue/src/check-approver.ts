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
  return name === undefined
    ? ok(undefined)
    : fail(
        'forbidden',
        `Nobody decides a call that they made, or that was made for them. This one was made by or for "${name}", which is one of your names.`,
      );
}

const mayBeOnePerson = fail(
  'forbidden',
  'Nothing shows that you are not the person who made this call, since the identity provider may give one person different subjects. Have someone approve it with an API key. Or have the operator set TOOLGATE_OIDC_SUBJECT_CLAIM to a claim that people cannot edit, and that is the same in all their tokens.',
);

const mayBeEndUser = fail(
  'forbidden',
  'This call was made for an email address, and your token has no email or login to show that it is not yours. Sign in with the scopes profile and email, or have someone approve it with an API key.',
);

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
