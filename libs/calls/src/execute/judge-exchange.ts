import { complaintIn, type Body, type Exchange } from '#connectors';
import type { Definition, Outcome } from '#contracts';
import { limits, shorten, type ErrorCode, type Json } from '#kernel';
import type { Stopped } from '../execution.js';
import { cutToFit } from '../results/cut-to-fit.js';
import { trimResult } from '../results/trim-result.js';

const failed = (code: ErrorCode, message: string, details?: Json): Outcome => ({
  status: 'failed',
  error: { code, message, details },
});

/** What the last exchange shows. Whether the call may have taken effect all the same is for final-outcome.ts to say. */
export function judgeExchange(
  invocationId: string,
  exchange: Exchange,
  stopped: Stopped | undefined,
  definition: Definition,
  /** The gateway had paused reading the reply. */
  starved = false,
): Outcome {
  if (exchange.kind === 'broken') {
    if (stopped === 'cancelled') return { status: 'cancelled' };
    const late = starved
      ? 'The tool began to answer, but the gateway had no memory free to read all of it'
      : 'The tool did not answer';
    return stopped === 'timeout'
      ? failed('timeout', `${late} within ${definition.timeoutMs} ms.`)
      : failed('upstream_unreachable', `No usable answer came from the tool's upstream: ${exchange.cause}.`);
  }

  const { status = 200, body, retryAfterMs } = exchange;
  if (body.kind === 'blocks' && body.failed) {
    const { result = null, content } = trimResult(invocationId, body, { maxBytes: limits.errorBodyBytesMax });
    const message = `The tool reported an error${quote({ kind: 'value', value: result })}`;
    return { ...failed('upstream_error', message, { body: result }), content };
  }
  if (status >= 200 && status < 300)
    return { status: 'succeeded', ...trimResult(invocationId, body, definition.result) };
  const details = {
    status,
    body: body.kind === 'value' ? cutToFit(body.value, limits.errorBodyBytesMax) : null,
    ...(retryAfterMs && { retryAfterSeconds: Math.ceil(retryAfterMs / 1000) }),
  };
  const message = `The tool's upstream answered ${status}${status < 400 ? ', a redirect, which is never followed' : ''}${quote(body)}`;
  return failed('upstream_error', message, details);
}

function quote(body: Body): string {
  const said = body.kind === 'value' ? complaintIn(body.value) : undefined;
  return said ? `: ${shorten(said, 300)}`.replace(/(?<![.。!！?？…])$/, '.') : '.';
}
