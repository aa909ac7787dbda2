import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import {
  decodeText,
  err,
  fail,
  limits,
  ok,
  readJson,
  readStored,
  type Json,
  type Result,
  type Sentence,
} from '#kernel';
import { readYaml, type YamlOptions } from './read-yaml.js';
import { say } from './sentences.js';

/** What its name or content type says, if either does. */
type Format = 'json' | 'yaml' | undefined;

export interface DocumentKind extends Pick<YamlOptions, 'lenient'> {
  readonly name: string | Sentence;
}

const manifest: DocumentKind = { name: say('document_manifest') };

export const decodeManifest = (bytes: Uint8Array | undefined): Result<string> =>
  decodeText(bytes, say('the_manifest'));

export const readManifest = (text: string, format: Format): Promise<Result<Json>> =>
  readDocument(text, format, manifest);

/** Every document of a file. It reads on this thread, so it is for a command and not for a server. */
export function readDocuments(text: string, format: Format, kind: DocumentKind): Result<Json[]> {
  const json = readUnlessYaml(text, format, kind);
  if (json) return json.ok ? ok([json.value]) : json;
  const yaml = readYaml(text, { several: true, lenient: kind.lenient });
  return yaml.ok ? yaml : notYaml(kind, yaml.error);
}

export const readManifests = (text: string, format: Format): Result<Json[]> =>
  readDocuments(text, format, manifest);

export async function readDocument(text: string, format: Format, kind: DocumentKind): Promise<Result<Json>> {
  const json = readUnlessYaml(text, format, kind);
  if (json) return json;
  const yaml = await readYamlApart(text, kind.lenient);
  return yaml.ok ? ok(readStored(yaml.value)) : notYaml(kind, yaml.error);
}

const notYaml = ({ name }: DocumentKind, fault: Sentence): Result<never> =>
  fail('invalid_request', say('document_not_yaml', { name, fault }));

function readUnlessYaml(
  text: string,
  format: Format,
  { name, lenient }: DocumentKind,
): Result<Json> | undefined {
  if (text.trim() === '') return fail('invalid_request', say('document_empty', { name }));
  // JSON is also YAML, and reads far faster as JSON.
  const json = readJson(text, { lastKeyWins: lenient });
  if (json.ok) return json;
  return format === 'json' || (format === undefined && /^\s*\{\s*"/.test(text))
    ? fail('invalid_request', say('document_not_json', { name, fault: json.error.sentence }))
    : undefined;
}

/** On a thread of its own, since a large document takes seconds, during which calls must go on. */
async function readYamlApart(text: string, lenient = false): Promise<Result<string, Sentence>> {
  const thread = new Worker(new URL('yaml-thread.js', import.meta.url), {
    workerData: { text, lenient },
    resourceLimits: { maxOldGenerationSizeMb: limits.yamlHeapMegabytesMax },
  });
  try {
    const [answer] = (await once(thread, 'message', { signal: AbortSignal.timeout(limits.yamlMsMax) })) as [
      Result<string, Sentence>,
    ];
    return answer;
  } catch {
    return err(say('yaml_too_costly'));
  } finally {
    await thread.terminate();
  }
}
