import { parseCookie } from 'cookie';
import type { FastifyRequest } from 'fastify';
import { findSession, hashKey, isJwt } from '#access';
import { fail, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import type { Runtime } from './runtime.js';

export const sessionCookie = 'toolgate_session';

export const cookieOf = ({ headers }: FastifyRequest, name: string): string | undefined =>
  parseCookie(headers.cookie ?? '')[name] || undefined;

const messages = {
  missing: 'Send a key, as in Authorization: Bearer KEY.',
  unknown: 'The key is not known, or was revoked.',
  expired: 'The key has expired.',
  session: 'The session has ended. Sign in again.',
};

/** Who sent the request: by a key, by a token of the identity provider, or by a session's cookie. */
export function authenticate(
  runtime: Runtime,
  request: FastifyRequest,
  takesSessions: boolean,
): Result<Caller> | Promise<Result<Caller>> {
  const { follower, platform, tokens } = runtime;
  const refuse = (key: keyof typeof messages | 'token', message: string): Result<never> => {
    platform.tally.note('sign_in_failed', { address: request.ip, route: request.routeOptions.url, key });
    return fail('unauthenticated', message);
  };

  const bearer = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (bearer === undefined) {
    const cookie = takesSessions ? cookieOf(request, sessionCookie) : undefined;
    if (!cookie) return refuse('missing', messages.missing);
    return resumeSession(runtime, request, cookie).then(
      (caller) => caller ?? refuse('session', messages.session),
    );
  }
  // Node reads header bytes as Latin-1, so this gives back the bytes that were sent.
  const caller = follower.current.authenticate(Buffer.from(bearer, 'latin1'));
  if (caller.ok) return caller;
  if (!tokens || !isJwt(bearer)) return refuse(caller.error, messages[caller.error]);
  return tokens.userOf(bearer).then((user) => {
    if (user.ok) return ok(follower.current.callerOf(user.value));
    return user.error.code === 'unauthenticated' ? refuse('token', user.error.message) : user;
  });
}

async function resumeSession(
  { platform, follower }: Runtime,
  request: FastifyRequest,
  cookie: string,
): Promise<Result<Caller> | undefined> {
  const session = await findSession(platform, cookie);
  const caller = session && follower.current.reauthenticate(session);
  if (!session || !caller?.ok) return undefined;
  // Compared as hashes, so that the time taken tells nothing.
  const vouched = hashKey(String(request.headers['x-csrf-token'])) === hashKey(session.csrfToken);
  if (!vouched && request.method !== 'GET')
    return fail('forbidden', "Send the session's csrfToken, from GET /api/session, as X-CSRF-Token.");
  // SameSite does not tell apart the ports and subdomains of one site, and even a reading is recorded in this person's name.
  if (!vouched && /-site$/.test(String(request.headers['sec-fetch-site'])))
    return fail('forbidden', "A session works only from the console's own pages.");
  request.session = session;
  return caller;
}
