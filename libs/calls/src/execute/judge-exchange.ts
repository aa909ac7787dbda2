import { complaintIn, type Body, type Exchange, type Reply } from '#connectors';
import type { Definition, Outcome } from '#contracts';
import { limits, shorten, type ErrorCode, type Json } from '#kernel';
import type { Stopped } from '../execution.js';
import { cutToFit } from '../results/cut-to-fit.js';
import { trimResult } from '../results/trim-result.js';

const failed = (code: ErrorCode, message: string, details?: Json): Outcome => ({
  status: 'failed',
  error: { code, message, details },
});

export const onlyAccepted =
  'The upstream only accepted the work (202), and may not have done it yet. Do not say that it is done, and do not send it again.';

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
      : failed(
          'upstream_unreachable',
          `No usable answer came from the tool's upstream: ${exchange.cause}.`,
          exchange.lasting ? { permanent: true } : undefined,
        );
  }
  const outcome = judgeReply(invocationId, exchange, definition);
  if (exchange.headers) outcome.headers = exchange.headers;
  return outcome;
}

function judgeReply(invocationId: string, reply: Reply, definition: Definition): Outcome {
  const { status = 200, body, retryAfterMs, jobEnd } = reply;
  if (body.kind === 'blocks' && body.failed) {
    const { result = null, content } = trimResult(invocationId, body, { maxBytes: limits.errorBodyBytesMax });
    const message = `The tool reported an error${quote({ kind: 'value', value: result })}`;
    return { ...failed('upstream_error', message, { body: result }), content };
  }
  if (status >= 200 && status < 300 && !reply.failed && jobEnd !== 'failed') {
    const outcome: Outcome = { status: 'succeeded', ...trimResult(invocationId, body, definition.result) };
    return status === 202 && !jobEnd ? { ...outcome, notice: onlyAccepted } : outcome;
  }
  const details = {
    status,
    body: body.kind === 'value' ? cutToFit(body.value, limits.errorBodyBytesMax) : null,
    ...(retryAfterMs && { retryAfterSeconds: Math.ceil(retryAfterMs / 1000) }),
  };
  return failed('upstream_error', `The tool's upstream ${whatItSaid(reply)}`, details);
}

function whatItSaid({ status = 200, body, headers, jobEnd }: Reply): string {
  if (status < 300) return `${jobEnd ? 'reported that the job failed' : 'reported an error'}${quote(body)}`;
  if (status >= 400) return `answered ${status}${quote(body)}`;
  const target = headers?.location ? ` to ${shorten(headers.location, 300)}` : '';
  return `answered ${status}, a redirect${target}, which is not followed.`;
}

function quote(body: Body): string {
  const said = body.kind === 'value' ? complaintIn(body.value) : undefined;
  return said ? `: ${shorten(said, 300)}`.replace(/(?<![.。!！?？…])$/, '.') : '.';
}
