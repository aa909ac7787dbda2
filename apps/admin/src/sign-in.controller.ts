import { Body, Controller, Get, Inject, Post, Query, Req, Res, UseFilters } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  credentialFaults,
  endSessions,
  findSession,
  finishSignIn,
  isDemoToken,
  openSession,
  readLogoutToken,
  redeemSignInLink,
  startSignIn,
  type Provider,
  type Session,
} from '#access';
import {
  linkRequest,
  signInStateSchema,
  whoAmISchema,
  type LinkRequest,
  type SignInState,
  type WhoAmI,
} from '#contracts';
import {
  cookieOf,
  identityProviderToken,
  orThrow,
  publicUrlOf,
  Route,
  sessionCookie,
  settingsToken,
} from '#edge';
import { err, fail, limits } from '#kernel';
import { Platform, type Settings } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';
import { setCookie, setSessionCookie } from './cookies.js';
import { say } from './sentences.js';
import { whoIs } from './sessions.controller.js';
import { BackToConsole, takeSignInFailure } from './sign-in-failures.js';

const pendingCookie = 'toolgate_sign_in';

const loginQuery = z.strictObject({
  // A browser reads // and /\ as the start of another site's address.
  next: z
    .string()
    .max(limits.shortTextCharsMax)
    .regex(/^\/(?![/\\])[!-~]*$/, 'must be a path on this server')
    .default('/'),
});

@ApiTags('Sign-in')
@Controller('auth')
export class SignInController {
  constructor(
    @Inject(settingsToken) private readonly settings: Settings,
    @Inject(identityProviderToken) private readonly identityProvider: Provider | null,
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
  ) {}

  @Get('state')
  @Route({
    access: 'public',
    summary: 'Whether this browser is signed in, and how it can be',
    returns: signInStateSchema,
  })
  async state(
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<SignInState> {
    const { publicUrls, port, oidc } = this.settings;
    const cookie = cookieOf(request, sessionCookie);
    const session = cookie ? await findSession(this.platform, cookie, oidc?.subjectClaim) : undefined;
    const caller = session && this.snapshots.current.reauthenticate(session);
    return {
      session: caller?.ok ? whoIs(caller.value, session) : null,
      sso: this.identityProvider?.settings.clientId !== undefined,
      failure: takeSignInFailure(request, reply, this.platform, this.settings),
      writeFault: this.platform.writeHealth.fault,
      gatewayUrl:
        publicUrls.gateway ??
        new URL(publicUrlOf(request, publicUrls.admin)).origin.replace(/(:\d+)?$/, `:${port}`),
    };
  }

  @Post('link')
  @Route({
    access: 'public',
    summary: 'Exchange the token of the link that a start prints for a session cookie, once',
    returns: whoAmISchema,
  })
  async link(
    @Body({ schema: linkRequest }) { token }: LinkRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<WhoAmI> {
    const forDemo = isDemoToken(token);
    if (forDemo && !this.platform.servesDemo) return orThrow(err(credentialFaults.demo));
    const caller = this.snapshots.current.reauthenticate(
      (await redeemSignInLink(this.platform.prisma, token)) ?? {},
    );
    if (!caller.ok) return orThrow(fail('unauthenticated', say('link_used')));
    return whoIs(caller.value, await this.signIn(reply, caller.value, forDemo));
  }

  @Get('login')
  @UseFilters(BackToConsole)
  @Route({ access: 'public', summary: 'Send the browser to the identity provider' })
  async login(
    @Query({ schema: loginQuery }) { next }: z.output<typeof loginQuery>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const callback = `${publicUrlOf(reply.request, this.settings.publicUrls.admin)}/auth/callback`;
    const { url, pending } = orThrow(
      await startSignIn(this.provider(), this.platform.keyring, callback, next),
    );
    // Lax, since the browser comes back from another site.
    setCookie(reply, this.settings, {
      name: pendingCookie,
      value: pending,
      expires: new Date(Date.now() + limits.signInMsMax),
      sameSite: 'lax',
    });
    void reply.redirect(url, 303);
  }

  @Get('callback')
  @UseFilters(BackToConsole)
  @Route({ access: 'public', summary: 'Where the identity provider sends the browser back' })
  async callback(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const query = request.url.replace(/^[^?]*\??/, '');
    const finished = await finishSignIn(
      this.provider(),
      this.platform.keyring,
      cookieOf(request, pendingCookie) ?? '',
      query,
    );
    setCookie(reply, this.settings, { name: pendingCookie });
    if (!finished.ok)
      this.platform.events.note('sign_in_failed', { address: request.ip, route: request.routeOptions.url });
    const { user, next } = orThrow(finished);
    const caller = this.snapshots.current.callerOf(user);
    await this.signIn(reply, orThrow(caller.ok ? caller : err(credentialFaults[caller.error])));
    void reply.redirect(next, 303);
  }

  @Post('logout')
  @Route({ access: 'public', summary: "For the identity provider's back-channel logout" })
  async logout(@Req() { body }: FastifyRequest): Promise<object> {
    const token = new URLSearchParams((body as Buffer | undefined)?.toString()).get('logout_token') ?? '';
    await endSessions(this.platform.prisma, orThrow(await readLogoutToken(this.provider(), token)));
    return {};
  }

  private async signIn(reply: FastifyReply, caller: Caller, forDemo = false): Promise<Session> {
    const session = await openSession(this.platform, caller, { forDemo });
    setSessionCookie(reply, this.settings, session);
    return session;
  }

  private provider(): Provider {
    const provider = this.identityProvider;
    return provider?.settings.clientId ? provider : orThrow(fail('not_found', say('no_company_sign_in')));
  }
}
