import { Aliases, Masker, NameRestorer, namesToMask, readArguments } from '#arguments';
import type { ArgumentsPayload } from '#audit';
import { byteLength } from '#kernel';
import type { Keyring } from '#platform';
import { aliasesOf, secretNamesOf, versionsOf, type ServedVersion, type Snapshot } from '#snapshot';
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
  const { tools } = snapshot;
  // During a rollout, arguments that do not fit may have been written for the other version.
  const namesOf = (served: ServedVersion): ReadonlySet<string> =>
    namesToMask([served, ...versionsOf(tools, request.tool)].flatMap((each) => secretNamesOf(tools, each)));
  if (version && args) {
    const masker = new Masker(args.failure && namesOf(version));
    const passedOn = version.isWorkflow ? secretNamesOf(tools, version).map((name) => ['**', name]) : [];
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
  const tool = tools.get(request.tool);
  const known = version ?? tool?.stable;
  // A step's `hidden` paths follow its names as they are.
  const aliases = tool && known && !request.parent ? aliasesOf(tool, known) : Aliases.none;
  const value = new NameRestorer(aliases).restore(read.value.value);
  const masker = new Masker(known ? namesOf(known) : snapshot.secretNames);
  return {
    masker,
    payload: {
      arguments: masker.maskArguments(value, known?.parameters.shape, request.hidden),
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
