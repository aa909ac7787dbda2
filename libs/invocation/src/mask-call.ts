import { createHash } from 'node:crypto';
import { Masker, namesToMask, readArguments } from '#arguments';
import { maskOutcome, type ArgumentsPayload, type OutcomeEntry, type OutcomePayload } from '#audit';
import { bytesOf, type ContentBlock, type Outcome, type Whole } from '#contracts';
import { byteLength, limits, writeJson, type Json, type JsonObject } from '#kernel';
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
    payload: storedOutcome(outcome, masker),
  };
}

function storedOutcome(
  { status, truncated, notice, steps, ...exact }: Outcome,
  masker: Masker,
): OutcomePayload {
  const { result, content, error } = maskOutcome(exact, status, masker);
  const cuts: Cuts = {};
  const stored = result === undefined ? undefined : fitted(result, 'result', cuts);
  const blocks = content?.map((block, index) => fittedBlock(block, `content.${index}`, cuts));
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
