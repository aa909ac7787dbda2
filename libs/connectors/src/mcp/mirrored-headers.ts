import { isNumber, isObject, member, objectIn, type Json, type JsonObject } from '#kernel';

// Since 2026-07-28, a request repeats its tool's name and chosen arguments in headers, for proxies to route by.

const wrapped = /^=\?base64\?(.*)\?=$/s;

export const encodeMirrored = (text: string): string =>
  /^[\t -~]+$/.test(text) && text === text.trim() && !wrapped.test(text)
    ? text
    : `=?base64?${Buffer.from(text).toString('base64')}?=`;

/** Undefined where it is not valid base64. */
export function decodeMirrored(header: string): string | undefined {
  const [, base64] = wrapped.exec(header) ?? [];
  if (base64 === undefined) return header;
  const bytes = Buffer.from(base64, 'base64');
  return bytes.toString('base64') === base64 ? bytes.toString() : undefined;
}

export interface Mirror {
  readonly header: string;
  readonly path: readonly string[];
}

/** The properties that a schema marks with x-mcp-header. */
export function mirrorsOf(schema: Json, path: readonly string[] = []): Mirror[] {
  const { properties, 'x-mcp-header': name } = objectIn(schema);
  const own =
    typeof name === 'string' && /^[\w!#$%&'*+.^`|~-]+$/.test(name)
      ? [{ header: `mcp-param-${name.toLowerCase()}`, path }]
      : [];
  return [
    ...own,
    ...Object.entries(objectIn(properties)).flatMap(([key, child]) => mirrorsOf(child, [...path, key])),
  ];
}

export function mirroredValue({ path }: Mirror, args: JsonObject): string | undefined {
  const value = path.reduce<Json | undefined>(
    (inner, key) => (isObject(inner) ? member(inner, key) : undefined),
    args,
  );
  return typeof value === 'string' || typeof value === 'boolean' || isNumber(value)
    ? String(value)
    : undefined;
}
