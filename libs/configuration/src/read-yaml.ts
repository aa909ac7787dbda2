import { isScalar, LineCounter, parseDocument, visit, type Document, type Scalar } from 'yaml';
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
} from '#kernel';

class YamlFault extends Error {}

/** Reads one YAML document as JSON. A fault gives its place and never quotes the line, which may hold a secret. */
export function readYaml(text: string, lenient: boolean): Result<Json, string> {
  const lines = new LineCounter();
  const place = (offset = 0): string =>
    `at line ${lines.linePos(offset).line}, column ${lines.linePos(offset).col}`;
  try {
    // The library's own check of repeated keys compares every pair.
    const document = parseDocument(text, {
      lineCounter: lines,
      prettyErrors: false,
      merge: true,
      uniqueKeys: false,
    });
    const [fault] = [...document.errors, ...(lenient ? [] : document.warnings)];
    if (fault?.code === 'MULTIPLE_DOCS')
      return err(`a second document starts ${place(fault.pos[0])}, and only one is read`);
    if (fault)
      return err(
        `${/call stack/.test(fault.message) ? tooDeep : fault.message.split(/: ["']|\n/)[0]} ${place(fault.pos[0])}`,
      );
    prepare(document, place, lenient);
    return ok(toJson(document.toJS({ mapAsMap: true, maxAliasCount: limits.manifestEntriesMax })));
  } catch (error) {
    return err(error instanceof RangeError ? tooDeep : messageOf(error));
  }
}

const tooDeep = `the nesting is deeper than ${limits.documentDepthMax} levels`;

function prepare(document: Document, place: (offset?: number) => string, lenient: boolean): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (lenient && !isScalar(key)) continue;
        if (!isScalar(key))
          throw new YamlFault(
            `a key is not plain text ${place(map.range?.[0])}; quote a value that holds { or [`,
          );
        if (typeof key.value === 'symbol') continue;
        key.value = key.source ?? String(key.value);
        if (seen.has(key.value) && !lenient)
          throw new YamlFault(
            `the key ${String(key.value)} appears twice, the second time ${place(key.range?.[0])}`,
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
function exactly(scalar: Scalar, place: (offset?: number) => string): unknown {
  const written = scalar.source ?? '';
  const where = place(scalar.range?.[0]);
  if (/^[+-]?0\d/.test(written))
    throw new YamlFault(`the number ${where} would lose its leading zero; put it in quotes`);
  const value = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(written)
    ? numberFrom(written.replace(/^\+/, ''))
    : Number(scalar.value);
  if (value instanceof ExactNumber) return { exact: value };
  if (!Number.isFinite(value)) throw new YamlFault(`the number ${where} is not one that JSON can hold`);
  return value;
}

/** Aliases share their nodes until here, so this is where a bomb would go off. */
function toJson(root: unknown): Json {
  let bytes = 0;
  function convert(value: unknown, depth: number): Json {
    bytes += typeof value === 'string' ? value.length + 2 : 2;
    if (bytes > limits.manifestBytesMax)
      throw new YamlFault(`its aliases expand to more than ${formatBytes(limits.manifestBytesMax)}`);
    if (typeof value !== 'object' || value === null) return (value ?? null) as Json;
    if ('exact' in value) return value.exact as ExactNumber;
    if (depth >= limits.documentDepthMax) throw new YamlFault(tooDeep);
    if (Array.isArray(value)) return value.map((item) => convert(item, depth + 1));
    if (!(value instanceof Map)) throw new YamlFault('it uses a tag that JSON has no type for');
    const object: JsonObject = {};
    for (const [key, item] of value as Map<unknown, unknown>) {
      if (typeof key !== 'string') continue;
      bytes += key.length;
      setMember(object, key, convert(item, depth + 1));
    }
    return object;
  }
  return convert(root, 0);
}
