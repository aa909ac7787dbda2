import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { err, fail, limits, ok, readJson, readStored, type Json, type Result } from '#kernel';

/** Reads a manifest's text into a document. `format` is what its name or content type says, if either does. */
export async function readManifest(text: string, format: 'json' | 'yaml' | undefined): Promise<Result<Json>> {
  if (text.trim() === '') return fail('invalid_request', 'The manifest is empty.');
  // JSON is also YAML, and reads far faster as JSON.
  const json = readJson(text);
  if (json.ok) return json;
  if (format === 'json' || (format === undefined && /^\s*\{\s*"/.test(text))) {
    return fail('invalid_request', `The manifest is not valid JSON: ${json.error.message}.`);
  }
  const yaml = await readYamlApart(text);
  return yaml.ok
    ? ok(readStored(yaml.value))
    : fail('invalid_request', `The manifest is not valid YAML: ${yaml.error}.`);
}

/** On a thread of its own, since a large document takes seconds, during which calls must go on. */
async function readYamlApart(text: string): Promise<Result<string, string>> {
  const thread = new Worker(new URL('yaml-thread.js', import.meta.url), {
    workerData: text,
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
