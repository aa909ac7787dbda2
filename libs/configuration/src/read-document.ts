import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { err, fail, limits, ok, readJson, readStored, type Json, type Result } from '#kernel';

export interface DocumentKind {
  readonly name: string;
  /** Someone else wrote it, so its slips are read as most tools read them, rather than refused. */
  readonly lenient?: boolean;
}

/** `format` is what its name or content type says, if either does. */
export const readManifest = (text: string, format: 'json' | 'yaml' | undefined): Promise<Result<Json>> =>
  readDocument(text, format, { name: 'manifest' });

export async function readDocument(
  text: string,
  format: 'json' | 'yaml' | undefined,
  { name, lenient = false }: DocumentKind,
): Promise<Result<Json>> {
  if (text.trim() === '') return fail('invalid_request', `The ${name} is empty.`);
  // JSON is also YAML, and reads far faster as JSON.
  const json = readJson(text, { lastKeyWins: lenient });
  if (json.ok) return json;
  if (format === 'json' || (format === undefined && /^\s*\{\s*"/.test(text))) {
    return fail('invalid_request', `The ${name} is not valid JSON: ${json.error.message}.`);
  }
  const yaml = await readYamlApart(text, lenient);
  return yaml.ok
    ? ok(readStored(yaml.value))
    : fail('invalid_request', `The ${name} is not valid YAML: ${yaml.error}.`);
}

/** On a thread of its own, since a large document takes seconds, during which calls must go on. */
async function readYamlApart(text: string, lenient: boolean): Promise<Result<string, string>> {
  const thread = new Worker(new URL('yaml-thread.js', import.meta.url), {
    workerData: { text, lenient },
    resourceLimits: { maxOldGenerationSizeMb: limits.yamlHeapMegabytesMax },
  });
  try {
    const [answer] = (await once(thread, 'message', { signal: AbortSignal.timeout(limits.yamlMsMax) })) as [
      Result<string, string>,
    ];
    return answer;
  } catch {
    return err('it takes too much time or memory to read. Send it as JSON');
  } finally {
    await thread.terminate();
  }
}
