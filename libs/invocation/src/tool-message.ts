import type { ContentBlock, Invocation } from '#contracts';
import { writeJson } from '#kernel';

/** An invocation as the text that a model reads. */
export function textForModel({ id, status, result, content, truncated, error }: Invocation): string {
  if (status !== 'succeeded') {
    // The list of problems only repeats the message.
    const details = error?.code === 'invalid_arguments' ? undefined : error?.details;
    return writeJson({ status, error: error && { ...error, details }, id });
  }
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
