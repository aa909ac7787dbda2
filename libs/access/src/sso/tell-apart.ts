import type { ServerMetadata } from 'openid-client';
import { canonicalJson, foldCase, textIn, type Json, type JsonObject } from '#kernel';
import { accountClaimOf } from './known-providers.js';
import { claimAt, type SsoUser } from './map-claims.js';

/** People may be able to edit these. So one in common shows that two people are the same, and a difference shows nothing. */
const loginClaims = ['email', 'preferred_username', 'upn', 'unique_name', 'username'];
const namingClaims = ['sub', 'uid', ...loginClaims];

/** False where the token has only ids, as when it was asked for without the scopes `profile` and `email`. */
export const hasLogin = ({ claims }: SsoUser): boolean =>
  textIn(claims.sub).includes('@') || loginClaims.some((claim) => textIn(claims[claim]));

/** Everything that a principal may be called, folded for comparison. */
export function namesOf({ name, sso }: { name: string; sso?: SsoUser }): string[] {
  const names = sso
    ? [sso.subject, sso.accessSubject, accountOf(sso), ...namingClaims.map((claim) => sso.claims[claim])]
    : [];
  return [name, ...names].map((each) => foldName(textIn(each))).filter(Boolean);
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
  subjectClaim: string | undefined,
): boolean {
  const [a, b] = users;
  if (users.every(accountOf) || users.some(isService)) return true;
  // The operator chose the claim, as one that is the same in all tokens.
  if (subjectClaim && subjectClaim !== 'sub') {
    const [first, second] = users.map(({ claims }) => textIn(claimAt(claims, subjectClaim)));
    return Boolean(first && second) && first !== second;
  }

  const sameKind = isIdToken(a.claims) === isIdToken(b.claims);
  if (sameKind && areForOneClient(a.claims, b.claims)) return true;
  const types = provider.subject_types_supported ?? [];
  // Most providers that offer both types use public subjects, but only the operator knows.
  if (types.includes('pairwise') && !(subjectClaim && types.includes('public'))) return false;
  if (sameKind) return true;

  const [signedIn, bearer] = isIdToken(a.claims) ? [a, b] : [b, a];
  if (signedIn.accessSubject !== undefined) return signedIn.accessSubject === signedIn.claims.sub;
  return subjectClaim !== undefined || hasOpenIdSubject(bearer, provider.userinfo_endpoint);
}

const clientOf = ({ client_id: id, azp }: JsonObject): string => textIn(id ?? azp);

/** A client that signed in as itself, which is no person. The suffix is Auth0's. */
const isService = ({ claims }: SsoUser): boolean =>
  clientOf(claims) !== '' && textIn(claims.sub).replace(/@clients$/, '') === clientOf(claims);

const isIdToken = ({ nonce, at_hash: hash }: JsonObject): boolean => (nonce ?? hash) !== undefined;

/** Even a pairwise subject is the same in these. An ID token's audience is its client. */
const areForOneClient = (a: JsonObject, b: JsonObject): boolean =>
  canonicalJson(a.aud) === canonicalJson(b.aud) &&
  (isIdToken(a) || (clientOf(a) !== '' && clientOf(a) === clientOf(b)));

/** An access token has the ID token's `sub` where it follows RFC 9068, or is also meant for the user info endpoint. */
function hasOpenIdSubject({ claims, followsRfc9068 }: SsoUser, userInfo: string | undefined): boolean {
  // A call that was stored without the token's type is judged by the claims which that RFC requires.
  if (followsRfc9068 ?? Boolean(claims.client_id && claims.jti)) return true;
  return userInfo !== undefined && [claims.aud].flat().includes(userInfo);
}
