import { placeholdersOf } from '#connectors';
import { textIn, type JsonObject } from '#kernel';

export interface ReadPath {
  /** With each parameter as `{name}`. */
  readonly template: string;
  /** The parameters whose values the document lets span several segments. */
  readonly spanning: string[];
}

const spanningFlags = ['allowReserved', 'x-AllowReserved', 'x-ms-skip-url-encoding', 'x-multi-segment'];

/** AWS's {key+}, Google's {+name} and {name=a/*}, Spring's {*path}, Go's {path...}, and {path:path} or {path:.*}. */
const spanningForm =
  /\{(?:(?:\+|\*\*?)([\w.-]+)|([\w.-]+?)(?:\+|\.\.\.|: ?(?:path|\.\*)|=[^{}]*(?:\/|\*\*)[^{}]*))\}/g;

/** A fragment only tells two operations on one path apart. Some generators write :id or {id:[0-9]+} for {id}. */
export function readPath(path: string, parameters: readonly JsonObject[]): ReadPath {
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
      return `{${name}}`;
    })
    .replace(/\{(\w+)[:=](?:[^{}]|\{[\d,]+\})*\}/g, (whole, name: string) =>
      declared(whole.slice(1, -1)) ? whole : `{${name}}`,
    )
    .replace(/(?<=\/):(\w+)/g, (whole, name: string) => (declared(name) ? `{${name}}` : whole));
  return {
    template,
    spanning: placeholdersOf(template.split('?')[0] ?? '').filter((name) => spanning.includes(name)),
  };
}

/** With `*` for each parameter, and `**` for one that spans segments. */
export const patternOf = ({ template, spanning }: ReadPath): string =>
  (template.split('?')[0] ?? '').replace(/\{([^{}]*)\}/g, (_, name: string) =>
    name === spanning.at(-1) ? '**' : '*',
  );

/** The patterns of other operations that a value with slashes could lead to, and that a router would prefer to this one. */
export function rivalsOf(own: string, patterns: readonly string[]): string[] {
  const fixedChars = (pattern: string): number => pattern.replaceAll('*', '').length;
  const head = (own.split('**')[0] ?? '').toLowerCase().split('/').slice(0, -1);
  const beginsAlike = (other: string): boolean => {
    const segments = other.toLowerCase().split('**')[0]?.split('/') ?? [];
    return head.every((segment, index) => {
      const theirs = segments[index] ?? '*';
      return (
        segment === theirs ||
        segment.includes('*') ||
        theirs.includes('*') ||
        (theirs === '' && index === segments.length - 1)
      );
    });
  };
  const isLonger = (other: string): boolean =>
    other.includes('**') || other.split('/').length > own.split('/').length;
  return [...new Set(patterns)]
    .filter((other) => fixedChars(other) > fixedChars(own) && isLonger(other) && beginsAlike(other))
    .sort();
}
