import { compilePattern } from '#arguments';
import { placeholdersOf } from '#connectors';
import { textIn, type JsonObject } from '#kernel';

export interface ReadPath {
  /** With each parameter as `{name}`. */
  readonly template: string;
  /** The parameters whose values the document lets span several segments. */
  readonly spanning: string[];
  /** What a Google template holds a value to, such as `shelves/*`. */
  readonly held: ReadonlyMap<string, string>;
  /** The regular expression that the path holds a value to: that of a Google template, or the one in `{id:[0-9]+}`. */
  readonly patterns: ReadonlyMap<string, string>;
  /** With those that only the path names, as in `{?q}`. */
  readonly parameters: readonly JsonObject[];
}

const spanningFlags = ['allowReserved', 'x-AllowReserved', 'x-ms-skip-url-encoding', 'x-multi-segment'];

/** AWS's {key+}, Google's {+name} and {name=a/*}, Spring's {*path}, Go's {path...}, and {path:path} or {path:.*}. */
const spanningForm =
  /\{(?:(?:\+|\*\*?)([\w.-]+)|([\w.-]+?)(?:\+|\.\.\.|: ?(?:path|\.\*)|=[^{}]*(?:\/|\*\*)[^{}]*))\}/g;

/** RFC 6570's {?a,b}, {&a}, {#a}, {/a}, {.a} and {;a}. */
const expression = /\{([?&#/.;])([^{}]+)\}/g;

/** Writes those out as plain placeholders and parameters of the query. */
function expand(written: string, listed: readonly JsonObject[]): { path: string; parameters: JsonObject[] } {
  const inQuery = new Set<string>();
  const path = written.replace(expression, (whole, operator: string, list: string) => {
    if (listed.some((one) => one.in === 'path' && one.name === whole.slice(1, -1)) && /[/.;]/.test(operator))
      return whole;
    const names = list.split(',').map((name) => name.trim().replace(/(\*|:\d+)$/, ''));
    if (/[?&]/.test(operator)) for (const name of names) inQuery.add(name);
    if (/[?&#]/.test(operator)) return '';
    const span = operator === '/' && /^[^,]*\*$/.test(list) ? '+' : '';
    return names.map((name) => `${operator}${operator === ';' ? `${name}=` : ''}{${span}${name}}`).join('');
  });
  const added = [...inQuery]
    .filter((name) => name && !listed.some((one) => one.in === 'query' && one.name === name))
    .map((name) => ({
      type: 'string',
      ...listed.find((one) => one.in === 'path' && one.name === name),
      name,
      in: 'query',
      required: false,
    }));
  return { path, parameters: [...listed, ...added] };
}

/** A fragment only tells two operations on one path apart. Some generators write :id or {id:[0-9]+} for {id}. */
export function readPath(written: string, listed: readonly JsonObject[]): ReadPath {
  const { path, parameters } = expand(written, listed);
  const held = new Map<string, string>();
  const patterns = new Map<string, string>();
  const inPath = parameters.filter((parameter) => parameter.in === 'path');
  const declared = (name: string): boolean => inPath.some((parameter) => parameter.name === name);
  const spanning = inPath.flatMap((one) =>
    spanningFlags.some((flag) => one[flag] === true) ? textIn(one.name) : [],
  );
  const template = path
    .replace(/#.*/s, '')
    .replace(/^(?!\/)/, '/')
    .replace(/(?<=\/)\*(\w+)$/, (whole, name: string) => (declared(name) ? `{*${name}}` : whole))
    .replace(spanningForm, (whole, after?: string, before?: string) => {
      const name = declared(whole.slice(1, -1)) ? whole.slice(1, -1) : (after ?? before ?? '');
      spanning.push(name);
      const [, form] = /=(.*\/.*)\}/.exec(whole) ?? [];
      if (form) {
        held.set(name, form);
        patterns.set(name, patternOf(form));
      }
      return `{${name}}`;
    })
    .replace(/\{(\w+)[:=]((?:[^{}]|\{[\d,]+\})*)\}/g, (whole, name: string, after: string) => {
      if (declared(whole.slice(1, -1))) return whole;
      // Other text there names a converter, as in {id:int} or {id:min(1)}.
      const pattern = /^\s*\^?[[(\\]|^[\w-]+\|/.test(after) && `^(?:${after.trim()})$`;
      if (pattern && compilePattern(pattern).ok) patterns.set(name, pattern);
      return `{${name}}`;
    })
    .replace(/(?<=\/):(\w+)/g, (whole, name: string) => (declared(name) ? `{${name}}` : whole));
  return {
    template,
    held,
    patterns,
    parameters,
    spanning: placeholdersOf(template.split('?')[0] ?? '').filter((name) => spanning.includes(name)),
  };
}

/** In a Google template, `*` is one segment and `**` any number. */
function patternOf(form: string): string {
  const wildcards: Record<string, string> = { '/**': '(/.+)?', '**': '.+', '*': '[^/]+' };
  return `^${form.replace(/\/?\*\*|[*\\^$.+?()[\]|]/g, (found) => wildcards[found] ?? `\\${found}`)}$`;
}

/** The schema, taking only text that fits `pattern`. */
export function heldTo(pattern: string | undefined, schema: JsonObject): JsonObject {
  if (pattern === undefined) return schema;
  const own = { type: 'string', pattern };
  return (schema.$ref ?? schema.pattern) ? { ...own, allOf: [schema] } : { ...schema, ...own };
}
