import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { WriteFault } from '#contracts';
import {
  errorCodes,
  fail,
  formatBytes,
  isObject,
  overloaded,
  problemsOf,
  shorten,
  withoutWording,
  type Failure,
  type Result,
} from '#kernel';
import { isDatabaseAway, sayWriteFault, writeFaultOf, type Platform, type EventCounter } from '#platform';
import { say } from './sentences.js';

declare module 'fastify' {
  interface FastifyInstance {
    /** Only the console's server does. */
    sendsWording: boolean;
  }
}

class Failed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

/** Where a failure stops being a value: the request ends with it. */
export function orThrow<T>(result: Result<T>): T {
  if (result.ok) return result.value;
  throw new Failed(result.error);
}

export const databaseAway = fail('unavailable', say('database_away'));

export const cannotWrite = (cause: WriteFault): Failure =>
  fail('unavailable', sayWriteFault(cause), { cause }).error;

export function noRoute({ method, url }: FastifyRequest): Failure {
  const path = shorten(url.split('?')[0] ?? '', 200);
  return fail('not_found', say('no_route', { method, path })).error;
}

export function sendFailure(reply: FastifyReply, error: Failure, challenge = 'Bearer'): void {
  if (error.code === 'unauthenticated') void reply.header('www-authenticate', challenge);
  // Closing on a client that is still sending would give it a broken pipe in place of this answer.
  if (error.code === 'too_large') void reply.removeHeader('connection');
  sayWhenToRetry(reply, error);
  const forOpenAi = reply.request.routeOptions.config?.errors === 'openai';
  const told = reply.server.sendsWording ? error : withoutWording(error);
  void reply.status(errorCodes[error.code].http).send({ error: forOpenAi ? asOpenAiError(error) : told });
}

const tooMany = overloaded(
  'The gateway has more requests than it can serve, and this one ran nothing. Try again shortly.',
);

/** Before the body is read, so there is no call to give an id or a record. */
export function shed(reply: FastifyReply, events: EventCounter): void {
  events.note('overloaded');
  if (reply.request.routeOptions.config.access !== 'pipeline') return sendFailure(reply, tooMany);
  sayWhenToRetry(reply, tooMany);
  return void reply.status(503).send({ status: 'refused', error: tooMany });
}

export function sayWhenToRetry(reply: FastifyReply, error: Failure | undefined): void {
  const seconds = isObject(error?.details) ? error.details.retryAfterSeconds : undefined;
  if (typeof seconds === 'number') void reply.header('retry-after', seconds);
}

const openAiTypes: Readonly<Record<number, string>> = {
  401: 'authentication_error',
  403: 'permission_error',
  429: 'rate_limit_error',
};

export function asOpenAiError(error: Failure): object {
  const { http } = errorCodes[error.code];
  const type = openAiTypes[http] ?? (http < 500 ? 'invalid_request_error' : 'server_error');
  return { ...withoutWording(error), type, param: problemsOf(error)[0]?.path || null };
}

@Catch()
export class FailureFilter implements ExceptionFilter {
  constructor(protected readonly platform: Platform) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    sendFailure(http.getResponse<FastifyReply>(), this.failureOf(error, http.getRequest<FastifyRequest>()));
  }

  protected failureOf(error: unknown, request: FastifyRequest): Failure {
    if (error instanceof Failed) return error.failure;
    const status = error instanceof HttpException ? error.getStatus() : 500;
    if (status === 404) return noRoute(request);
    if (status === 413)
      return fail('too_large', say('body_too_large', { size: formatBytes(request.routeOptions.bodyLimit) }))
        .error;
    if (error instanceof HttpException && status < 500)
      return { code: 'invalid_request', message: error.message };
    const writeFault = writeFaultOf(error);
    if (writeFault ?? isDatabaseAway(error)) {
      this.platform.events.note('database_unavailable', { err: error });
      return writeFault ? cannotWrite(writeFault) : databaseAway.error;
    }
    this.platform.log.error({ err: error, route: request.routeOptions.url }, 'internal_error');
    return fail('internal_error', say('internal_error')).error;
  }
}
