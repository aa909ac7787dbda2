import { createHash } from 'node:crypto';
import type { OutcomePayload } from '#audit';
import { bytesOf, type ContentBlock, type Whole } from '#contracts';
import { limits, writeJson, type Json, type JsonObject } from '#kernel';
import { cutToFit } from './cut-to-fit.js';

/** A masked outcome, as the record shows it. */
export function storedOutcome({
  result,
  content,
  headers,
  error,
  truncated,
  notice,
  steps,
}: OutcomePayload): OutcomePayload {
  const cuts: Cuts = {};
  const stored = result === undefined ? undefined : fitted(result, 'result', cuts);
  const blocks = content?.map((block, index) => fittedBlock(block, `content.${index}`, cuts));
  const wasCut = Object.keys(cuts).length > 0;
  return {
    result: stored,
    content: blocks,
    headers,
    truncated: wasCut || truncated,
    storedCut: wasCut ? cuts : undefined,
    notice,
    // What a step returned is in the step's own record, masked by the step's own rules.
    steps: steps?.map(({ id, tool, status: ended, invocationId }) => ({
      id,
      tool,
      status: ended,
      invocationId,
    })),
    error,
  };
}

type Cuts = Record<string, Whole>;

/** Of a value that is already masked, so that a secret cannot be guessed from its digest. */
export function wholeOf(value: Json | Buffer): Whole {
  const bytes = Buffer.isBuffer(value) ? value : Buffer.from(writeJson(value));
  return { bytes: bytes.length, sha256: createHash('sha256').update(bytes).digest('hex') };
}

function fitted(whole: Json, place: string, cuts: Cuts): Json {
  const stored = cutToFit(whole, limits.storedResultBytesMax);
  if (stored !== whole) cuts[place] = wholeOf(whole);
  return stored;
}

function fittedBlock(block: ContentBlock, place: string, cuts: Cuts): ContentBlock {
  const data = bytesOf(block);
  if (data === undefined)
    return { ...(fitted(block as JsonObject, place, cuts) as JsonObject), type: block.type } as ContentBlock;
  if (data.length <= limits.storedResultBytesMax) return block;
  cuts[place] = wholeOf(Buffer.from(data, 'base64'));
  return { type: 'text', text: `[${cuts[place].bytes} bytes, too large to store]` };
}
