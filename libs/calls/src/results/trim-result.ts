import type { Body } from '#connectors';
import { bytesOf, type ContentBlock, type Outcome, type ResultPolicy } from '#contracts';
import { byteLength, formatBytes, jsonBytes, limits, mayFit, writeJsonOnce, type Json } from '#kernel';
import { cutToFit, detached } from './cut-to-fit.js';
import { pickFrom, pickInBlock } from './pick.js';
import { blockOfValue, textsOf, withoutMedia } from './structured-content.js';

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

  const value = pick ? pickFrom(body.value, pick) : body.value;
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
  const { pick, maxBytes } = policy;
  const room = { text: maxBytes ?? limits.resultBytesDefault, bytes: maxBytes ?? limits.binaryBytesDefault };
  const isStructured = typeof body.value === 'object' && body.value !== null;
  // The text would show what is picked away from the value.
  const given = pick
    ? body.content.flatMap((block) => (isStructured && block.type === 'text' ? [] : pickInBlock(block, pick)))
    : body.content;
  // Several blocks of JSON are no JSON together, so each is picked by itself.
  const isText = pick && !isStructured && body.value === textsOf(body.content).join('\n');
  const value = isText ? textsOf(given).join('\n') : body.value;
  const trim = (part: Json): Trimmed => trimResult(invocationId, { kind: 'value', value: part }, policy);
  const whole = trim(value);
  const { truncated } = whole;
  const brief = truncated ? withoutMedia(value, given) : value;
  const { result = null } = brief === value ? whole : trim(brief);

  // Text that spells the value would be cut at another place.
  const kept = isStructured && truncated ? blocksBeside(given, room.text) : given;
  const respelt = isStructured && textsOf(kept).length === 0;
  const shown = respelt ? withoutMedia(result, given) : null;
  const blocks = respelt ? [blockOfValue(shown, truncated), ...kept] : kept;

  const content: ContentBlock[] = [];
  let cut = false;
  for (const [index, block] of blocks.entries()) {
    const encoded = bytesOf(block) ?? '';
    const isValue = respelt && index === 0;
    const rest = jsonBytes(isValue ? shown : block.type === 'text' ? block.text : block) - encoded.length;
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

/** The blocks that say something else than a value of more than `bytes` does, such as a warning or a cursor. */
function blocksBeside(blocks: readonly ContentBlock[], bytes: number): readonly ContentBlock[] {
  const texts = textsOf(blocks);
  const isShort = (text: string): boolean => byteLength(text) < bytes / 2;
  const areShort = isShort(texts.join(''));
  // A list can come as a block for each item.
  const isOwn = (text: string): boolean => areShort || (texts.length <= 4 && isShort(text));
  return blocks.filter((block) => block.type !== 'text' || isOwn(block.text));
}

function blockOf(invocationId: string, mimeType: string, data: string): ContentBlock {
  const type = mimeType.split('/')[0];
  if (type === 'image' || type === 'audio') return { type, data, mimeType };
  return {
    type: 'resource',
    resource: { uri: `toolgate://invocations/${invocationId}`, mimeType, blob: data },
  };
}
