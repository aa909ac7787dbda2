import { Masker, namesToMask, readArguments } from '#arguments';
import type { ArgumentsPayload, OutcomeEntry, OutcomePayload } from '#audit';
import { bytesOf, type ContentBlock, type Outcome } from '#contracts';
import { byteLength, limits, type Failure, type JsonObject } from '#kernel';
import type { Keyring } from '#platform';
import type { Snapshot } from '#snapshot';
import type { Admission } from './admission/admit.js';
import type { CallRequest } from './call.js';
import type { Execution } from './execution/executor.js';
import { cutToFit } from './execution/cut-to-fit.js';

export interface Masked {
  readonly payload: ArgumentsPayload;
  /** Remembers the call's secrets, to hide them in its outcome too. */
  readonly masker: Masker;
}

/** The arguments as the record shows them. */
export function maskArguments(
  snapshot: Snapshot,
  keyring: Keyring,
  request: CallRequest,
  { version, args }: Admission,
): Masked {
  if (version && args) {
    const masker = new Masker(args.failure && namesToMask(version.secretNames));
    return {
      masker,
      payload: {
        arguments: masker.maskArguments(args.value, version.parameters.shape),
        repairs: args.repairs,
      },
    };
  }
  const read = readArguments(request.arguments);
  if (!read.ok) {
    // Text that cannot be parsed cannot be masked. The digest is keyed, so a short secret cannot be guessed from it.
    const digest = keyring.mac('digest', request.arguments).toString('hex');
    const unparsedArguments = { bytes: byteLength(request.arguments), digest, complaint: read.error.message };
    return { masker: new Masker(), payload: { unparsedArguments, repairs: [] } };
  }
  // Refused before its schema came into it: the model may have meant another tool than it named.
  const known = version ?? snapshot.tools.get(request.tool)?.stable;
  const masker = new Masker(known ? namesToMask(known.secretNames) : snapshot.secretNames);
  return {
    masker,
    payload: {
      arguments: masker.maskArguments(read.value.value, known?.parameters.shape),
      repairs: read.value.repairs,
    },
  };
}

/** The outcome as the record shows it. */
export function outcomeEntry({ outcome, attempts, degradedBy }: Execution, masker: Masker): OutcomeEntry {
  const { status, error, cached, durationMs } = outcome;
  return {
    status,
    errorCode: error?.code ?? degradedBy,
    cached,
    attempts,
    durationMs,
    payload: maskOutcome(outcome, masker),
  };
}

function maskOutcome(
  { status, result, content, truncated, notice, error }: Outcome,
  masker: Masker,
): OutcomePayload {
  const whole = result === undefined ? undefined : masker.maskReply(result);
  const stored = whole === undefined ? undefined : cutToFit(whole, limits.storedResultBytesMax);
  return {
    result: stored,
    content: content?.map((block) => storedBlock(block, masker)),
    truncated: stored === whole ? truncated : true,
    notice,
    // A refusal is in our own words, which quote no value.
    error: error && status !== 'refused' ? maskFailure(error, masker) : error,
  };
}

function maskFailure({ code, message, details }: Failure, masker: Masker): Failure {
  // Details first: a secret that they name is then hidden in the message, which may quote them.
  const maskedDetails = details === undefined ? undefined : masker.maskReply(details);
  return { code, message: masker.maskReply(message) as string, details: maskedDetails };
}

function storedBlock(block: ContentBlock, masker: Masker): ContentBlock {
  const data = bytesOf(block);
  if (data === undefined)
    return cutToFit(masker.maskReply(block as JsonObject), limits.storedResultBytesMax) as ContentBlock;
  const tooLarge = data.length > limits.storedResultBytesMax;
  if (!tooLarge && !masker.isEchoedIn(Buffer.from(data, 'base64'))) return block;
  const why = tooLarge ? 'too large to store' : 'not stored, since they hold a masked value';
  return { type: 'text', text: `[${Buffer.byteLength(data, 'base64')} bytes, ${why}]` };
}
