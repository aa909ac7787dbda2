import { isFormType, isMultipartType } from '#connectors';
import { objectIn, textIn, type Json, type JsonObject } from '#kernel';

// Swagger 2.0's parameters and bodies, in the words of OpenAPI 3.

const styles: Readonly<Record<string, string>> = {
  ssv: 'spaceDelimited',
  pipes: 'pipeDelimited',
  tsv: 'tabDelimited',
};

function spellingOf({ type, collectionFormat }: JsonObject): JsonObject {
  const format = textIn(collectionFormat);
  if (type !== 'array') return {};
  return Object.hasOwn(styles, format)
    ? { style: styles[format] ?? null, explode: false }
    : { explode: format === 'multi' };
}

/** A parameter is its own schema there. */
export function schemaOfParameter({ schema, required: _required, ...own }: JsonObject): JsonObject {
  return schema === undefined ? own : objectIn(schema);
}

export const fromSwaggerParameter = (parameter: JsonObject): JsonObject => ({
  ...parameter,
  ...spellingOf(parameter),
});

export function swaggerBody(
  parameters: readonly JsonObject[],
  consumes: Json | undefined,
): JsonObject | undefined {
  const types = [consumes ?? []].flat().map(textIn);
  const isForm = (type: string): boolean => isFormType(type) || isMultipartType(type);
  const bodies = parameters.filter((parameter) => parameter.in === 'body');
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  const [body] = bodies;
  const required = [...bodies, ...fields].some((parameter) => parameter.required === true);
  if (body) {
    // Some generators list a body's fields as several body parameters.
    const schema = bodies.length === 1 ? schemaOfParameter(body) : objectOf(bodies);
    const content = Object.fromEntries(
      (types.length > 0 ? types : ['application/json']).map((type) => [type, { schema }]),
    );
    return { content, required, description: bodies.length === 1 ? (body.description ?? null) : null };
  }
  if (fields.length === 0) return undefined;
  const hasFile = fields.some(({ type, items }) => type === 'file' || objectIn(items).type === 'file');
  const type = hasFile
    ? 'multipart/form-data'
    : (types.find(isFormType) ?? types.find(isForm) ?? 'application/x-www-form-urlencoded');
  const lists = fields.filter((field) => field.type === 'array' && objectIn(field.items).type !== 'file');
  const encoding = Object.fromEntries(
    lists.map((field) => [textIn(field.name), { style: 'form', ...spellingOf(field) }]),
  );
  return { content: { [type]: { schema: objectOf(fields), encoding } }, required };
}

const objectOf = (fields: readonly JsonObject[]): JsonObject => ({
  type: 'object',
  properties: Object.fromEntries(
    fields.map((field) => [
      textIn(field.name),
      { ...schemaOfParameter(field), description: field.description ?? null },
    ]),
  ),
  required: fields.filter(({ required }) => required === true).map(({ name }) => textIn(name)),
});
