import { complaintIn, type Body, type Exchange } from '#connectors';
import type { Definition, Outcome } from '#contracts';
import { limits, shorten, type ErrorCode, type Json } from '#kernel';
import { cutToFit } from './cut-to-fit.js';
import { trimResult } from './trim-result.js';

export const doNotRepeat =
  'It may have taken effect. Do not repeat it: check with a tool that reads, or tell the user.';

/** Why an execution was stopped from our side. `dropped`: this process is stopping, or has lost the call. */
export type Stopped = 'timeout' | 'cancelled' | 'dropped';

/** What an exchange means for the call. Where a write may have happened, it says `unknown`. */
export function judgeExchange(
  invocationId: string,
  exchange: Exchange,
  stopped: Stopped | undefined,
  definition: Definition,
  /** The gateway had paused reading the reply. */
  starved = false,
): Outcome {
  const isWrite = definition.effect === 'write';
  const ended = (
    status: 'failed' | 'unknown',
    code: ErrorCode,
    message: string,
    details?: Json,
  ): Outcome => ({
    status,
    error: { code, message: status === 'unknown' ? `${message} ${doNotRepeat}` : message, details },
  });

  if (exchange.kind === 'broken') {
    const { sent, cause } = exchange;
    const status = sent && isWrite ? 'unknown' : 'failed';
    const advice =
      status === 'unknown' ? '' : `${sent ? '' : ' Nothing was sent.'} It is safe to try again later.`;
    if (stopped === 'cancelled') {
      return status === 'unknown'
        ? ended(status, 'interrupted', 'The call was cancelled after it was sent.')
        : { status: 'cancelled' };
    }
    const late = starved
      ? 'The tool began to answer, but the gateway had no memory free to read all of it'
      : 'The tool did not answer';
    if (stopped === 'timeout')
      return ended(status, 'timeout', `${late} within ${definition.timeoutMs} ms.${advice}`);
    if (status === 'unknown')
      return ended(status, 'interrupted', `The call was sent, but no usable answer came: ${cause}.`);
    return ended(
      status,
      'upstream_unreachable',
      `No usable answer came from the tool's upstream: ${cause}.${advice}`,
    );
  }

  const { status = 200, body, retryAfterMs } = exchange;
  if (body.kind === 'blocks' && body.failed) {
    const { result = null, content } = trimResult(invocationId, body, { maxBytes: limits.errorBodyBytesMax });
    const message = `The tool reported an error${quote({ kind: 'value', value: result })}`;
    return { ...ended('failed', 'upstream_error', message, { body: result }), content };
  }
  if (status >= 200 && status < 300)
    return { status: 'succeeded', ...trimResult(invocationId, body, definition.result) };
  const details = {
    status,
    body: body.kind === 'value' ? cutToFit(body.value, limits.errorBodyBytesMax) : null,
    ...(retryAfterMs && { retryAfterSeconds: Math.ceil(retryAfterMs / 1000) }),
  };
  const message = `The tool's upstream answered ${status}${status < 400 ? ', a redirect, which is never followed' : ''}${quote(body)}`;
  // A proxy sends these two when it has lost track of a request that it passed on. A 303 often follows a finished POST.
  if (isWrite && [303, 502, 504].includes(status)) return ended('unknown', 'interrupted', message, details);
  return ended('failed', 'upstream_error', message, details);
}

function quote(body: Body): string {
  const said = body.kind === 'value' ? complaintIn(body.value) : undefined;
  return said ? `: ${shorten(said, 300)}`.replace(/(?<![.。!！?？…])$/, '.') : '.';
}
