import { createHash } from 'node:crypto';
import { Masker, namesToMask, readArguments } from '#arguments';
import type { ArgumentsPayload, OutcomeEntry, OutcomePayload } from '#audit';
import { bytesOf, type ContentBlock, type Outcome, type Whole } from '#contracts';
import { byteLength, limits, writeJson, type Failure, type Json, type JsonObject } from '#kernel';
import type { Keyring } from '#platform';
import { secretNamesOf, type ServedVersion, type Snapshot } from '#snapshot';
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
  const namesOf = (served: ServedVersion): ReadonlySet<string> =>
    namesToMask(secretNamesOf(snapshot.tools, served));
  if (version && args) {
    const masker = new Masker(args.failure && namesOf(version));
    const passedOn = version.isWorkflow
      ? secretNamesOf(snapshot.tools, version).map((name) => ['**', name])
      : [];
    const shown = masker.maskArguments(args.value, version.parameters.shape, [
      ...passedOn,
      ...(request.hidden ?? []),
    ]);
    const paths = version.definition.result?.mask?.map((path) => path.split('.')) ?? [];
    return { masker: masker.withResultPaths(paths), payload: { arguments: shown, repairs: args.repairs } };
  }
  const read = readArguments(request.arguments);
  if (!read.ok) return withoutArguments(keyring, request, read.error.message);
  // Refused before its schema came into it: the model may have meant another tool than it named.
  const known = version ?? snapshot.tools.get(request.tool)?.stable;
  const masker = new Masker(known ? namesOf(known) : snapshot.secretNames);
  return {
    masker,
    payload: {
      arguments: masker.maskArguments(read.value.value, known?.parameters.shape, request.hidden),
      repairs: read.value.repairs,
    },
  };
}

/** For arguments that cannot be masked. The digest is keyed, so a short secret cannot be guessed from it. */
export function withoutArguments(keyring: Keyring, request: CallRequest, complaint: string): Masked {
  const digest = keyring.mac('digest', request.arguments).toString('hex');
  const unparsedArguments = { bytes: byteLength(request.arguments), digest, complaint };
  return { masker: new Masker(), payload: { unparsedArguments, repairs: [] } };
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
  { status, result, content, truncated, notice, error, steps }: Outcome,
  masker: Masker,
): OutcomePayload {
  const cuts: Cuts = {};
  const stored = result === undefined ? undefined : fitted(masker.maskResult(result), 'result', cuts);
  const blocks = content?.map((block, index) => storedBlock(block, masker, `content.${index}`, cuts));
  const wasCut = Object.keys(cuts).length > 0;
  return {
    result: stored,
    content: blocks,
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
    // A refusal is in our own words, which quote no value.
    error: error && status !== 'refused' ? maskFailure(error, masker) : error,
  };
}

function maskFailure({ code, message, details }: Failure, masker: Masker): Failure {
  // Details first: a secret that they name is then hidden in the message, which may quote them.
  const maskedDetails = details === undefined ? undefined : masker.maskReply(details);
  return { code, message: masker.maskReply(message) as string, details: maskedDetails };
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

function storedBlock(block: ContentBlock, masker: Masker, place: string, cuts: Cuts): ContentBlock {
  const data = bytesOf(block);
  if (data === undefined)
    return {
      ...(fitted(masker.maskReply(block as JsonObject), place, cuts) as JsonObject),
      type: block.type,
    } as ContentBlock;
  const bytes = Buffer.from(data, 'base64');
  const leftOut = (why: string): ContentBlock => ({ type: 'text', text: `[${bytes.length} bytes, ${why}]` });
  if (masker.isEchoedIn(bytes)) return leftOut('not stored, since they hold a masked value');
  if (data.length <= limits.storedResultBytesMax) return block;
  cuts[place] = wholeOf(bytes);
  return leftOut('too large to store');
}
