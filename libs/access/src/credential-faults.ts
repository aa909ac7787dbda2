import { fail, type Failure } from '#kernel';
import { say } from './sentences.js';

/** Why a key, a token or a session is not accepted now. */
export const credentialFaults = {
  unknown: fail('unauthenticated', say('key_unknown')).error,
  expired: fail('unauthenticated', say('key_expired')).error,
  demo: fail('unauthenticated', say('demo_only')).error,
  claims_left_out: fail('forbidden', say('claims_left_out')).error,
} as const satisfies Record<string, Failure>;

export type CredentialFault = keyof typeof credentialFaults;
