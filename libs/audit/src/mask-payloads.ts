import { Masker } from '#arguments';
import { bytesOf, type ContentBlock } from '#contracts';
import { mapMembers, paced, type Failure, type Json, type JsonObject } from '#kernel';
import type { ArgumentsPayload, OutcomePayload } from './entries.js';
import type { Transcript } from './run-entries.js';

// Payloads are masked as they are written, and again as they are read: an older release knew fewer secrets,
// and what it stored cannot change without breaking its seal.

/** `workflow` knows the secrets that a step may have been passed. */
export function maskArgumentsAgain<T extends Partial<ArgumentsPayload>>(
  stored: T,
  masker = new Masker(),
  workflow?: Masker,
): T {
  if (stored.arguments === undefined) return stored;
  if (workflow) masker.learnFrom(workflow);
  const shown = masker.maskArguments(stored.arguments);
  return { ...stored, arguments: workflow?.withoutEchoes(shown) ?? shown };
}

export function maskOutcome(payload: OutcomePayload, status: string, masker: Masker): OutcomePayload {
  const { result, content, headers, error } = payload;
  // A refusal is in our own words, which quote no value, unless an approver gave a reason.
  const isOurs = status === 'refused' && error?.code !== 'approval_rejected';
  const masked = { ...payload };
  if (result !== undefined) masked.result = masker.maskResult(result);
  if (content) masked.content = content.map((block) => maskBlock(block, masker));
  if (headers) masked.headers = masker.maskReply(headers) as typeof headers;
  if (error && !isOurs) masked.error = maskFailure(error, masker);
  return masked;
}

function maskBlock(block: ContentBlock, masker: Masker): ContentBlock {
  const data = bytesOf(block);
  if (data === undefined)
    return { ...(masker.maskReply(block as JsonObject) as JsonObject), type: block.type } as ContentBlock;
  const bytes = Buffer.from(data, 'base64');
  return masker.isEchoedIn(bytes)
    ? { type: 'text', text: `[${bytes.length} bytes, not stored, since they hold a masked value]` }
    : block;
}

function maskFailure({ code, message, details }: Failure, masker: Masker): Failure {
  // Details first: a secret that they name is then hidden in the message, which may quote them.
  const maskedDetails = details === undefined ? undefined : masker.maskReply(details);
  return { code, message: masker.maskReply(message) as string, details: maskedDetails };
}

export async function maskTranscript(transcript: Transcript, masker = new Masker()): Promise<Transcript> {
  const { messages, turns, parameters, error } = transcript;
  // Twice, since a later message can name a secret that an earlier one holds bare.
  for await (const message of paced([...messages, ...turns.flat()])) masker.maskReply(message);
  const lists: JsonObject[][] = [];
  for (const list of [messages, ...turns]) {
    const copies: JsonObject[] = [];
    for await (const message of paced(list))
      copies.push(
        mapMembers(message, (value, key): Json => (key === 'role' ? value : masker.maskReply(value))),
      );
    lists.push(copies);
  }
  return {
    messages: lists.shift() ?? [],
    parameters: masker.maskReply(parameters) as JsonObject,
    turns: lists,
    error: error && maskFailure({ code: error.code, message: error.message }, masker),
  };
}
