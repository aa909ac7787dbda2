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

/** Puts `fill`'s text, already encoded, in place of each `{name}`, and encodes what the admin left raw. */
export function fillTemplate(template: string, fill: (name: string) => string): string {
  if (/^[\w/.-]*$/.test(template)) return template;
  return template
    .split(placeholder)
    .map((part, index) =>
      index % 2 === 1 ? fill(part) : part.replace(/[^!-~]+|["<>`]/gu, encodeURIComponent),
    )
    .join('');
}
