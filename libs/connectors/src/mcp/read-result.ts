import { z } from 'zod';
import { hideEchoes } from '#arguments';
import { bytesOf, contentBlockSchema, jsonObject, type ContentBlock } from '#contracts';
import { isObject, objectIn, textIn, type Json, type JsonObject } from '#kernel';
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
  // Hand-written servers give one block, or bare text, in place of the list. The first revision had toolResult.
  const content = [result.content ?? []].flat().map((block) => blockOf(block, secrets));
  return replyOf(content, result.structuredContent ?? result.toolResult, result.isError === true);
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

const notValid: ContentBlock = {
  type: 'text',
  text: '[The tool returned a block of content that is not valid.]',
};

/** The official clients throw over one such member that is wrong, though the call has run by then. */
const extrasSchema = z.object({
  annotations: z
    .object({
      audience: z.array(z.enum(['user', 'assistant'])).optional(),
      priority: z.number().min(0).max(1).optional(),
      lastModified: z.iso.datetime({ offset: true }).optional(),
    })
    .optional()
    .catch(undefined),
  _meta: jsonObject.optional().catch(undefined),
});

/** Java and Python write what is absent as null. */
const withoutNulls = (object: JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(object).flatMap(([name, value]) =>
      value === null ? [] : [[name, isObject(value) && name !== '_meta' ? withoutNulls(value) : value]],
    ),
  );

function blockOf(written: Json, secrets: readonly string[]): ContentBlock {
  if (typeof written === 'string') return { type: 'text', text: written };
  const given = withoutNulls(objectIn(written));
  const block = contentBlockSchema.safeParse(
    (given.annotations ?? given._meta) === undefined ? given : { ...given, ...extrasSchema.parse(given) },
  ).data;
  if (!block) return notValid;
  let data = bytesOf(block)?.replace(/^data:[^,]{0,200};base64,/, '');
  if (data === undefined) return block;
  if (secrets.length > 0) {
    const bytes = Buffer.from(data, 'base64');
    hideInBytes(bytes, secrets);
    data = bytes.toString('base64');
  }
  return block.type === 'resource'
    ? { ...block, resource: { ...block.resource, blob: data } }
    : { ...block, data };
}
