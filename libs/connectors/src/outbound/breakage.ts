import { codeOf } from '#kernel';

const causes: Readonly<Record<string, string>> = {
  ADDRESS_DENIED: "its address is denied by the gateway's outbound policy",
  REPLY_TOO_LARGE: 'its reply is larger than the gateway reads',
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'its host name is not known',
  EAI_AGAIN: 'its host name could not be looked up',
  ECONNRESET: 'the connection was reset',
  UND_ERR_SOCKET: 'the connection was closed',
  UND_ERR_CONNECT_TIMEOUT: 'connecting took too long',
};

/** Why a connection failed, in words that name no address. `lasting`: trying again cannot help. */
export function describeBreakage(error: unknown): { cause: string; lasting: boolean } {
  let inner = error;
  // fetch and the SDKs each wrap the socket's error in their own.
  while (inner instanceof Error && inner.cause !== undefined && codeOf(inner) === undefined)
    inner = inner.cause;
  const code = codeOf(inner) ?? (inner instanceof Error ? inner.name : 'an error');
  const cause = causes[code] ?? `the connection failed with ${code}`;
  return { cause, lasting: /DENIED|CERT|INVALID_ARG|TOO_LARGE/.test(code) };
}

export const replyTooLarge = (): Error =>
  Object.assign(new Error('The reply is too large.'), { code: 'REPLY_TOO_LARGE' });
