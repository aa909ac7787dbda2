import type { ContentBlock, Invocation, Status } from '#contracts';
import { writeJson } from '#kernel';

const stillRunning =
  'The call is still running, and has no result yet. Do not call the tool again: its id fetches the result later.';

const pendingNotices: Partial<Record<Status, string>> = {
  queued: stillRunning,
  running: stillRunning,
  awaiting_approval:
    'The call has not run: it waits for a person to approve it. Tell the user so, and do not call the tool again.',
};

/** An invocation as the text that a model reads. */
export function textForModel({
  id,
  status,
  result,
  content,
  truncated,
  degraded,
  notice,
  error,
}: Invocation): string {
  const pending = pendingNotices[status];
  if (pending) return writeJson({ status, id, notice: pending });
  if (status !== 'succeeded') {
    // The list of problems only repeats the message.
    const details = error?.code === 'invalid_arguments' ? undefined : error?.details;
    return writeJson({ status, error: error && { ...error, details }, id });
  }
  if (degraded)
    return writeJson({ degraded, notice, truncated, result: content?.map(describeBlock) ?? result });
  if (content) return content.map(describeBlock).join('\n');
  // Text that was cut ends with a mark of its own.
  if (typeof result === 'string') return result;
  if (truncated) return writeJson({ truncated, result });
  return writeJson(result ?? { status, result: null });
}

function describeBlock(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  const { mimeType, data } =
    block.type === 'resource' ? { ...block.resource, data: block.resource.blob } : block;
  return `[The tool returned ${Buffer.byteLength(data, 'base64')} bytes of ${mimeType}, which cannot be shown as text.]`;
}
