import { limits } from '../limits.js';
import { err, ok, type Result } from '../result.js';
import { say } from '../sentences.js';
import { JsonFault, JsonReader, type ReadOptions } from './json-reader.js';
import type { Json } from './value.js';

const withoutRest = (read: ReturnType<JsonReader['read']>): Result<Json, JsonFault> =>
  !read.ok
    ? read
    : read.value.rest === ''
      ? ok(read.value.value)
      : err(new JsonFault('syntax', say('json_trailing_text')));

export const readJson = (text: string, options?: ReadOptions): Result<Json, JsonFault> =>
  withoutRest(new JsonReader(text, options).read());

/** The same, without holding the event loop. */
export async function readJsonPaced(text: string, options?: ReadOptions): Promise<Result<Json, JsonFault>> {
  const reader = new JsonReader(text, options);
  for (;;) {
    const read = reader.readSlice(limits.jsonSliceChars);
    if (read) return withoutRest(read);
    await new Promise((resolve) => setImmediate(resolve));
  }
}

/** Reads JSON that Toolgate wrote itself, and so knows the type of. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters
export function readStored<T = Json>(text: string): T {
  // Stored documents wrap input that may itself be at the limit.
  const read = readJson(text, { depthMax: 2 * limits.documentDepthMax });
  if (!read.ok) throw new Error(`Stored JSON is damaged: ${read.error.message}.`);
  return read.value as T;
}
