import { codeOf } from '#kernel';
import { say } from '../sentences.js';

const causes: Readonly<Record<string, string>> = {
  ADDRESS_DENIED: say('address_denied').message,
  REPLY_TOO_LARGE: say('reply_too_large').message,
  ECONNREFUSED: say('connection_refused').message,
  ENOTFOUND: say('host_unknown').message,
  EAI_AGAIN: say('host_lookup_failed').message,
  ECONNRESET: say('connection_reset').message,
  UND_ERR_SOCKET: say('connection_closed').message,
  UND_ERR_CONNECT_TIMEOUT: say('connect_timeout').message,
};

/** Why a connection failed, in words that name no address. `lasting`: trying again cannot help. */
export function describeBreakage(error: unknown): { cause: string; lasting: boolean } {
  let inner = error;
  // fetch and the SDKs each wrap the socket's error in their own.
  while (inner instanceof Error && inner.cause !== undefined && codeOf(inner) === undefined)
    inner = inner.cause;
  const code = codeOf(inner) ?? (inner instanceof Error ? inner.name : 'an error');
  const cause = causes[code] ?? say('connection_failed', { code }).message;
  return { cause, lasting: /DENIED|CERT|INVALID_ARG|TOO_LARGE/.test(code) };
}

export const replyTooLarge = (): Error =>
  Object.assign(new Error('The reply is too large.'), { code: 'REPLY_TOO_LARGE' });
