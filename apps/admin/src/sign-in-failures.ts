import { Catch, Inject, type ArgumentsHost } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { cookieOf, FailureFilter, settingsToken } from '#edge';
import { limits, readStored, writeJson, type Failure } from '#kernel';
import { Platform, type Settings } from '#platform';
import { setCookie } from './cookies.js';

const name = 'toolgate_sign_in_failure';

/** Sends a browser back to the console, which says what went wrong. In a cookie, since anyone can write a link. */
@Catch()
export class BackToConsole extends FailureFilter {
  constructor(
    platform: Platform,
    @Inject(settingsToken) private readonly settings: Settings,
  ) {
    super(platform);
  }

  override catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    if (!reply.request.headers.accept?.includes('text/html')) return super.catch(error, host);
    const value = this.platform.keyring.encrypt(writeJson(this.failureOf(error, reply.request)), name);
    setCookie(reply, this.settings, { name, value, expires: new Date(Date.now() + limits.signInMsMax) });
    return void reply.redirect('/', 303);
  }
}

/** Once. */
export function takeSignInFailure(
  request: FastifyRequest,
  reply: FastifyReply,
  { keyring }: Platform,
  settings: Settings,
): Failure | undefined {
  const value = cookieOf(request, name);
  if (!value) return undefined;
  setCookie(reply, settings, { name });
  return readStored<Failure | null>(keyring.decrypt(value, name) ?? 'null') ?? undefined;
}
