import { isScalar, LineCounter, parseAllDocuments, visit, type Document, type Scalar } from 'yaml';
import {
  err,
  ExactNumber,
  formatBytes,
  limits,
  messageOf,
  numberFrom,
  ok,
  setMember,
  type Json,
  type JsonObject,
  type Result,
  type Sentence,
} from '#kernel';
import { keepTextOfStrings } from './keep-yaml-text.js';
import { say } from './sentences.js';

class YamlFault extends Error {
  constructor(readonly sentence: Sentence) {
    super(sentence.message);
  }
}

type Place = (offset?: number) => Sentence;

export interface YamlOptions {
  /** Someone else wrote it, so its slips are read as most tools read them, rather than refused. */
  readonly lenient?: boolean;
  /** It may hold more than one document. */
  readonly several?: boolean;
}

/** Reads each YAML document as JSON. A fault gives its place and never quotes the line, which may hold a secret. */
export function readYaml(text: string, { lenient = false, several }: YamlOptions): Result<Json[], Sentence> {
  const lines = new LineCounter();
  const place: Place = (offset = 0) => {
    const { line, col } = lines.linePos(offset);
    return say('yaml_place', { line, column: col });
  };
  try {
    // The library's own check of repeated keys compares every pair.
    const options = { lineCounter: lines, prettyErrors: false, merge: true, uniqueKeys: false };
    // The library takes a lone CR for no line break, so a first comment would swallow the whole file.
    const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), options);
    const size = { bytes: 0 };
    return ok(
      documents.map((document, index) => {
        if (index > 0 && !several)
          throw new YamlFault(say('yaml_second_document', { place: place(document.range[0]) }));
        const [first] = [...document.errors, ...(lenient ? [] : document.warnings)];
        if (first) {
          const fault = /call stack/.test(first.message)
            ? tooDeep
            : (first.message.split(/: ["']|\n/)[0] ?? '');
          throw new YamlFault(say('yaml_fault_at', { fault, place: place(first.pos[0]) }));
        }
        if (lenient) keepTextOfStrings(document);
        prepare(document, place, lenient);
        return toJson(document.toJS({ mapAsMap: true, maxAliasCount: limits.manifestEntriesMax }), size);
      }),
    );
  } catch (error) {
    if (error instanceof YamlFault) return err(error.sentence);
    return err(error instanceof RangeError ? tooDeep : { message: messageOf(error) });
  }
}

const tooDeep = say('yaml_too_deep', { max: limits.documentDepthMax });

function prepare(document: Document, place: Place, lenient: boolean): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (lenient && !isScalar(key)) continue;
        if (!isScalar(key)) throw new YamlFault(say('yaml_key_not_text', { place: place(map.range?.[0]) }));
        if (typeof key.value === 'symbol') continue;
        key.value = key.source ?? String(key.value);
        if (seen.has(key.value) && !lenient)
          throw new YamlFault(
            say('yaml_key_twice', { key: String(key.value), place: place(key.range?.[0]) }),
          );
        seen.add(key.value);
      }
    },
    Scalar(_, scalar) {
      const { value, source = '' } = scalar;
      const notJson =
        typeof value === 'number'
          ? /^[+-]?0\d/.test(source) || !Number.isFinite(value)
          : typeof value === 'object' && value !== null;
      if (lenient && notJson) scalar.value = source;
      else if (typeof value === 'number') scalar.value = exactly(scalar, place);
    },
  });
}

/** Boxed, since the library would call toJSON on an exact number. */
function exactly(scalar: Scalar, place: Place): unknown {
  const written = scalar.source ?? '';
  const where = place(scalar.range?.[0]);
  if (/^[+-]?0\d/.test(written)) throw new YamlFault(say('yaml_leading_zero', { place: where }));
  const value = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(written)
    ? numberFrom(written.replace(/^\+/, ''))
    : Number(scalar.value);
  if (value instanceof ExactNumber) return { exact: value };
  if (!Number.isFinite(value)) throw new YamlFault(say('yaml_number_not_json', { place: where }));
  return value;
}

/** Aliases share their nodes until here, so this is where a bomb would go off. */
function toJson(root: unknown, size: { bytes: number }): Json {
  function convert(value: unknown, depth: number): Json {
    size.bytes += typeof value === 'string' ? value.length + 2 : 2;
    if (size.bytes > limits.manifestBytesMax)
      throw new YamlFault(say('yaml_aliases_too_large', { max: formatBytes(limits.manifestBytesMax) }));
    if (typeof value !== 'object' || value === null) return (value ?? null) as Json;
    if ('exact' in value) return value.exact as ExactNumber;
    if (depth >= limits.documentDepthMax) throw new YamlFault(tooDeep);
    if (Array.isArray(value)) return value.map((item) => convert(item, depth + 1));
    if (!(value instanceof Map)) throw new YamlFault(say('yaml_tag_not_json'));
    const object: JsonObject = {};
    for (const [key, item] of value as Map<unknown, unknown>) {
      if (typeof key !== 'string') continue;
      size.bytes += key.length;
      setMember(object, key, convert(item, depth + 1));
    }
    return object;
  }
  return convert(root, 0);
}
