import { readDocument } from '#configuration';
import { fail, type Json, type Result } from '#kernel';
import { say } from '../sentences.js';
import { OpenApiDocument } from './document.js';
import { recognizeText } from './other-formats.js';

export const openApiKind = { name: say('document_openapi'), lenient: true };

/** `url` is where the document was found, if it was fetched. */
export async function readOpenApi(written: Json, url?: string): Promise<Result<OpenApiDocument>> {
  if (typeof written !== 'string') return OpenApiDocument.from(written, url);
  const text = written.replace(/^\ufeff/, '');
  const other = recognizeText(text);
  if (other) return fail('invalid_request', other);
  const read = await readDocument(text, undefined, openApiKind);
  if (read.ok) return OpenApiDocument.from(read.value, url);
  // A log or a note would otherwise be refused for its YAML.
  return /^\s*$|(openapi|swagger)["']?\s*:/.test(text) ? read : OpenApiDocument.from(text);
}
