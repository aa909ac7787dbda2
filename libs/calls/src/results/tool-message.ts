import { bytesOf, type ContentBlock, type Invocation, type Status } from '#contracts';
import { errorCodes, writeJson } from '#kernel';
import type { Log } from '#platform';
import { unsaidText, withStructured } from './structured-content.js';

const stillRunning =
  'The call is still running, and has no result yet. Do not call the tool again: its id fetches the result later.';

export const pendingNotices: Partial<Record<Status, string>> = {
  queued: stillRunning,
  running: stillRunning,
  awaiting_approval:
    'The call has not run: it waits for a person to approve it. Tell the user so, and do not call the tool again.',
};

/**
 * What a model must learn beside a result, if anything. A member that is added here reaches the text of a tool message,
 * and both the text and the `structuredContent` of an MCP result.
 */
export function remarksOn({
  degraded,
  notice,
  headers,
  truncated,
}: Invocation): { notice?: string } | undefined {
  const remarks = { degraded, notice, headers, truncated };
  return Object.values(remarks).some(Boolean) ? remarks : undefined;
}

/** An invocation as the text that a model reads. */
export function textForModel(invocation: Invocation, describe = describeBlock): string {
  const { id, status, result, content, headers, truncated, notice, error, steps } = invocation;
  const pending = pendingNotices[status];
  if (pending) return writeJson({ status, id, notice: notice ?? pending });
  if (status !== 'succeeded') {
    // The list of problems only repeats the message.
    const details = error?.code === 'invalid_arguments' ? undefined : error?.details;
    const said = unsaidText(content, details);
    return writeJson({ status, error: error && { ...error, details }, said, headers, notice, steps, id });
  }
  const blocks = content && withStructured(content, result, truncated);
  // Where being cut is all there is to say, text says so itself.
  if (remarksOn(truncated ? { ...invocation, truncated: undefined } : invocation))
    return writeJson({ ...remarksOn(invocation), result: blocks?.map(describe) ?? result });
  // Providers refuse a request with half an emoji in it. JSON has that as an escape.
  if (blocks?.length) return blocks.map(describe).join('\n').toWellFormed();
  // Text that was cut ends with a mark of its own.
  if (typeof result === 'string') return result.toWellFormed();
  if (truncated) return writeJson({ truncated, result });
  return writeJson(result ?? { status, result: null });
}

export function describeBlock(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return `[A link to ${block.name}: ${block.uri}]`;
  if (block.type === 'resource' && block.resource.text !== undefined)
    return `[${block.resource.uri}]\n${block.resource.text}`;
  const { mimeType = 'data' } = block.type === 'resource' ? block.resource : block;
  const data = bytesOf(block) ?? '';
  return `[The tool returned ${Buffer.byteLength(data, 'base64')} bytes of ${mimeType}, which cannot be shown as text.]`;
}

/** For a call that met a bug. Throwing would lose the other calls' results, and invite a repeat of them all. */
export function textForBug(log: Log, error: unknown): string {
  log.error({ err: error }, 'internal_error');
  return writeJson({
    status: 'unknown',
    error: { code: 'internal_error', message: errorCodes.internal_error.meaning },
  });
}
