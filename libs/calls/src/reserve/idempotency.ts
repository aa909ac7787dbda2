import { readArguments } from '#arguments';
import { canonicalJson } from '#kernel';
import type { Keyring } from '#platform';
import type { CallRequest } from '../call.js';
import type { Decision } from '../decide/decide.js';
import type { OpenCall } from '../open-call.js';

/** Keyed digests, so that neither the key nor the arguments can be guessed from the database. */
export interface IdempotencyDigests {
  /** Its own comes first. */
  readonly keys: readonly string[];
  /** Of the arguments as written and as repaired. A new version can change the second and never the first. */
  readonly fingerprint: string;
}

export function digestsOf(
  keyring: Keyring,
  request: CallRequest,
  { entry: { principal, endUser }, admission }: Decision,
): IdempotencyDigests | undefined {
  if (request.idempotencyKey === undefined) return undefined;
  const digest = (...parts: unknown[]): string => keyring.mac('digest', canonicalJson(parts)).toString('hex');
  const asWritten = (): unknown => {
    const written = readArguments(request.arguments);
    return written.ok ? written.value.value : request.arguments;
  };
  const { args } = admission;
  const changed = args && (args.repairs.length > 0 || args.aliased);
  const forms = !args ? [asWritten()] : changed ? [asWritten(), args.value] : [args.value];
  return {
    keys: [request.idempotencyKey, ...(request.otherKeys ?? [])].map((key) =>
      digest(principal, endUser, key),
    ),
    fingerprint: forms.map((form) => digest(request.tool, form)).join(' '),
  };
}

export const isRepeatOf = (first: OpenCall, { fingerprint }: IdempotencyDigests): boolean =>
  fingerprint.split(' ').some((digest) => first.fingerprint?.includes(digest));
