import type { Body } from '#connectors';
import { bytesOf, type ContentBlock, type Outcome, type ResultPolicy } from '#contracts';
import {
  byteLength,
  formatBytes,
  isObject,
  jsonBytes,
  limits,
  mayFit,
  setMember,
  writeJson,
  writeJsonOnce,
  type Json,
  type JsonObject,
} from '#kernel';
import { cutToFit, detached } from './cut-to-fit.js';

type Trimmed = Pick<Outcome, 'result' | 'content' | 'truncated'>;

/** Room for the words that tell a model that its result was cut. */
const noticeBytes = 32;

/** Keeps a long reply from flooding the model. */
export function trimResult(invocationId: string, body: Body, { pick, maxBytes }: ResultPolicy = {}): Trimmed {
  const bytesMax = maxBytes ?? limits.resultBytesDefault;
  const leftOut = (what: string): Trimmed => ({
    result: cutToFit(`[cut: ${what}]`, bytesMax),
    truncated: true,
  });

  if (body.kind === 'blocks') return trimBlocks(invocationId, body, { pick, maxBytes });
  if (body.kind === 'binary') {
    // Part of an image or an archive is of no use.
    const binaryMax = maxBytes ?? limits.binaryBytesDefault;
    if (body.partial || body.bytes.length > binaryMax)
      return leftOut(`${body.mimeType} of more than ${formatBytes(binaryMax)}`);
    return { result: null, content: [blockOf(invocationId, body.mimeType, body.bytes.toString('base64'))] };
  }
  // Its start would show the fields that `pick` is there to leave out.
  if (body.partial && pick)
    return leftOut(`the reply is larger than ${formatBytes(limits.replyBytesMax)}; ask for less`);

  const value = pick
    ? picked(
        body.value,
        pick.map((path) => path.split('.')),
      )
    : body.value;
  if (!body.partial && mayFit(value, bytesMax)) {
    const result = pick ? detached(value) : value;
    if (byteLength(writeJsonOnce(result)) <= bytesMax) return { result };
  }
  const result = cutToFit(value, bytesMax - noticeBytes);
  writeJsonOnce(result);
  return { result, truncated: true };
}

/** Text and bytes each have their budget over all blocks. */
function trimBlocks(invocationId: string, body: Body & { kind: 'blocks' }, policy: ResultPolicy): Trimmed {
  const { value } = body;
  const { result = null, truncated } = trimResult(invocationId, { kind: 'value', value }, policy);
  // The text would show what was left out of the value that it spells.
  const respelt =
    typeof value === 'object' &&
    value !== null &&
    (policy.pick !== undefined || truncated || body.content.every(({ type }) => type !== 'text'));
  const blocks: readonly ContentBlock[] = respelt
    ? [
        { type: 'text', text: writeJson(truncated ? { truncated, result } : result) },
        ...body.content.filter(({ type }) => type !== 'text'),
      ]
    : body.content;

  const room = {
    text: policy.maxBytes ?? limits.resultBytesDefault,
    bytes: policy.maxBytes ?? limits.binaryBytesDefault,
  };
  const content: ContentBlock[] = [];
  let cut = false;
  for (const [index, block] of blocks.entries()) {
    const encoded = bytesOf(block) ?? '';
    const isValue = respelt && index === 0;
    const rest = jsonBytes(isValue ? result : block.type === 'text' ? block.text : block) - encoded.length;
    // Its type and such count as bytes, so that text which fills its own budget costs no image.
    const frame = encoded ? Math.min(rest, 100) : 0;
    const bytes = Buffer.byteLength(encoded, 'base64') + frame;
    const text = rest - frame;
    if (text <= room.text && bytes <= room.bytes) {
      content.push(block);
      room.text -= text;
      room.bytes -= bytes;
    } else if (!cut) {
      cut = true;
      const start = block.type === 'text' ? cutToFit(block.text, room.text) : null;
      content.push({
        type: 'text',
        text: typeof start === 'string' ? start : '[cut: there was more than the result may hold]',
      });
      if (block.type === 'text') room.text = 0;
    }
  }
  return { result, content, truncated: truncated ?? (cut || undefined) };
}

function blockOf(invocationId: string, mimeType: string, data: string): ContentBlock {
  const type = mimeType.split('/')[0];
  if (type === 'image' || type === 'audio') return { type, data, mimeType };
  return {
    type: 'resource',
    resource: { uri: `toolgate://invocations/${invocationId}`, mimeType, blob: data },
  };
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
