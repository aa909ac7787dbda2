import { Masker, namesToMask, readArguments } from '#arguments';
import type { ArgumentsPayload } from '#audit';
import { byteLength } from '#kernel';
import type { Keyring } from '#platform';
import { secretNamesOf, type ServedVersion, type Snapshot } from '#snapshot';
import type { CallRequest } from '../call.js';
import type { Admission } from './admit.js';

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
