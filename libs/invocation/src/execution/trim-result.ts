import type { Body } from '#connectors';
import type { ContentBlock, Outcome, ResultPolicy } from '#contracts';
import { formatBytes, isObject, jsonBytes, limits, setMember, type Json, type JsonObject } from '#kernel';
import { cutToFit } from './cut-to-fit.js';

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
  if (jsonBytes(value) <= bytesMax && !body.partial) return { result: value };
  return { result: cutToFit(value, bytesMax - noticeBytes), truncated: true };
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
