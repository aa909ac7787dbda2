import { lowerBounds, upperBounds } from '#arguments';
import { canonicalJson, compareNumbers, isNumber, type Json } from '#kernel';
import { sameValues, type Edits } from './find-edits.js';
import type { Outline } from './outline.js';

const annotation = /^(description|title|default|examples?|deprecated|writeOnly|\$comment|\$schema|x-.*)$/;

/** Keywords that limit values of one type, and let all others pass. */
const typeLimitedBy: readonly (readonly [RegExp, string])[] = [
  [/^(minimum|maximum|exclusiveM..imum|multipleOf)$/, 'number'],
  [/^(m..Length|pattern)$/, 'string'],
  [/^(m..Items|m..Contains|uniqueItems)$/, 'array'],
  [/^m..Properties$/, 'object'],
];

/** The values that a keyword should have, where an admin edited it. Undefined where the source's change clashes with that. */
export function mergeKeyword(keyword: string, { base, edited }: Edits, offered: Outline): Json[] | undefined {
  const [old = [], own = [], fresh = []] = [base, edited, offered].map((outline) =>
    outline.valuesOf(keyword),
  );
  if (annotation.test(keyword) || sameValues(own, fresh)) return own;
  if (own.length > 0 && escapes(keyword, base, offered)) return undefined;
  if (fresh.length === 0 || sameValues(old, fresh)) return own;
  // A password keeps its mask as writeOnly, beside the source's new format.
  if (own.length === 0 || (keyword === 'format' && own.includes('password'))) return fresh;

  const both = [...own, ...fresh];
  if (keyword === 'enum') {
    const lists = both.map((list) => new Set([list].flat().map(canonicalJson)));
    const common = [own[0] ?? []]
      .flat()
      .filter((value) => lists.every((list) => list.has(canonicalJson(value))));
    return common.length > 0 ? [common] : undefined;
  }
  if (!both.every(isNumber)) return undefined;
  const rising = both.sort(compareNumbers);
  if (upperBounds.includes(keyword)) return rising.slice(0, 1);
  return lowerBounds.includes(keyword) ? rising.slice(-1) : undefined;
}

/** Whether the argument now takes a type that the limit says nothing of, as when a number becomes a string. */
function escapes(keyword: string, base: Outline, offered: Outline): boolean {
  const limited = typeLimitedBy.find(([names]) => names.test(keyword))?.[1];
  if (!limited) return false;
  const typesOf = ({ types, branches }: Outline): string[] =>
    types ?? (branches.length > 0 ? branches.flatMap((branch) => branch.types ?? 'any') : ['any']);
  const [had, has] = [typesOf(base), typesOf(offered)];
  if (!has.includes(limited) && !has.includes('any')) return had.includes(limited) || had.includes('any');
  return !had.includes('any') && has.some((type) => type !== limited && !had.includes(type));
}
