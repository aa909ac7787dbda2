import type { Failure } from '#kernel';

/** Why a key, a token or a session is not accepted now. */
export const credentialFaults = {
  unknown: { code: 'unauthenticated', message: 'The key is not known, or was revoked.' },
  expired: { code: 'unauthenticated', message: 'The key has expired.' },
  demo: {
    code: 'unauthenticated',
    message:
      "The demo's keys, links and sessions work only with --demo, and this server was started without it. Use a key that an owner issued.",
  },
  claims_left_out: {
    code: 'forbidden',
    message:
      "The identity provider left this person's groups, or another claim, out of the token, as it does when there are too many. So the limits that apply to them are not known. Have the provider send only the groups that are assigned to this application, and sign in again.",
  },
} as const satisfies Record<string, Failure>;

export type CredentialFault = keyof typeof credentialFaults;
