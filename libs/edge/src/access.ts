import { applyDecorators, createParamDecorator, HttpCode, type ExecutionContext } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import { ApiBearerAuth, ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { FastifyInstance, FastifyRequest, onRequestHookHandler } from 'fastify';
import { z } from 'zod';
import { adminAbility, needsRole, rolesWith, type AdminPermission, type Session } from '#access';
import { failureSchema } from '#contracts';
import { fail, limits, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { authenticate } from './authenticate.js';
import { publicUrlOf } from './public-url.js';
import { databaseAway, noRoute, sendFailure } from './failures.js';
import type { Runtime } from './runtime/runtime.js';
import { say } from './sentences.js';
import type { Strangers } from './strangers.js';

/**
 * `caller`: any valid key, token or session. `pipeline`: the same, but the pipeline makes every further decision, so that it is recorded.
 * A permission: a built-in role that has it.
 */
export type Access = 'public' | 'caller' | 'pipeline' | AdminPermission;

interface RouteOptions {
  readonly access: Access;
  readonly summary: string;
  readonly returns?: z.ZodType;
  readonly bodyBytesMax?: number;
  /** Its errors also have the fields that OpenAI's have. */
  readonly errors?: 'openai';
  /** A balancer or an orchestrator asks it, and must not wait behind other public routes. */
  readonly isProbe?: boolean;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    access?: Access;
    bodyBytesMax?: number;
    errors?: 'openai';
    isProbe?: boolean;
  }
  interface FastifyRequest {
    caller?: Caller;
    session?: Session;
  }
}

/** Every route says who may use it. A server with one that does not will not start. */
export function Route({ access, summary, returns, ...config }: RouteOptions): MethodDecorator {
  const description = typeof access === 'string' ? undefined : `Roles: ${rolesWith(access).join(', ')}.`;
  return applyDecorators(
    RouteConfig({ access, ...config }),
    HttpCode(200),
    ApiOperation({ summary, description }),
    ApiResponse({ status: 200, description: 'Success', standardSchema: returns }),
    ApiResponse({
      status: 'default',
      description: 'Failure',
      standardSchema: z.object({ error: failureSchema }),
    }),
    ...(access === 'public' ? [] : [ApiBearerAuth()]),
  );
}

export function callerOf({ caller }: FastifyRequest): Caller {
  if (!caller) throw new Error('A public route has no caller.');
  return caller;
}

export const Authenticated = createParamDecorator((_: unknown, context: ExecutionContext) =>
  callerOf(context.switchToHttp().getRequest<FastifyRequest>()),
);

/** These come from plugins, which cannot say so themselves. */
const isPublicFile = (url: string): boolean => /^\/(openapi\.json$|(docs|assets)($|\/))/.test(url);

const keyEnded = fail('unauthenticated', say('key_ended'));

/** A hook rather than a Nest guard, since it runs before the body is read. */
export function guardRoutes(
  fastify: FastifyInstance,
  runtime: Runtime,
  strangers: Strangers,
  takesSessions: boolean,
): void {
  fastify.decorateRequest('caller');
  fastify.decorateRequest('session');
  fastify.addHook('onRoute', (route) => {
    if (isPublicFile(route.url)) route.config = { ...route.config, access: 'public' };
    if (!route.config?.access) throw new Error(`${route.url} does not say who may use it.`);
    route.bodyLimit = route.config.bodyBytesMax ?? limits.adminBodyBytesMax;
  });
  const check =
    (find: (request: FastifyRequest) => Result<Caller> | Promise<Result<Caller>>): onRequestHookHandler =>
    (request, reply, done) => {
      const { access = 'public' } = request.routeOptions.config;
      if (access === 'public') return done();
      const admit = (found: Result<Caller>): void => {
        const caller = found.ok ? authorize(runtime, found.value, access) : found;
        if (!caller.ok)
          return strangers.refuse(request, () =>
            sendFailure(reply, caller.error, challengeOf(runtime, request)),
          );
        request.caller = caller.value;
        return done();
      };
      // A key is checked at once, and a token or a session may take a request.
      const found = find(request);
      return found instanceof Promise ? void found.then(admit, done) : admit(found);
    };
  const signIn = check((request) => authenticate(runtime, strangers, request, takesSessions));
  fastify.addHook('onRequest', (request, reply, done) => {
    if (request.is404) strangers.refuse(request, () => sendFailure(reply, noRoute(request)));
    else if (request.routeOptions.config.access === 'public') strangers.admitToPublic(request, reply, done);
    else signIn.call(fastify, request, reply, done);
  });
  // Minutes can pass before a body has arrived, and the key or its roles may be gone by then.
  fastify.addHook(
    'preValidation',
    check((request) => {
      const found = runtime.snapshots.current.reauthenticate(callerOf(request));
      return found.ok ? found : keyEnded;
    }),
  );
}

function authorize(
  { snapshots }: Runtime,
  caller: Caller,
  access: Exclude<Access, 'public'>,
): Result<Caller> {
  if (access !== 'pipeline' && !snapshots.fresh) return databaseAway;
  if (typeof access === 'string' || adminAbility(caller.roles)(access)) return ok(caller);
  return fail('forbidden', needsRole(access));
}

/** RFC 9728: tells an MCP client where to learn how to get a token. */
function challengeOf({ settings }: Runtime, request: FastifyRequest): string | undefined {
  if (!settings.oidc?.audiences.length || request.routeOptions.url !== '/mcp') return undefined;
  return `Bearer resource_metadata="${publicUrlOf(request, settings.publicUrls.gateway)}/.well-known/oauth-protected-resource/mcp"`;
}
