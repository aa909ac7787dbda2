import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { errorCodes, fail, formatBytes, shorten, type Failure, type Result } from '#kernel';
import { isDatabaseAway, type Platform } from '#platform';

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

export const databaseAway = fail('unavailable', 'Toolgate cannot reach its database. Try again shortly.');

export function sendFailure(reply: FastifyReply, error: Failure): void {
  if (error.code === 'unauthenticated') void reply.header('www-authenticate', 'Bearer');
  void reply.status(errorCodes[error.code].http).send({ error });
}

@Catch()
export class FailureFilter implements ExceptionFilter {
  constructor(private readonly platform: Platform) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    sendFailure(http.getResponse<FastifyReply>(), this.failureOf(error, http.getRequest<FastifyRequest>()));
  }

  private failureOf(error: unknown, request: FastifyRequest): Failure {
    if (error instanceof Failed) return error.failure;
    const status = error instanceof HttpException ? error.getStatus() : 500;
    if (status === 404) {
      const path = shorten(request.url.split('?')[0] ?? '', 200);
      return {
        code: 'not_found',
        message: `There is no route ${request.method} ${path} on this port. See /docs.`,
      };
    }
    if (status === 413) {
      return {
        code: 'too_large',
        message: `The body is larger than ${formatBytes(request.routeOptions.bodyLimit)}.`,
      };
    }
    if (error instanceof HttpException && status < 500)
      return { code: 'invalid_request', message: error.message };
    if (isDatabaseAway(error)) {
      this.platform.tally.note('database_unavailable', { err: error });
      return databaseAway.error;
    }
    this.platform.log.error({ err: error, route: request.routeOptions.url }, 'internal_error');
    return { code: 'internal_error', message: errorCodes.internal_error.meaning };
  }
}
