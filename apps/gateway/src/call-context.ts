import { isUtf8 } from 'node:buffer';
import type { FastifyRequest } from 'fastify';
import { newTraceId, waitMsOf, type CallContext } from '#calls';
import { callerOf } from '#edge';
import { fail, limits, ok, type Result } from '#kernel';

const traceHeader = /^(?!ff)[\da-f]{2}-((?!0{32})([\da-f]{32})-(?!0{16})[\da-f]{16}-[\da-f]{2})/;

export function contextOf(request: FastifyRequest, protocol: CallContext['protocol']): Result<CallContext> {
  const caller = callerOf(request);
  const endUser = caller.sso?.subject ?? (headerText(request, 'x-end-user') || undefined);
  if (endUser && endUser.length > limits.endUserCharsMax) {
    return fail('invalid_request', `X-End-User is longer than ${limits.endUserCharsMax} characters.`);
  }
  const [, place, traceId = newTraceId()] = traceHeader.exec(headerText(request, 'traceparent')) ?? [];
  const asked = /(?:^|,)\s*wait\s*=\s*"?(\d+)/i.exec(headerText(request, 'prefer'))?.[1];
  const preferred = asked === undefined ? undefined : waitMsOf(Number(asked));
  // A model can use a result that takes seconds. A person takes longer than any request should.
  const waitMs = {
    queued: preferred ?? (protocol === 'rest' ? 0 : limits.toolCallsWaitMs),
    approval: preferred ?? (protocol === 'mcp' ? limits.mcpApprovalWaitMs : 0),
  };
  return ok({ caller, protocol, endUser, traceId, traceparent: place && `00-${place}`, waitMs });
}

export function idempotencyKeyOf(request: FastifyRequest): Result<string | undefined> {
  if (request.headers['idempotency-key'] === undefined) return ok(undefined);
  const key = headerText(request, 'idempotency-key');
  // Ignoring an empty one would let a caller believe that its repeats are safe.
  if (key.length > 0 && key.length <= limits.idempotencyKeyCharsMax) return ok(key);
  return fail(
    'invalid_request',
    `Idempotency-Key must have 1 to ${limits.idempotencyKeyCharsMax} characters.`,
  );
}

/** curl sends 张三 as UTF-8, where Node reads every header as Latin-1. */
function headerText(request: FastifyRequest, name: string): string {
  const header = request.headers[name];
  if (!header) return '';
  const bytes = Buffer.from(String(header), 'latin1');
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}
