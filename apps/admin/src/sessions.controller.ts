import { Controller, Delete, Get, Inject, Param, Post, Query, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import {
  endSessions,
  listSessions,
  openSession,
  permissionsLacked,
  revokeSession,
  keyMissing,
  type Session,
} from '#access';
import {
  pageSchema,
  sessionSchema,
  sessionsQuery,
  whoAmISchema,
  type Page,
  type SessionsQuery,
  type SessionView,
  type WhoAmI,
} from '#contracts';
import { Authenticated, callerOf, orThrow, Route, sessionCookie, settingsToken } from '#edge';
import { fail } from '#kernel';
import { Platform, type Settings } from '#platform';
import type { Caller } from '#snapshot';
import { setCookie, setSessionCookie } from './cookies.js';
import { Editor, reads } from './editor.js';

export const whoIs = ({ name, roles }: Caller, session?: Session): WhoAmI => ({
  principal: name,
  roles,
  lacks: permissionsLacked(roles),
  csrfToken: session?.csrfToken,
  expiresAt: session?.expiresAt.toISOString(),
});

@ApiTags('Sign-in')
@Controller('api')
export class SessionsController {
  constructor(
    @Inject(settingsToken) private readonly settings: Settings,
    private readonly platform: Platform,
    private readonly editor: Editor,
  ) {}

  @Get('session')
  @Route({ access: 'caller', summary: 'Who you are, and your roles', returns: whoAmISchema })
  read(@Req() request: FastifyRequest): WhoAmI {
    return whoIs(callerOf(request), request.session);
  }

  @Post('session')
  @Route({
    access: 'caller',
    summary: 'Exchange the key or token of this request for a session cookie',
    returns: whoAmISchema,
  })
  async open(
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<WhoAmI> {
    // Or a session could be renewed for ever.
    if (request.session) orThrow(fail('invalid_request', keyMissing));
    const caller = callerOf(request);
    const session = await openSession(this.platform, caller, {
      notAfter: caller.sso && Number(caller.sso.claims.exp) * 1000,
    });
    setSessionCookie(reply, this.settings, session);
    return whoIs(caller, session);
  }

  @Delete('session')
  @Route({ access: 'caller', summary: 'Sign out' })
  async close(
    @Req() { session }: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<object> {
    if (session) await endSessions(this.platform.prisma, { id: session.id });
    setCookie(reply, this.settings, { name: sessionCookie });
    return {};
  }

  @Get('sessions')
  @Route({
    access: reads,
    summary: 'Who has signed in to the console, newest first',
    returns: pageSchema(sessionSchema),
  })
  list(@Query({ schema: sessionsQuery }) query: SessionsQuery): Promise<Page<SessionView>> {
    return listSessions(this.platform.prisma, query);
  }

  @Delete('sessions/:id')
  @Route({ access: ['grant', 'BuiltInRole'], summary: "End someone's session", returns: sessionSchema })
  async revoke(@Authenticated() caller: Caller, @Param('id') id: string): Promise<SessionView> {
    return (await this.editor.commit(caller, (edit) => revokeSession(edit, id))).value;
  }
}
