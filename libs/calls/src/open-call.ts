import type { SsoUser } from '#access';
import type { SecretPath } from '#arguments';
import type { Invocation, Outcome } from '#contracts';
import { readStored, writeJson } from '#kernel';
import type { Keyring } from '#platform';
import type { CallContext, CallRequest } from './call.js';
import type { CallState } from './lifecycle.js';

/** A call that was accepted, with its working state less its exact arguments. */
export interface OpenCall extends CallState {
  readonly id: string;
  readonly principal: string;
  readonly endUser: string | null;
  readonly keyId: string | null;
  readonly tool: string;
  readonly version: number;
  /** It has no row in open_calls, since nothing needs to find it again. */
  readonly plain?: boolean;
  /** Of its arguments, where it has an Idempotency-Key. */
  readonly fingerprint: string | null;
  /** The rate windows in which it was counted. */
  readonly rates: readonly string[] | null;
  /** By this process's monotonic clock. */
  readonly arrivedAt: number;
  readonly acceptedAt: number;
  /** Set where this process ended it. Any other reads the encrypted copy. */
  readonly outcome?: KeptOutcome;
  readonly encryptedOutcome?: string | null;
}

/** A plain call that has not begun. It has every member, since V8 copies an object quickly only if none is added. */
export const newCall: OpenCall = {
  id: '',
  principal: '',
  endUser: null,
  keyId: null,
  tool: '',
  version: 0,
  plain: true,
  fingerprint: null,
  rates: null,
  arrivedAt: NaN,
  acceptedAt: NaN,
  outcome: undefined,
  encryptedOutcome: undefined,
  status: 'running',
  effect: 'write',
  inline: true,
  parentId: null,
  queueTimeoutMs: 0,
  claimCount: 0,
  unsentClaims: 0,
  approved: false,
  cancelling: false,
  overdue: false,
  predatesFailover: false,
  suspensions: null,
  awaits: null,
  leftMs: null,
  paused: false,
  polling: false,
};

/** Work that an upstream accepted with a 202. */
export interface UpstreamJob {
  readonly url: string;
  /** Of the 202, for a caller who must be told that its end is unknown. */
  readonly headers?: Outcome['headers'];
  /** Those that the call was sent with. The job's result can echo them after they were replaced. */
  readonly secrets?: readonly string[];
}

/** What a call needs, besides its arguments, to go on in another process. */
export interface KeptContext extends Pick<CallRequest, 'plan' | 'hidden' | 'trial'> {
  readonly sso?: SsoUser;
  readonly job?: UpstreamJob;
  readonly origin: Pick<CallContext, 'protocol' | 'traceId' | 'traceparent' | 'runId'>;
}

export type KeptOutcome = Outcome & { readonly secrets?: readonly SecretPath[]; readonly freesKey?: boolean };

export const waitsForPerson = ({ status, paused }: OpenCall): boolean =>
  status === 'awaiting_approval' || (status === 'queued' && paused);

export type EncryptedPart = 'arguments' | 'context' | 'outcome';

export const encryptPart = (
  keyring: Keyring,
  id: string,
  part: EncryptedPart,
  value: object | string,
): string => keyring.encrypt(typeof value === 'string' ? value : writeJson(value), `call ${id} ${part}`);

export function decryptPart(keyring: Keyring, id: string, part: EncryptedPart, encrypted: string): string {
  const text = keyring.decrypt(encrypted, `call ${id} ${part}`);
  if (text === undefined) throw new Error(`The ${part} of ${id} cannot be decrypted.`);
  return text;
}

const stepIsHeld =
  'One of its steps waits for a person to approve it. Tell the user so, and do not call the tool again.';

/** Where a record masks the result of a workflow or a step. A symbol, so that no reply carries it. */
export const secretPlaces = Symbol('secret places');
/** Set where a repeat of the call would be a new call. */
export const keyFreed = Symbol('key freed');
export type Traced = Invocation & {
  readonly [secretPlaces]?: readonly SecretPath[];
  readonly [keyFreed]?: boolean;
};

/** The call as its caller is shown it. */
export function invocationOf(keyring: Keyring, call: OpenCall): Traced {
  const { id, tool, version, status, paused, encryptedOutcome } = call;
  const kept =
    call.outcome ??
    (encryptedOutcome && readStored<KeptOutcome>(decryptPart(keyring, id, 'outcome', encryptedOutcome)));
  if (!kept)
    return { id, tool, version, status, ...(status === 'queued' && paused && { notice: stepIsHeld }) };
  const { secrets, freesKey, ...outcome } = kept;
  return Object.assign({ id, tool, version }, outcome, { [secretPlaces]: secrets, [keyFreed]: freesKey });
}
