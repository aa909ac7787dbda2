import { createParser } from 'eventsource-parser';
import { isObject, readJson, type JsonObject } from '#kernel';

/** Where `arguments` is an object, as llama.cpp has it, its source is kept, and with it every digit. */
function parse(text: string): JsonObject | undefined {
  const read = readJson(text, { sourceOf: 'arguments', lastKeyWins: true });
  return read.ok && isObject(read.value) ? read.value : undefined;
}

export async function textOf(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/**
 * A stream's events, or the whole body as one. Undefined stands for one that is not JSON.
 * The SDK's own stream rounds large numbers, and ends the same way whether it was finished or cut.
 */
export async function* readEvents(
  body: AsyncIterable<Buffer>,
  streamed: boolean,
): AsyncGenerator<JsonObject | 'done' | undefined> {
  if (!streamed) {
    yield parse(await textOf(body));
    return;
  }
  const events: string[] = [];
  const [decoder, parser] = [new TextDecoder(), createParser({ onEvent: ({ data }) => events.push(data) })];
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const data of events.splice(0))
      if (data.trim() !== '') yield data.startsWith('[DONE]') ? 'done' : parse(data);
  }
}
