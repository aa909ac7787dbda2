import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { callerOf } from '#edge';
import type { CallContext } from '#invocation';
import { fail, limits, ok, type Result } from '#kernel';

const traceparent = /^[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}/;

export function contextOf(request: FastifyRequest, protocol: CallContext['protocol']): Result<CallContext> {
  const endUser = headerText(request, 'x-end-user') || undefined;
  if (endUser && endUser.length > limits.endUserCharsMax) {
    return fail('invalid_request', `X-End-User is longer than ${limits.endUserCharsMax} characters.`);
  }
  const traceId =
    traceparent.exec(headerText(request, 'traceparent'))?.[1] ?? randomUUID().replaceAll('-', '');
  return ok({ caller: callerOf(request), protocol, endUser, traceId });
}

/** curl sends 张三 as UTF-8, where Node reads every header as Latin-1. */
function headerText(request: FastifyRequest, name: string): string {
  const bytes = Buffer.from(String(request.headers[name] ?? ''), 'latin1');
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}
