import type { Repair } from '#contracts';
import {
  byteLength,
  err,
  fail,
  formatBytes,
  isObject,
  JsonFault,
  limits,
  ok,
  type Json,
  type JsonObject,
  type Result,
  type Sentence,
} from '#kernel';
import { describeTypeOf } from '../schema/types.js';
import { say } from '../sentences.js';
import { LenientReader } from './lenient-reader.js';

export interface Read<T = JsonObject> {
  readonly value: T;
  readonly repairs: readonly Repair[];
  readonly respelled: ReadonlySet<number>;
}

const nothing = /^(|null|None|undefined)$/;
// Prose may lead up to a fence, as long as it holds no JSON of its own.
const openingFence = /^[^`{}[\]"]*`{3,}[ \t]*(?:json5?|jsonc|javascript|js|python)?/i;

/** Turns the text that a model wrote into an object, or says why that would be a guess. */
export function readArguments(text: string): Result<Read> {
  if (byteLength(text) > limits.argumentsBytesMax) {
    return fail('too_large', say('arguments_too_large', { size: formatBytes(limits.argumentsBytesMax) }));
  }
  if (nothing.test(text.trim())) return ok({ value: {}, repairs: [{ kind: 'empty' }], respelled: new Set() });

  const read = readWrapped(text);
  if (!read.ok) return fail('invalid_arguments', complaint(read.error));
  const { value, repairs, respelled } = read.value;
  if (isObject(value)) return ok({ value, repairs, respelled });
  if (typeof value !== 'string' || !/^\s*(\{|$)/.test(value)) {
    return fail('invalid_arguments', say('arguments_not_object', { type: describeTypeOf(value) }));
  }
  const inner = readArguments(value);
  return inner.ok
    ? ok({ ...inner.value, repairs: [...repairs, { kind: 'double_encoded' }, ...inner.value.repairs] })
    : inner;
}

/** Reads JSON that a model put inside a string. */
export function readEmbedded(text: string): Read<Json> | undefined {
  const reader = new LenientReader(text);
  const read = reader.read();
  if (!read.ok || read.value.rest !== '') return undefined;
  return { value: read.value.value, repairs: [], respelled: reader.respelled };
}

function readWrapped(text: string): Result<Read<Json>, JsonFault> {
  const fence = /^\s*['/]/.test(text) ? '' : (openingFence.exec(text)?.[0] ?? '');
  const reader = new LenientReader(text.slice(fence.length));
  const read = reader.read();
  if (!read.ok) return read;
  if (fence) reader.slips.add('code_fence');

  const rest = read.value.rest.replace(/^`{3,}/, '').trim();
  // More JSON could be a second call, or the rest of this one after a stray brace.
  if (/^[,，:："'[\]\d]|[{}]|"\s*:/.test(rest)) {
    return err(new JsonFault('syntax', say('json_second_value')));
  }
  if (rest) reader.slips.add('trailing_prose');
  return ok({
    value: read.value.value,
    repairs: [...reader.slips].map((kind) => ({ kind })),
    respelled: reader.respelled,
  });
}

function complaint({ kind, sentence: fault }: JsonFault): Sentence {
  if (kind === 'cut_off') {
    return say('arguments_cut_off', { fault });
  }
  return kind === 'syntax' ? say('arguments_not_json', { fault }) : say('arguments_not_accepted', { fault });
}
