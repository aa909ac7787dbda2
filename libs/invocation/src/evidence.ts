import { Masker, namesToMask, readArguments } from '#arguments';
import type { ArgumentsPayload, OutcomeEntry, OutcomePayload } from '#audit';
import type { ContentBlock, Outcome } from '#contracts';
import { byteLength, jsonBytes, limits, type Failure } from '#kernel';
import type { Keyring } from '#platform';
import type { Snapshot } from '#snapshot';
import type { Admission } from './admit.js';
import type { CallRequest } from './call.js';
import { cutToFit } from './cut-to-fit.js';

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
  const known = snapshot.tools.get(request.tool)?.stable;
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
export function outcomeEntry(
  outcome: Outcome,
  masker: Masker,
  sending: Pick<OutcomeEntry, 'attempts' | 'upstreamStatus'>,
): OutcomeEntry {
  const { status, error, durationMs } = outcome;
  return { status, errorCode: error?.code, durationMs, ...sending, payload: maskOutcome(outcome, masker) };
}

function maskOutcome({ result, content, truncated, error }: Outcome, masker: Masker): OutcomePayload {
  const whole = result === undefined ? undefined : masker.maskReply(result);
  const stored = whole === undefined ? undefined : cutToFit(whole, limits.storedResultBytesMax);
  return {
    result: stored,
    content: content && boundContent(content),
    truncated: stored === whole ? truncated : true,
    error: error && maskFailure(error, masker),
  };
}

function maskFailure({ code, message, details }: Failure, masker: Masker): Failure {
  // Details first: a secret that they name is then hidden in the message, which may quote them.
  const maskedDetails = details === undefined ? undefined : masker.maskReply(details);
  return { code, message: masker.maskReply(message) as string, details: maskedDetails };
}

function boundContent(content: ContentBlock[]): ContentBlock[] {
  const bytes = jsonBytes(content);
  return bytes <= limits.storedResultBytesMax
    ? content
    : [{ type: 'text', text: `[${bytes} bytes of content, too large to store]` }];
}
