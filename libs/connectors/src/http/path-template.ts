import type { Sentence } from '#kernel';
import { say } from '../sentences.js';

const placeholder = /\{([^{}]+)\}/g;

export const placeholdersOf = (template: string): string[] =>
  template.includes('{') ? [...template.matchAll(placeholder)].map(([, name]) => name ?? '') : [];

export const isDotSegment = (segment: string): boolean => /^(\.|%2e){1,2}$/i.test(segment);

/** Why `template` cannot be used, if so. */
export function faultInTemplate(template: string): Sentence | undefined {
  const literal = template.replace(placeholder, 'x');
  if (template !== '' && !/^[/?]/.test(template)) return say('path_needs_slash');
  if (/[{}]/.test(literal)) return say('path_stray_brace', { example: '{name}' });
  if (/[#\\\p{Cc}\p{Surrogate}]/u.test(literal)) return say('path_bad_character');
  if (literal.split('?')[0]?.split('/').some(isDotSegment)) return say('path_dot_segment');
  return undefined;
}

/** A string as OData writes it: ('a'), eq 'it''s' or guid'1'. An apostrophe in a word opens none. */
const quoted = /(?<=^|[^\w}]|(?:[(=,+ ]|%2[08C]|%3D)\w*)'(?:[^'&]|'')*'/gi;

/** For each placeholder in turn, whether it stands between quotes. */
function quotedPlaceholders(template: string): boolean[] {
  if (!/'|%27/.test(template)) return [];
  const marked = template
    .replace(placeholder, '{}')
    .replaceAll('%27', "'")
    .replace(quoted, (text) => text.replaceAll('{}', "{'}"));
  return [...marked.matchAll(/\{'?\}/g)].map(([mark]) => mark !== '{}');
}

/** Puts `fill`'s text, already encoded, in place of each `{name}`, and encodes what the admin left raw. */
export function fillTemplate(template: string, fill: (name: string) => string): string {
  if (/^[\w/.-]*$/.test(template)) return template;
  const inQuotes = quotedPlaceholders(template);
  return template
    .split(placeholder)
    .map((part, index) => {
      if (index % 2 === 0) return part.replace(/[^!-~]+|["<>`]/gu, encodeURIComponent);
      // A lone quote would end the string, encoded or not.
      return inQuotes[(index - 1) / 2] ? fill(part).replaceAll("'", "''") : fill(part);
    })
    .join('');
}
