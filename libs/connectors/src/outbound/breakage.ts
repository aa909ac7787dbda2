import { codeOf, type Sentence } from '#kernel';
import { say } from '../sentences.js';

/** A fault that we name ourselves. `lasting`: trying again cannot help. */
export class OutboundError extends Error {
  readonly code: string = 'OUTBOUND';

  constructor(
    cause: Sentence,
    readonly lasting = true,
  ) {
    super(cause.message);
  }
}

const transient: Readonly<Record<string, Sentence>> = {
  ECONNREFUSED: say('connection_refused'),
  ENOTFOUND: say('host_unknown'),
  EAI_AGAIN: say('host_lookup_failed'),
  ECONNRESET: say('connection_reset'),
  UND_ERR_SOCKET: say('connection_closed'),
  UND_ERR_CONNECT_TIMEOUT: say('connect_timeout'),
  UND_ERR_HEADERS_TIMEOUT: say('connect_timeout'),
};

/** By OpenSSL's and Node's codes. The first that fits counts. */
const permanent: readonly (readonly [RegExp, (code: string) => Sentence])[] = [
  [/^ADDRESS_DENIED$/, () => say('address_denied')],
  [
    /SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|^CERT_(UNTRUSTED|SIGNATURE)/,
    () => say('certificate_untrusted'),
  ],
  [/^CERT_HAS_EXPIRED$/, () => say('certificate_expired')],
  [/^CERT_NOT_YET_VALID$/, () => say('certificate_not_yet_valid')],
  [/ALTNAME_INVALID$/, () => say('certificate_for_other_host')],
  [/_ALERT_CERTIFICATE_REQUIRED$/, () => say('client_certificate_required')],
  [/_ALERT_(\w*CERTIFICATE|UNKNOWN_CA|DECRYPT_ERROR)/, (code) => say('client_certificate_refused', { code })],
  [/_ALERT_HANDSHAKE_FAILURE$/, () => say('tls_handshake_refused')],
  [/WRONG_VERSION_NUMBER$|PACKET_LENGTH_TOO_LONG$/, () => say('not_tls')],
  [
    /CERT|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH|PROTOCOL_VERSION$|UNSUPPORTED_PROTOCOL$|_TOO_(SMALL|WEAK)$|LEGACY_RENEG/,
    (code) => say('tls_failed', { code }),
  ],
  [/DENIED|INVALID_ARG/, (code) => say('connection_failed', { code })],
];

/** Why a connection failed, in words that name no address. */
export function describeBreakage(error: unknown): { cause: string; lasting: boolean } {
  let inner = error;
  // fetch and the SDKs each wrap the socket's error in their own.
  while (inner instanceof Error && inner.cause !== undefined && codeOf(inner) === undefined)
    inner = inner.cause;
  if (inner instanceof OutboundError) return { cause: inner.message, lasting: inner.lasting };
  const code = codeOf(inner) ?? (inner instanceof Error ? inner.name : 'an error');
  const named = permanent.find(([pattern]) => pattern.test(code))?.[1](code);
  return named
    ? { cause: named.message, lasting: true }
    : { cause: (transient[code] ?? say('connection_failed', { code })).message, lasting: false };
}

export const replyTooLarge = (): Error => new OutboundError(say('reply_too_large'));

export const addressDenied = (): Error =>
  Object.assign(new Error('The outbound policy denies this address.'), { code: 'ADDRESS_DENIED' });
