import { isJsonType, placeholdersOf } from '#connectors';
import type { Effect, HttpBinding, Param, UpstreamView } from '#contracts';
import {
  foldCase,
  objectIn,
  setMember,
  shorten,
  textIn,
  type Json,
  type JsonObject,
  type Sentence,
} from '#kernel';
import { Unimportable, type Offered } from '../offer.js';
import { say } from '../sentences.js';
import { convertBody, spellingIn } from './convert-body.js';
import { isCredential } from './credentials.js';
import type { OpenApiDocument } from './document.js';
import { extractSchema } from './extract-schema.js';
import { heldTo, readPath } from './read-path.js';
import { routeOf, takesText, type Routes } from './rivals.js';
import { fromSwaggerParameter, schemaOfParameter, swaggerBody } from './swagger.js';

export interface Operation {
  readonly method: string;
  readonly path: string;
  readonly own: JsonObject;
  /** The parameters of all operations on its path. */
  readonly shared: Json | undefined;
  /** The document's operations with the same method. */
  readonly neighbours: () => Routes;
}

const effects: Readonly<Record<string, Effect>> = {
  GET: 'read',
  HEAD: 'read',
  PUT: 'idempotent',
  DELETE: 'idempotent',
};
const places = ['path', 'query', 'header', 'cookie'] as const;

export function convertOperation(
  document: OpenApiDocument,
  upstream: UpstreamView,
  operation: Operation,
  warn: (note: Sentence) => void,
): Offered {
  const { method, own } = operation;
  if (method === 'TRACE') throw new Unimportable(say('skipped_trace'));
  const read = readPath(operation.path, parametersOf(document, operation));
  const listed = read.parameters;
  const written =
    document.version === '2.0'
      ? swaggerBody(listed, own.consumes ?? document.root.consumes)
      : document.resolve(own.requestBody);
  const body = written && convertBody(document, written);

  const spanning = read.spanning.at(-1);
  if (spanning && read.spanning.length > 1) warn(say('openapi_one_with_slashes', { name: spanning }));
  // The whole path is compared, so one parameter holds the list for all.
  const guarded = spanning ?? placeholdersOf(read.template.split('?')[0] ?? '').at(-1);
  let path = read.template;
  const placeholders = placeholdersOf(path);
  const inPath = [...new Set(placeholders)].map(
    (name) =>
      listed.find((found) => found.in === 'path' && found.name === name) ?? {
        in: 'path',
        name,
        type: 'string',
      },
  );
  const others = listed.filter(
    (parameter) => parameter.in !== 'path' && !isCredential(document, upstream, parameter, warn),
  );

  const properties: JsonObject = {};
  const params: Record<string, Param> = {};
  const required: string[] = [];
  const taken = new Set(body ? ['body'] : []);
  for (const place of places) {
    for (const parameter of [...inPath, ...others].filter((found) => found.in === place)) {
      const name = textIn(parameter.name);
      let argument = name;
      while (taken.has(foldCase(argument))) argument += `_${place}`;
      taken.add(foldCase(argument));
      const [type, media] = Object.entries(objectIn(parameter.content))[0] ?? [];
      const declared = media ? objectIn(objectIn(media).schema) : schemaOfParameter(parameter);
      const isText = place === 'path' && takesText(document, declared);
      const schema = heldTo(isText ? read.patterns.get(name) : undefined, declared);
      setMember(
        properties,
        argument,
        parameter.description ? { ...schema, description: parameter.description } : schema,
      );
      const param: Param = {
        in: place,
        name: argument === name ? undefined : name,
        ...spellingIn(parameter),
        json: (type && isJsonType(type)) || undefined,
      };
      if (place === 'path' && name === spanning) param.allowSlashes = true;
      if (place === 'path' && name === guarded) {
        const rivals = operation.neighbours().rivalsOf(routeOf(document, read), effects[method] !== 'read');
        if (rivals.length > 0) param.otherPaths = rivals;
      }
      params[argument] = param;
      if (place === 'path') path = path.replaceAll(`{${name}}`, () => `{${argument}}`);
      if (place === 'path' || parameter.required === true) required.push(argument);
    }
  }
  if (body) properties.body = body.schema;
  if (body && written.required === true) required.push('body');

  const [summary, details] = [textIn(own.summary).trim(), textIn(own.description).trim()];
  const texts = [own.deprecated === true && 'Deprecated.', !details.startsWith(summary) && summary, details];
  return {
    description: shorten(texts.filter(Boolean).join('\n') || `${method} ${operation.path}`, 4000),
    parameters: extractSchema(
      document,
      { type: 'object', properties, required, additionalProperties: false },
      warn,
    ),
    effect: effects[method] ?? 'write',
    http: {
      upstream: upstream.name,
      method: method as HttpBinding['method'],
      path,
      params,
      body: body?.binding,
    },
  };
}

/** An operation's own replace the path's. */
function parametersOf(document: OpenApiDocument, { own, shared }: Operation): JsonObject[] {
  const all = [shared ?? [], own.parameters ?? []].flat().map((parameter) => document.resolve(parameter));
  for (const { name, in: place } of all) {
    const known = [...places, ...(document.version === '2.0' ? ['body', 'formData'] : [])].includes(
      textIn(place),
    );
    if (!known || (!textIn(name) && place !== 'body'))
      throw new Unimportable(
        say('skipped_bad_parameter', { name: shorten(textIn(name), 100) || say('parameter_without_name') }),
      );
  }
  const unique = new Map(
    all.map((parameter) => [`${textIn(parameter.in)} ${textIn(parameter.name)}`, parameter]),
  );
  return [...unique.values()].map((parameter) =>
    document.version === '2.0' ? fromSwaggerParameter(parameter) : parameter,
  );
}
