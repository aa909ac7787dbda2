import type { BodyField } from '#contracts';
import { isObject, limits, writeJson, type Json, type Sentence } from '#kernel';
import { say } from '../sentences.js';

export type Spelling = Pick<BodyField, 'style' | 'explode' | 'json'>;
export type Pair = readonly [name: string, value: string];

/** Throws where an argument has no spelling that the upstream would read back as it is. */
export class Unspellable extends Error {
  constructor(readonly sentence: Sentence) {
    super(sentence.message);
  }
}

export const asText = (value: Json): string => (typeof value === 'string' ? value : writeJson(value));

export function percentEncode(text: string): string {
  if (!text.isWellFormed()) throw new Unspellable(say('lone_surrogate'));
  return encodeURIComponent(text);
}

type Encode = (text: string) => string;

const delimiters: Partial<Record<NonNullable<Spelling['style']>, string>> = {
  spaceDelimited: ' ',
  pipeDelimited: '|',
  tabDelimited: '\t',
};

/** An item that holds the delimiter would arrive as two, which no rule has seen. */
function join(items: readonly string[], delimiter: string, encode: Encode): string {
  const written = /^[,.;]$/.test(delimiter) ? delimiter : encode(delimiter);
  const encoded = items.map(encode);
  if (encoded.some((item) => item.includes(written)))
    throw new Unspellable(say('delimiter_in_item', { delimiter: JSON.stringify(delimiter) }));
  return encoded.join(written);
}

const membersOf = (value: Json): Pair[] =>
  Object.entries(value ?? {}).flatMap(([key, item]: [string, Json]) =>
    item === null ? [] : [[key, asText(item)] as const],
  );

const itemsOf = (value: Json): string[] | undefined =>
  Array.isArray(value) ? value.map(asText) : isObject(value) ? membersOf(value).flat() : undefined;

/** For a query, a form or a cookie. Values come out encoded, and names do not. */
export function spellAsPairs(name: string, value: Json, spelling: Spelling, encode: Encode): Pair[] {
  const { style = 'form', explode = style === 'form', json } = spelling;
  if (json) return [[name, encode(writeJson(value))]];
  if (value === null) return [];
  const items = itemsOf(value);
  if (!items) return [[name, encode(asText(value))]];
  // A long name before each of many items multiplies.
  if (name.length * items.length > 4 * limits.argumentsBytesMax)
    throw new Unspellable(say('too_many_named_items'));
  if (style === 'deepObject') {
    const members = Object.entries(value as Record<string, Json>);
    if (members.some(([key]) => /[[\]]/.test(key))) throw new Unspellable(say('bracket_in_key'));
    return members.flatMap(([key, item]) => spellAsPairs(`${name}[${key}]`, item, spelling, encode));
  }
  if (!explode && !delimiters[style]) checkMembers(value);
  if (!explode) return items.length === 0 ? [] : [[name, join(items, delimiters[style] ?? ',', encode)]];
  if (!isObject(value)) return items.map((text) => [name, encode(text)]);
  return Object.entries(value).flatMap(([key, item]) =>
    Array.isArray(item)
      ? spellAsPairs(key, item, {}, encode)
      : item === null
        ? []
        : [[key, encode(asText(item))] as const],
  );
}

/**
 * Many servers decode a list before they split it, so an item with a comma is one value or two. To rules it is made a
 * value of the wrong type, which no `allow` and every `deny` matches.
 */
export function withDoubtsShown(
  value: Json,
  { style = 'form', explode = style === 'form', json }: Spelling,
): Json {
  if (json || !Array.isArray(value) || (explode && style !== 'simple')) return value;
  return value.map((item) => (typeof item === 'string' && item.includes(',') ? {} : item));
}

/** Such a server would read a comma in a member as the start of another key. */
function checkMembers(value: Json): void {
  if (
    isObject(value) &&
    membersOf(value)
      .flat()
      .some((text) => text.includes(','))
  )
    throw new Unspellable(say('comma_in_member'));
}

/** For a path or a header. */
export function spellAsText(
  name: string,
  value: Json,
  { style = 'simple', explode, json }: Spelling,
  encode: Encode,
): string {
  const key = encode(name);
  const lead = style === 'label' ? '.' : style === 'matrix' ? `;${key}=` : '';
  const items = json ? undefined : itemsOf(value);
  if (!items) return lead + encode(json ? writeJson(value) : asText(value));
  if (!explode || style === 'simple') checkMembers(value);
  if (!explode) return lead + join(items, delimiters[style] ?? ',', encode);
  const between = style === 'label' ? '.' : style === 'matrix' ? ';' : ',';
  const parts = isObject(value)
    ? membersOf(value).map(([member, text]) => `${encode(member)}=${encode(text)}`)
    : items.map((text) => (style === 'matrix' ? `${key}=` : '') + encode(text));
  return (between === ',' ? '' : between) + join(parts, between, (text) => text);
}
