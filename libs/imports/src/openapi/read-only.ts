import { isNullBranch } from '#arguments';
import { objectIn, textIn, type Json, type JsonObject } from '#kernel';
import type { OpenApiDocument } from './document.js';

const alternativesOf = ({ oneOf = [], anyOf = [] }: JsonObject): Json[] =>
  [oneOf, anyOf].flat().filter((branch) => !isNullBranch(branch));

/** The properties that the server sets, and that a request must not have. One that a branch lets callers write is not among them. */
export function readOnlyNames(document: OpenApiDocument, node: JsonObject): string[] {
  const propertiesIn = (parts: JsonObject[]): [string, Json][] =>
    parts.flatMap(({ properties }) => Object.entries(objectIn(properties)));
  const namesIn = (parts: JsonObject[]): string[] =>
    propertiesIn(parts).flatMap(([name, property]) => (isReadOnly(document, property) ? name : []));
  const own = document.partsOf(node);
  const branches = document
    .familyOf(node)
    .flatMap(alternativesOf)
    .map((branch) => document.partsOf(branch));
  const writable = branches.flatMap((parts) => {
    const readOnly = namesIn(parts);
    return propertiesIn(parts).flatMap(([name]) => (readOnly.includes(name) ? [] : name));
  });
  return [...namesIn(own), ...branches.flatMap(namesIn).filter((name) => !writable.includes(name))];
}

function isReadOnly(document: OpenApiDocument, property: Json): boolean {
  const stated = (schema: Json): Json | undefined =>
    document.partsOf(schema).find(({ readOnly }) => readOnly !== undefined)?.readOnly;
  const branches = document.partsOf(property).flatMap(alternativesOf);
  return (
    (stated(property) ?? (branches.length > 0 && branches.every((one) => stated(one) === true))) === true
  );
}

/** Whether a schema asks for, or offers, one of these names, although it does not know them to be read-only. */
export function contradicts(
  document: OpenApiDocument,
  schema: JsonObject,
  readOnly: ReadonlySet<string>,
): boolean {
  if (readOnly.size === 0) return false;
  const known = readOnlyNames(document, schema);
  return document
    .familyOf(schema)
    .flatMap(({ properties, required = [] }) => [...Object.keys(objectIn(properties)), ...[required].flat()])
    .map(textIn)
    .some((name) => readOnly.has(name) && !known.includes(name));
}
