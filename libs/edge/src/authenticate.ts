import { parseCookie } from 'cookie';
import type { FastifyRequest } from 'fastify';
import {
  credentialFaults,
  findSession,
  hashKey,
  isDemoToken,
  isJwt,
  keyMissing,
  type Session,
  type SsoUser,
} from '#access';
import { err, fail, ok, type Failure, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import type { Runtime } from './runtime/runtime.js';
import { say } from './sentences.js';
import type { Strangers } from './strangers.js';

export const sessionCookie = 'toolgate_session';

export const cookieOf = ({ headers }: FastifyRequest, name: string): string | undefined =>
  parseCookie(headers.cookie ?? '')[name] || undefined;

const faults = {
  ...credentialFaults,
  missing: fail('unauthenticated', keyMissing).error,
  session: fail('unauthenticated', say('session_ended')).error,
};

/** Who sent the request: by a key, by a token of the identity provider, or by a session's cookie. */
export function authenticate(
  runtime: Runtime,
  strangers: Strangers,
  request: FastifyRequest,
  takesSessions: boolean,
): Result<Caller> | Promise<Result<Caller>> {
  const { snapshots, platform, tokens } = runtime;
  const refuse = (key: keyof typeof faults | 'token', failure: Failure): Result<never> => {
    platform.events.note('sign_in_failed', { address: request.ip, route: request.routeOptions.url, key });
    return err(failure);
  };
  const refuseFor = (fault: keyof typeof faults): Result<never> => refuse(fault, faults[fault]);

  const bearer = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (bearer === undefined) {
    const cookie = takesSessions ? cookieOf(request, sessionCookie) : undefined;
    if (!cookie) return refuseFor('missing');
    return strangers
      .lookUp(request, cookie, () => resumeSession(runtime, cookie))
      .then((resumed) => (resumed.ok ? checkOrigin(request, resumed.value) : refuseFor(resumed.error)));
  }
  // Node reads header bytes as Latin-1, so this gives back the bytes that were sent.
  const caller = snapshots.current.authenticate(Buffer.from(bearer, 'latin1'));
  if (caller.ok) return caller;
  if (!tokens || !isJwt(bearer)) return refuseFor(caller.error);
  return strangers
    .lookUp(request, bearer, () => tokens.userOf(bearer))
    .then((user) => {
      if (!user.ok) return user.error.code === 'unauthenticated' ? refuse('token', user.error) : user;
      const holder = snapshots.current.callerOf(withActsFor(user.value, request));
      return holder.ok ? holder : refuseFor(holder.error);
    });
}

/** A service can have a token too. Its X-End-User grants nothing, and only keeps that person from approving the call. */
function withActsFor(user: SsoUser, { headers }: FastifyRequest): SsoUser {
  const said = headers['x-end-user'];
  return said ? { ...user, actsFor: Buffer.from(String(said), 'latin1').toString() } : user;
}

interface Resumed {
  readonly session: Session;
  readonly caller: Caller;
}

async function resumeSession(
  { platform, snapshots, settings }: Runtime,
  cookie: string,
): Promise<Result<Resumed, keyof typeof faults>> {
  const session = await findSession(platform, cookie, settings.oidc?.subjectClaim);
  if (!session) return err(isDemoToken(cookie) && !platform.servesDemo ? 'demo' : 'session');
  const caller = snapshots.current.reauthenticate(session);
  if (caller.ok) return ok({ session, caller: caller.value });
  return err(caller.error === 'unknown' || caller.error === 'expired' ? 'session' : caller.error);
}

/** A browser sends the cookie whichever page asks. */
function checkOrigin(request: FastifyRequest, { session, caller }: Resumed): Result<Caller> {
  // Compared as hashes, so that the time taken tells nothing.
  const vouched = hashKey(String(request.headers['x-csrf-token'])) === hashKey(session.csrfToken);
  if (!vouched && request.method !== 'GET') return fail('forbidden', say('csrf_token_missing'));
  // SameSite does not tell apart the ports and subdomains of one site, and even a reading is recorded in this person's name.
  if (!vouched && /-site$/.test(String(request.headers['sec-fetch-site'])))
    return fail('forbidden', say('session_from_elsewhere'));
  request.session = session;
  return ok(caller);
}
