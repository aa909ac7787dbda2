import { randomUUID } from 'node:crypto';
import type { Shape } from '#arguments';
import type { BodyBinding, BodyField } from '#contracts';
import { isObject, writeJson, writeJsonOnce, type Json, type JsonObject } from '#kernel';
import { say } from '../sentences.js';
import { asText, percentEncode, spellAsPairs, Unspellable, type Pair } from './styles.js';
import { WireNames, type WireField } from './wire-names.js';

export interface BuiltBody {
  readonly type: string;
  readonly body: string | Buffer;
}

export const isJsonType = (type: string): boolean => /[/+]json\s*(;|$)/i.test(type);
export const isFormType = (type: string): boolean => /^application\/x-www-form-urlencoded/i.test(type);
export const isMultipartType = (type: string): boolean => /^multipart\/form-data/i.test(type);
export const isTextType = (type: string): boolean =>
  /^text\/|[/+-](xml|yaml|ndjson|jsonl)\s*(;|$)/i.test(type);

export function buildBody({ type, fields = {} }: BodyBinding, value: Json, shape: Shape): BuiltBody {
  if (isJsonType(type)) return { type, body: writeJsonOnce(value) };
  if (isTextType(type)) return { type, body: asText(value) };
  if (!isFormType(type) && !isMultipartType(type)) return { type, body: fileIn(value).bytes };
  if (!isObject(value)) throw new Unspellable(say('form_needs_object'));
  const fieldOf = (name: string): BodyField => (Object.hasOwn(fields, name) && fields[name]) || {};
  const wireField = (name: string): WireField => ({
    name,
    shape: shape.child(name),
    spelling: isFormType(type) || fieldOf(name).style ? fieldOf(name) : undefined,
  });
  const names = new WireNames(
    () => [...Object.keys(fields), ...shape.declared].map(wireField),
    Object.keys(value),
  );
  const own: Own = (name, pairs) =>
    names.own(wireField(name), shape.declared.has(name) || Object.hasOwn(fields, name), pairs);
  if (isMultipartType(type)) return multipart(value, fieldOf, own);
  const pairs = Object.entries(value).flatMap(([name, item]) =>
    own(name, spellAsPairs(name, item, fieldOf(name), percentEncode)),
  );
  return { type, body: writePairs(pairs) };
}

/** Gives back a field's pairs, or throws where it or one of them would pass for another field. */
type Own = (name: string, pairs: Pair[]) => Pair[];

export const writePairs = (pairs: readonly Pair[]): string =>
  pairs.map(([name, value]) => `${percentEncode(name)}=${value}`).join('&');

/** A file is its text, or a data: URL for bytes. */
function fileIn(value: Json): { bytes: Buffer; type?: string; name?: string } {
  const text = asText(value);
  const [head, type, name] =
    /^data:([\w.+-]+\/[\w.+-]+)?(?:;name=([^;,]{1,200}))?(?:;[\w-]+=[\w-]+)?;base64,/.exec(text) ?? [];
  if (head === undefined) return { bytes: Buffer.from(text) };
  if (/[^\w+/=\s-]/.test(text.slice(head.length))) throw new Unspellable(say('bad_data_url'));
  return { bytes: Buffer.from(text.slice(head.length), 'base64'), type, name };
}

function multipart(form: JsonObject, fieldOf: (name: string) => BodyField, own: Own): BuiltBody {
  const boundary = `toolgate-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
  const chunks: Buffer[] = [];
  const addPart = (name: string, bytes: Buffer, type?: string, filename?: string): void => {
    if (name.length > 256) throw new Unspellable(say('field_name_too_long'));
    const disposition = `form-data; name=${quoted(name)}${filename === undefined ? '' : `; filename=${quoted(filename)}`}`;
    const head = `--${boundary}\r\nContent-Disposition: ${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ''}\r\n`;
    chunks.push(Buffer.from(head), bytes, Buffer.from('\r\n'));
  };

  for (const [name, value] of Object.entries(form)) {
    const field = fieldOf(name);
    const pairs = field.style ? spellAsPairs(name, value, field, (raw) => raw) : [];
    for (const [key, text] of own(name, pairs)) addPart(key, Buffer.from(text));
    if (field.style) continue;
    for (const item of Array.isArray(value) && !field.json ? value : [value]) {
      if (item === null) continue;
      if (field.file) {
        const file = fileIn(item);
        addPart(name, file.bytes, file.type ?? field.type ?? 'application/octet-stream', file.name ?? name);
      } else if (field.json || isObject(item) || Array.isArray(item))
        addPart(name, Buffer.from(writeJson(item)), 'application/json');
      else addPart(name, Buffer.from(asText(item)), field.type);
    }
  }
  return {
    type: `multipart/form-data; boundary=${boundary}`,
    body: Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]),
  };
}
