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

/** Of the media types that an operation takes, the one that a model writes most easily. */
export function convertBody(
  document: OpenApiDocument,
  { content, description }: JsonObject,
): { binding: BodyBinding; schema: JsonObject } | undefined {
  const types = Object.keys(objectIn(content));
  const isFile = (schema: Json | undefined): boolean =>
    document
      .partsOf(schema)
      .some(
        (part) =>
          part.format === 'binary' ||
          part.type === 'file' ||
          (part.contentMediaType && !part.contentEncoding) ||
          part.contentEncoding === 'binary',
      );
  const chosen =
    types.find((type) => /^application\/json\s*(;|$)/i.test(type)) ??
    [isJsonType, isFormType, isMultipartType].map((fits) => types.find(fits)).find(Boolean) ??
    types[0];
  if (chosen === undefined) return undefined;
  const { schema, encoding } = objectIn(member(objectIn(content), chosen));

  const anyType = chosen.includes('*');
  if (isJsonType(chosen) || (/^(\*|application)\/\*/.test(chosen) && !isFile(schema)))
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
  const variantsOf = (whole: Json | undefined): JsonObject[] =>
    document.partsOf(whole).flatMap((part) => [part, ...document.branchesOf(part)]);
  for (const [name, property] of variantsOf(schema).flatMap(({ properties }) =>
    Object.entries(objectIn(properties)),
  )) {
    const written = objectIn(member(objectIn(encoding), name));
    const [type = ''] = textIn(written.contentType).split(/, */);
    const shapes = variantsOf(property).flatMap((part) => [part, ...variantsOf(part.items)]);
    const file = isMultipartType(chosen) && shapes.some(isFile);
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
