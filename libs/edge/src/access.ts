import { applyDecorators, createParamDecorator, HttpCode, type ExecutionContext } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import { ApiBearerAuth, ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { adminAbility, rolesWith, type AdminPermission } from '#access';
import { failureSchema } from '#contracts';
import { fail, limits, ok, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { databaseAway, sendFailure } from './failures.js';
import type { Runtime } from './runtime.js';

/**
 * `caller`: any valid key. `pipeline`: the same, but the pipeline makes every further decision, so that it is recorded.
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
}

declare module 'fastify' {
  interface FastifyContextConfig {
    access?: Access;
    bodyBytesMax?: number;
    errors?: 'openai';
  }
  interface FastifyRequest {
    caller?: Caller;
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

const isDocumentation = (url: string): boolean => /^\/(openapi\.json$|docs($|\/))/.test(url);

/** A hook rather than a Nest guard, since it runs before the body is read. */
export function guardRoutes(fastify: FastifyInstance, runtime: Runtime): void {
  fastify.decorateRequest('caller');
  fastify.addHook('onRoute', (route) => {
    if (isDocumentation(route.url)) route.config = { ...route.config, access: 'public' };
    if (!route.config?.access) throw new Error(`${route.url} does not say who may use it.`);
    route.bodyLimit = route.config.bodyBytesMax ?? limits.adminBodyBytesMax;
  });
  fastify.addHook('onRequest', (request, reply, done) => {
    const { access = 'public' } = request.routeOptions.config;
    const caller = access === 'public' ? ok(undefined) : authorize(runtime, request, access);
    if (!caller.ok) return sendFailure(reply, caller.error);
    request.caller = caller.value;
    return done();
  });
}

function authorize(
  { follower, platform }: Runtime,
  request: FastifyRequest,
  access: Exclude<Access, 'public'>,
): Result<Caller> {
  const key = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  // Node reads header bytes as Latin-1, so this gives back the bytes that were sent.
  const caller = key === undefined ? undefined : follower.current.authenticate(Buffer.from(key, 'latin1'));
  if (!caller?.ok) {
    platform.tally.note('sign_in_failed', {
      address: request.ip,
      route: request.routeOptions.url,
      key: caller?.error ?? 'missing',
    });
    const messages = { unknown: 'The key is not known, or was revoked.', expired: 'The key has expired.' };
    return fail(
      'unauthenticated',
      caller ? messages[caller.error] : 'Send a key, as in Authorization: Bearer KEY.',
    );
  }
  if (access !== 'pipeline' && !follower.fresh) return databaseAway;
  if (typeof access === 'string' || adminAbility(caller.value.roles)(access)) return caller;
  return fail('forbidden', `This needs one of these roles: ${rolesWith(access).join(', ')}.`);
}
