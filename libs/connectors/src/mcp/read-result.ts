import { hideEchoes } from '#arguments';
import { bytesOf, contentBlockSchema, type ContentBlock } from '#contracts';
import { isObject, objectIn, textIn, type Json } from '#kernel';
import type { Exchange } from '../exchange.js';
import { hideInBytes, valueOfText } from '../http/read-reply.js';
import { readInTurn } from '../large-replies.js';
import type { Answered } from './link.js';
import { wordsOfError } from './server-words.js';

/** What the SDKs answer with where a request that they passed on got no answer. */
const lostTrack = /^(MCP error -\d+: )?(Request timed out|Connection closed)/;

export async function readResult({ answer, secrets }: Answered): Promise<Exchange> {
  const { result, error } = objectIn(secrets.length > 0 ? hideEchoes(answer, secrets) : answer);
  const failed = (text: string): Promise<Exchange> => replyOf([{ type: 'text', text }], undefined, true);
  if (isObject(error) || textIn(error)) {
    const message = wordsOfError(error);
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
  return replyOf(content, result.structuredContent, result.isError === true);
}

async function replyOf(
  content: ContentBlock[],
  structured: Json | undefined,
  failed: boolean,
): Promise<Exchange> {
  const texts = content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  const text = texts.join('\n');
  const value =
    structured ?? (texts.length > 0 ? await readInTurn(text.length, () => valueOfText(text)) : null);
  return { kind: 'reply', body: { kind: 'blocks', content, value, failed } };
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
