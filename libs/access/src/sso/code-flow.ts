import {
  fail,
  isObject,
  limits,
  messageOf,
  ok,
  readStored,
  shorten,
  storable,
  textIn,
  writeJson,
  type JsonObject,
  type Result,
} from '#kernel';
import type { Keyring } from '#platform';
import { say } from '../sentences.js';
import { userOf, type SsoUser } from './map-claims.js';
import { readJwtPart, type Provider } from './provider.js';

/** What the browser carries, encrypted, from the start of a sign-in to its end, so that any replica can finish it. */
interface Pending {
  readonly verifier: string;
  readonly state: string;
  readonly nonce: string;
  readonly callback: string;
  readonly next: string;
  readonly until: number;
}

const encryptedFor = 'sign-in';

/** The authorization code flow, with PKCE. */
export async function startSignIn(
  provider: Provider,
  keyring: Keyring,
  callback: string,
  next: string,
): Promise<Result<{ url: string; pending: string }>> {
  const found = await provider.discover();
  if (!found.ok) return found;
  const client = await import('openid-client');
  const [verifier, state, nonce] = [
    client.randomPKCECodeVerifier(),
    client.randomState(),
    client.randomNonce(),
  ];
  const url = client.buildAuthorizationUrl(found.value.configuration, {
    redirect_uri: callback,
    scope: [...new Set(['openid', ...provider.settings.scopes])].join(' '),
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    state,
    nonce,
  });
  const pending: Pending = { verifier, state, nonce, callback, next, until: Date.now() + limits.signInMsMax };
  return ok({ url: url.href, pending: keyring.encrypt(writeJson(pending), encryptedFor) });
}

/** `query` is what the provider sent the browser back with. */
export async function finishSignIn(
  provider: Provider,
  keyring: Keyring,
  sealed: string,
  query: string,
): Promise<Result<{ user: SsoUser; next: string }>> {
  const pending = readStored<Pending | null>(keyring.decrypt(sealed, encryptedFor) ?? 'null');
  if (!pending || pending.until < Date.now()) return fail('unauthenticated', say('sign_in_not_started'));
  const found = await provider.discover();
  if (!found.ok) return found;
  const { configuration } = found.value;
  const client = await import('openid-client');
  try {
    const tokens = await client.authorizationCodeGrant(
      configuration,
      new URL(`${pending.callback}?${query}`),
      {
        pkceCodeVerifier: pending.verifier,
        expectedState: pending.state,
        expectedNonce: pending.nonce,
      },
    );
    const identity = tokens.claims();
    // Many providers give groups only here.
    const details = configuration.serverMetadata().userinfo_endpoint
      ? await client.fetchUserInfo(configuration, tokens.access_token, identity?.sub ?? '')
      : {};
    const user = userOf({ ...details, ...identity } as JsonObject, provider.settings.subjectClaim);
    // It came straight from the provider, and only shows how its access tokens name people.
    const accessSubject = textIn(readJwtPart(tokens.access_token, 'claims')?.sub) || undefined;
    return user.ok
      ? ok({ user: { ...user.value, signedIn: true, accessSubject }, next: pending.next })
      : user;
  } catch (error) {
    const said =
      error instanceof client.AuthorizationResponseError || error instanceof client.ResponseBodyError;
    return fail(
      'unauthenticated',
      say('sign_in_failed', { cause: shorten(said ? error.error : messageOf(error), 200) }),
    );
  }
}

/** Whom a provider's request to sign out names, as OpenID Connect Back-Channel Logout has it. */
export async function readLogoutToken(
  provider: Provider,
  token: string,
): Promise<Result<{ providerSubject?: string; providerSession?: string }>> {
  const claims = await provider.verify(token, {
    audience: provider.settings.clientId,
    requiredClaims: ['iat', 'exp'],
  });
  if (!claims.ok)
    return claims.error.code === 'unauthenticated' ? fail('invalid_request', claims.error) : claims;
  const { events, nonce, sub, sid } = claims.value;
  const named = {
    providerSubject: storable(textIn(sub)) || undefined,
    providerSession: storable(textIn(sid)) || undefined,
  };
  const isLogout =
    isObject(events) &&
    isObject(events['http://schemas.openid.net/event/backchannel-logout']) &&
    nonce === undefined;
  return isLogout && (named.providerSubject ?? named.providerSession)
    ? ok(named)
    : fail('invalid_request', say('not_logout_token'));
}
