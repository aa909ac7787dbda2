import { hideEchoes } from '#arguments';
import { bytesOf, contentBlockSchema, type ContentBlock } from '#contracts';
import { isObject, objectIn, textIn, type Json } from '#kernel';
import type { Exchange } from '../exchange.js';
import { hideInBytes } from '../http/read-reply.js';
import type { Answered } from './link.js';

/** What the SDKs answer with where a request that they passed on got no answer. */
const lostTrack = /^(MCP error -\d+: )?(Request timed out|Connection closed)/;

export function readResult({ answer, secrets }: Answered): Exchange {
  const { result, error } = objectIn(secrets.length > 0 ? hideEchoes(answer, secrets) : answer);
  const failed = (text: string): Exchange => ({
    kind: 'reply',
    body: { kind: 'blocks', content: [{ type: 'text', text }], failed: true },
  });
  if (isObject(error)) {
    const message = textIn(error.message);
    return lostTrack.test(message)
      ? { kind: 'broken', sent: true, cause: 'it lost track of the call' }
      : failed(message);
  }
  if (!isObject(result))
    return { kind: 'broken', sent: true, lasting: true, cause: 'its answer is not a result' };
  if ((result.resultType ?? 'complete') !== 'complete')
    return failed('The tool wants more input, or a task, and the gateway offers neither.');
  const content = (Array.isArray(result.content) ? result.content : []).map((block) =>
    blockOf(block, secrets),
  );
  return {
    kind: 'reply',
    body: {
      kind: 'blocks',
      content,
      structured: result.structuredContent ?? undefined,
      failed: result.isError === true,
    },
  };
}

function blockOf(written: Json, secrets: readonly string[]): ContentBlock {
  const block = contentBlockSchema.safeParse(written).data;
  if (!block) return { type: 'text', text: '[The tool returned a block of content that is not valid.]' };
  const encoded = bytesOf(block);
  if (encoded === undefined || secrets.length === 0) return block;
  const bytes = Buffer.from(encoded, 'base64');
  hideInBytes(bytes, secrets);
  const data = bytes.toString('base64');
  return block.type === 'resource'
    ? { ...block, resource: { ...block.resource, blob: data } }
    : { ...block, data };
}
