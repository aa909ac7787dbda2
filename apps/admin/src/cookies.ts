import { stringifySetCookie } from 'cookie';
import type { FastifyReply } from 'fastify';
import { publicUrlOf, sessionCookie } from '#edge';
import type { Settings } from '#platform';

interface Cookie {
  readonly name: string;
  /** Without one, the cookie is removed. */
  readonly value?: string;
  readonly expires?: Date;
  readonly sameSite?: 'strict' | 'lax';
}

export function setCookie(
  reply: FastifyReply,
  { publicUrls }: Settings,
  { name, value = '', expires = new Date(0), sameSite = 'strict' }: Cookie,
): void {
  const secure = publicUrlOf(reply.request, publicUrls.admin).startsWith('https:');
  void reply.header(
    'set-cookie',
    stringifySetCookie({ name, value, expires, sameSite, secure, httpOnly: true, path: '/' }),
  );
}

export const setSessionCookie = (
  reply: FastifyReply,
  settings: Settings,
  { cookie, expiresAt }: { cookie: string; expiresAt: Date },
): void => setCookie(reply, settings, { name: sessionCookie, value: cookie, expires: expiresAt });
