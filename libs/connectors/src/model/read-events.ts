import { EventSourceParserStream } from 'eventsource-parser/stream';
import { isObject, readJson, type JsonObject } from '#kernel';

/** Where `arguments` is an object, as llama.cpp has it, its source is kept, and with it every digit. */
function parse(text: string): JsonObject | undefined {
  const read = readJson(text, { sourceOf: 'arguments', lastKeyWins: true });
  return read.ok && isObject(read.value) ? read.value : undefined;
}

/**
 * A stream's events, or the whole body as one. Undefined stands for one that is not JSON.
 * The SDK's own stream rounds large numbers, and ends the same way whether it was finished or cut.
 */
export async function* readEvents(
  response: Response,
  streamed: boolean,
): AsyncGenerator<JsonObject | 'done' | undefined> {
  if (!streamed || !response.body) {
    yield parse(await response.text());
    return;
  }
  for await (const { data } of response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())) {
    if (data.trim() !== '') yield data.startsWith('[DONE]') ? 'done' : parse(data);
  }
}
