import { credentialFaults, type CredentialFault } from '#access';
import { keyEnded, type Refused } from './admit.js';

/** The refusal of a call whose key or claims are not accepted now. */
export function refuseCredential(fault: CredentialFault): Refused {
  if (fault === 'unknown' || fault === 'expired') return keyEnded;
  return {
    admitted: false,
    reason: fault === 'demo' ? 'key_ended' : 'not_granted',
    failure: { code: 'denied', message: `Nothing ran. ${credentialFaults[fault].message}` },
  };
}
