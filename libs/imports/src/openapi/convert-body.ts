import { isFormType, isJsonType, isMultipartType, isTextType } from '#connectors';
import { styleSchema, type BodyBinding, type BodyField } from '#contracts';
import { member, objectIn, shorten, textIn, type Json, type JsonObject } from '#kernel';
import { Unimportable } from '../offer.js';
import { say } from '../sentences.js';
import type { OpenApiDocument } from './document.js';

const fileNote = 'Its text, or for bytes a data: URL in base64, as in data:image/png;name=a.png;base64,…';

export const spellingIn = ({ style, explode }: JsonObject): Pick<BodyField, 'style' | 'explode'> => ({
  style: styleSchema.safeParse(style).data,
  explode: typeof explode === 'boolean' ? explode : undefined,
});

const described = (schema: Json | undefined, ...notes: (Json | undefined)[]): JsonObject => {
  const description = notes.map(textIn).filter(Boolean).join(' ');
  return description ? { ...objectIn(schema), description } : objectIn(schema);
};

const isFile = (document: OpenApiDocument, schema: Json | undefined): boolean =>
  document
    .partsOf(schema)
    .some(
      (part) =>
        part.format === 'binary' ||
        part.type === 'file' ||
        (part.contentMediaType && !part.contentEncoding) ||
        part.contentEncoding === 'binary',
    );

const variantsOf = (document: OpenApiDocument, whole: Json | undefined): JsonObject[] =>
  document.partsOf(whole).flatMap((part) => [part, ...document.branchesOf(part)]);

const fieldsOf = (document: OpenApiDocument, schema: Json | undefined): [string, Json][] =>
  variantsOf(document, schema).flatMap(({ properties }) => Object.entries(objectIn(properties)));

const holdsFiles = (document: OpenApiDocument, field: Json): boolean =>
  variantsOf(document, field)
    .flatMap((part) => [part, ...variantsOf(document, part.items)])
    .some((shape) => isFile(document, shape));

/** Generators list every type that the framework reads, with one schema for all. Only some can carry a value of it. */
function canCarry(document: OpenApiDocument, type: string, schema: Json | undefined): boolean {
  const kinds = variantsOf(document, schema).flatMap(
    (part) => part.type ?? (part.properties ? 'object' : []),
  );
  const mayBe = (kind: string): boolean => kinds.length === 0 || kinds.includes(kind);
  const hasFiles = (): boolean =>
    fieldsOf(document, schema).some(([, field]) => !objectIn(field).readOnly && holdsFiles(document, field));
  if (!/^[^/\s]+\/\S/.test(type)) return false;
  if (/json-patch\+json/i.test(type)) return mayBe('array');
  if (/merge-patch\+json/i.test(type)) return mayBe('object');
  if (isJsonType(type)) return !isFile(document, schema) && !hasFiles();
  if (isFormType(type)) return mayBe('object') && !hasFiles();
  if (/^multipart\//i.test(type)) return isMultipartType(type) && mayBe('object');
  return /^(\*|application)\/\*/.test(type) || mayBe('string') || mayBe('file');
}

/** From the one that a model writes most easily. */
const preferred: readonly ((type: string) => boolean)[] = [
  (type) => /^application\/json\s*(;|$)/i.test(type),
  isJsonType,
  isFormType,
  isMultipartType,
  (type) => !/^multipart\//i.test(type),
  () => true,
];
const rankOf = (type: string): number => preferred.findIndex((is) => is(type));

function chooseType(document: OpenApiDocument, content: JsonObject): string | undefined {
  const fits = (type: string): boolean => canCarry(document, type, objectIn(member(content, type)).schema);
  const types = Object.keys(content).sort((a, b) => rankOf(a) - rankOf(b));
  return types.find(fits) ?? types[0];
}

export function convertBody(
  document: OpenApiDocument,
  { content, description }: JsonObject,
): { binding: BodyBinding; schema: JsonObject } | undefined {
  const chosen = chooseType(document, objectIn(content));
  if (chosen === undefined) return undefined;
  const { schema, encoding } = objectIn(member(objectIn(content), chosen));

  const anyType = chosen.includes('*');
  if (isJsonType(chosen) || (/^(\*|application)\/\*/.test(chosen) && !isFile(document, schema)))
    return {
      binding: { type: anyType ? 'application/json' : chosen },
      schema: described(schema, description),
    };
  if (!isFormType(chosen) && !isMultipartType(chosen)) {
    if (/^multipart\//i.test(chosen))
      throw new Unimportable(say('skipped_body_type', { type: shorten(chosen, 100) }));
    const type = anyType ? 'application/octet-stream' : chosen;
    const isText = document.partsOf(schema).some((part) => part.type === 'string');
    const note = isTextType(type) ? `The text of the body, as ${type}.` : fileNote;
    return { binding: { type }, schema: described(isText ? schema : { type: 'string' }, description, note) };
  }

  const fields: Record<string, BodyField> = {};
  for (const [name, property] of fieldsOf(document, schema)) {
    const written = objectIn(member(objectIn(encoding), name));
    const [type = ''] = textIn(written.contentType).split(/, */);
    const file = isMultipartType(chosen) && holdsFiles(document, property);
    const spelling = file ? {} : spellingIn(written);
    const field = {
      ...spelling,
      style: spelling.style ?? (spelling.explode === undefined ? undefined : 'form'),
      file: file || undefined,
      json: (!file && isJsonType(type)) || undefined,
      type: type && !type.includes('*') && !isJsonType(type) ? type : undefined,
    };
    if (Object.values(field).some((value) => value !== undefined)) fields[name] = field;
  }
  const files = Object.keys(fields).filter((name) => fields[name]?.file);
  return {
    binding: {
      type: chosen.split(';')[0] ?? chosen,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
    },
    schema: described(
      schema ?? { type: 'object' },
      description,
      files.length > 0 ? `For ${files.join(', ')}: ${fileNote}` : '',
    ),
  };
}
