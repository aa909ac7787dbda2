import { bytesOf, type ContentBlock } from '#contracts';
import {
  canonicalJson,
  changeItems,
  changeMembers,
  isObject,
  objectIn,
  readJson,
  writeJson,
  type Json,
} from '#kernel';
import { cutMark } from './cut-to-fit.js';

export const textsOf = (content: readonly ContentBlock[]): string[] =>
  content.flatMap((block) => (block.type === 'text' ? [block.text] : []));

function spells(text: string, value: Json): boolean {
  if (text === value) return true;
  const read = readJson(text, { lastKeyWins: true });
  return read.ok && canonicalJson(read.value) === canonicalJson(value);
}

function isSpelt(texts: readonly string[], value: Json): boolean {
  const whole = texts.join('\n');
  if (whole === value || (typeof value === 'object' && whole.includes(writeJson(value)))) return true;
  if (spells(whole, value) || (texts.length > 1 && texts.some((text) => spells(text, value)))) return true;
  // Servers wrap what is no object, as in { "result": "7 crates" }, and give a list a block for each item.
  const members = isObject(value) ? Object.values(value) : [];
  if (isObject(value) && members.length === 0) return true;
  const [inner = null] = members;
  if (members.length !== 1 || texts.length === 0) return false;
  return (
    spells(whole, inner) ||
    (Array.isArray(inner) &&
      inner.length === texts.length &&
      inner.every((item, index) => spells(texts[index] ?? '', item)))
  );
}

/** Servers repeat an image in their structured value, and as text it would only flood a model. */
export function withoutMedia(value: Json, content: readonly ContentBlock[]): Json {
  const media = new Set(content.flatMap((block) => bytesOf(block) || []));
  const strip = (part: Json): Json => {
    if (typeof part === 'string') return media.has(part) ? cutMark : part;
    if (Array.isArray(part)) return changeItems(part, strip);
    return isObject(part) ? changeMembers(part, strip, (key) => key) : part;
  };
  return media.size > 0 ? strip(value) : value;
}

/** An MCP tool's blocks, and then its structured value, unless their text already spells that. */
export function withStructured(
  content: readonly ContentBlock[],
  result: Json | undefined,
  truncated?: boolean,
): readonly ContentBlock[] {
  // Without a structured value, the result is the text itself, which is cut at another place.
  if (result === undefined || result === null || (truncated && typeof result === 'string')) return content;
  const [texts, shown] = [textsOf(content), withoutMedia(result, content)];
  return isSpelt(texts, shown) || (shown !== result && isSpelt(texts, result))
    ? content
    : [...content, blockOfValue(shown, truncated)];
}

export const blockOfValue = (result: Json, truncated?: boolean): ContentBlock => ({
  type: 'text',
  text: writeJson(truncated ? { truncated, result } : result),
});

/** The words of an MCP tool that failed, where the error's details hold only its structured value. */
export function unsaidText(
  content: readonly ContentBlock[] = [],
  details: Json | undefined,
): string | undefined {
  const [texts, { body }] = [textsOf(content), objectIn(details)];
  return isObject(body) && texts.length > 0 && !isSpelt(texts, body) ? texts.join('\n') : undefined;
}
