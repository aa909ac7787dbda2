import type { ContentBlock } from '#contracts';
import { isObject, readJson, setMember, writeJson, type Json, type JsonObject } from '#kernel';

/** Keeps only the dotted `paths` of a reply. */
export function pickFrom(value: Json, paths: readonly string[]): Json {
  return typeof value === 'string'
    ? pickInText(value, paths)
    : picked(
        value,
        paths.map((path) => path.split('.')),
      );
}

export function pickInBlock(block: ContentBlock, paths: readonly string[]): ContentBlock {
  if (block.type === 'text') return { ...block, text: pickInText(block.text, paths) };
  if (block.type !== 'resource' || block.resource.text === undefined) return block;
  return { ...block, resource: { ...block.resource, text: pickInText(block.resource.text, paths) } };
}

/** In text that is JSON as a whole, or else in each line that is. */
function pickInText(text: string, paths: readonly string[]): string {
  const asJson = (part: string): string | undefined => {
    const read = /^[[{].*[\]}]$/s.test(part.trim()) ? readJson(part, { lastKeyWins: true }) : undefined;
    return read?.ok ? writeJson(pickFrom(read.value, paths)) : undefined;
  };
  return asJson(text) ?? text.replace(/^[[{][^\r\n]*/gm, (line) => asJson(line) ?? line);
}

/** A path passes through lists, and applies to each item. */
function picked(value: Json, paths: readonly (readonly string[])[]): Json {
  if (paths.some((path) => path.length === 0)) return value;
  if (Array.isArray(value)) return value.map((item) => picked(item, paths));
  if (!isObject(value)) return value;
  const kept: JsonObject = {};
  for (const [key, item] of Object.entries(value)) {
    const below = paths.filter(([first]) => first === key).map((path) => path.slice(1));
    if (below.length > 0) setMember(kept, key, picked(item, below));
  }
  return kept;
}
