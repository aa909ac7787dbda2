import type { ServerMetadata } from 'openid-client';
import { canonicalJson, foldCase, textIn, type Json, type JsonObject } from '#kernel';
import { accountClaimOf } from './known-providers.js';
import { claimAt, type SsoUser } from './map-claims.js';
import type { OidcSettings } from './provider.js';

/** People may be able to edit these, so a difference shows nothing. */
const loginClaims = ['email', 'preferred_username', 'upn', 'unique_name', 'username'];

interface Named {
  readonly name: string;
  readonly sso?: SsoUser;
}

/** False where the token has only ids, as when it was asked for without the scopes `profile` and `email`. */
export const hasLogin = ({ claims }: SsoUser): boolean =>
  textIn(claims.sub).includes('@') || loginClaims.some((claim) => textIn(claims[claim]));

const foldAll = (names: (Json | undefined)[]): string[] =>
  names.map((each) => foldName(textIn(each))).filter(Boolean);

const idsOf = ({ name, sso }: Named): string[] =>
  foldAll([sso?.subject, sso?.accessSubject, sso && accountOf(sso), sso?.claims.sub, name]);

/** Everything that a principal may be called, folded for comparison. */
export const namesOf = (named: Named): string[] => [
  ...idsOf(named),
  ...foldAll(['uid', ...loginClaims].map((claim) => named.sso?.claims[claim])),
];

/**
 * A name that suggests that two principals are one person. Where their tokens name people alike, the ids decide, and two
 * people may have one username. An address still counts, since one person can have two accounts.
 */
export function nameInCommon(a: Named, b: Named, namedAlike: boolean): string | undefined {
  const theirs = namesOf(b);
  const shared = namesOf(a).filter((name) => theirs.includes(name));
  if (!namedAlike || !a.sso || !b.sso || a.name === b.name) return shared[0];
  const [first, second] = [a.sso, b.sso].map(accountOf);
  if (first && first === second) return textIn(first);
  // A known provider's ids are exact. Another's may be a login, in whatever case it was typed.
  const ids = first && second ? [] : [a, b].flatMap(idsOf);
  return shared.find((name) => name.includes('@') || ids.includes(name));
}

export const foldName = (name: string): string => foldCase(name.normalize('NFKC').trim());

function accountOf({ claims }: SsoUser): Json | undefined {
  const claim = accountClaimOf(claims);
  return claim && claims[claim];
}

/** Whether one person would have had the same name in both tokens. Only then do different names show two people. */
export function areNamedAlike(
  users: readonly [SsoUser, SsoUser],
  provider: Pick<ServerMetadata, 'subject_types_supported' | 'userinfo_endpoint'>,
  { subjectClaim, clientId }: Pick<OidcSettings, 'subjectClaim' | 'clientId'>,
): boolean {
  const [a, b] = users;
  if (users.every(accountOf) || users.some(isService)) return true;
  // The operator chose the claim, as one that is the same in all tokens.
  if (subjectClaim && subjectClaim !== 'sub') {
    const [first, second] = users.map(({ claims }) => textIn(claimAt(claims, subjectClaim)));
    return Boolean(first && second) && first !== second;
  }

  const oneAudience = canonicalJson(a.claims.aud) === canonicalJson(b.claims.aud);
  const [client, otherClient] = users.map(({ claims }) => clientOf(claims));
  // A token that names no client could be the ID token of a client that is among the audiences.
  const bothAccess =
    !users.some((user) => mayBeIdToken(user, clientId)) && (oneAudience || Boolean(client && otherClient));
  // Even a pairwise subject is the same for one client.
  if (a.signedIn && b.signedIn && oneAudience) return true;
  if (bothAccess && oneAudience && client && client === otherClient) return true;
  const types = provider.subject_types_supported ?? [];
  // Most providers that offer both types use public subjects, but only the operator knows.
  if (types.includes('pairwise') && !(subjectClaim && types.includes('public'))) return false;
  if (bothAccess) return true;

  const shown = users.filter(({ accessSubject }) => accessSubject !== undefined);
  if (shown.length > 0) return shown.every(({ accessSubject, claims }) => accessSubject === claims.sub);
  return (
    subjectClaim !== undefined ||
    users.every((user) => user.signedIn ?? hasOpenIdSubject(user, provider.userinfo_endpoint))
  );
}

const clientOf = ({ client_id: id, azp }: JsonObject): string => textIn(id ?? azp);

/** A client that signed in as itself, which is no person. The suffix is Auth0's. */
const isService = ({ claims }: SsoUser): boolean =>
  clientOf(claims) !== '' && textIn(claims.sub).replace(/@clients$/, '') === clientOf(claims);

/** Anyone can send an ID token as a bearer. Its audience is its client, and no claim has to say what it is. */
function mayBeIdToken({ claims, signedIn, followsRfc9068 }: SsoUser, consoleId: string | undefined): boolean {
  const client = clientOf(claims);
  if (signedIn) return true;
  if (followsRfc9068) return false;
  if ([claims.aud].flat().some((audience) => audience === consoleId || audience === client)) return true;
  return !client && (claims.nonce ?? claims.at_hash) !== undefined;
}

/** An access token has the ID token's `sub` where it follows RFC 9068, or is also meant for the user info endpoint. */
function hasOpenIdSubject({ claims, followsRfc9068 }: SsoUser, userInfo: string | undefined): boolean {
  // A call that was stored without the token's type is judged by the claims which that RFC requires.
  if (followsRfc9068 ?? Boolean(claims.client_id && claims.jti)) return true;
  return userInfo !== undefined && [claims.aud].flat().includes(userInfo);
}
