import { hideEchoes } from '#arguments';
import {
  err,
  formatBytes,
  isNumber,
  isObject,
  jsonBytes,
  limits,
  objectIn,
  ok,
  textIn,
  writeJson,
  type Json,
  type Result,
} from '#kernel';
import { say } from '../sentences.js';
import type { Link } from './link.js';
import { causeOfRefusal, quote, wordsOfError } from './server-words.js';

const [methodNotFound, invalidParams] = [-32601, -32602];

/** The tools of every page of `tools/list`. The failure is why there is no list. */
export async function listPages(link: Link, signal: AbortSignal): Promise<Result<Json[], string>> {
  const listed: Json[] = [];
  const seen = new Set<string>();
  let bytes = 0;
  let cursor: Json | undefined;
  while (seen.size < limits.mcpListPagesMax) {
    const answered = await link.request('tools/list', cursor === undefined ? {} : { cursor }, { signal });
    // An empty string is a cursor like any other. But some servers mean the end by it, and refuse it.
    if (!answered.ok) {
      const { error: failure } = answered;
      if (failure.kind === 'broken') return err(failure.cause);
      return cursor === '' && failure.status === 400
        ? ok(listed)
        : err(causeOfRefusal(failure, 'upstream_answered'));
    }
    const { answer, secrets, offersTools } = answered.value;
    const { result, error } = objectIn(hideEchoes(answer, secrets));
    const { code } = objectIn(error);
    if (cursor === '' ? code === invalidParams : code === methodNotFound && !offersTools) return ok(listed);
    // Go writes an empty list as null.
    const tools = objectIn(result).tools === null ? [] : objectIn(result).tools;
    if (!isObject(result) || !Array.isArray(tools))
      return err(quote(wordsOfError(error)) || say('not_a_tool_list').message);

    // As the server wrote it, since it goes nowhere but back.
    cursor = objectIn(answer.result).nextCursor;
    // Some servers ignore the cursor, or start again after the last page. Then the list is whole, if there is one.
    const page = writeJson([cursor ?? null, tools.map((tool) => textIn(objectIn(tool).name)).sort()]);
    if (seen.has(page) && listed.length > 0) return ok(listed);
    if (seen.has(page)) break;
    seen.add(page);
    if (
      (bytes += jsonBytes(result)) > limits.importBytesMax ||
      listed.length + tools.length > limits.importedToolsMax
    )
      return err(
        say('tool_list_too_long', { size: formatBytes(limits.importBytesMax), max: limits.importedToolsMax })
          .message,
      );
    listed.push(...tools);
    if (typeof cursor !== 'string' && !isNumber(cursor)) return ok(listed);
  }
  return err(say('tool_list_endless').message);
}
