import { hideEchoes } from '#arguments';
import { isObject, limits, objectIn, shorten, storable, textIn, writeJson, type Json } from '#kernel';
import { complaintIn, type Exchange } from '../exchange.js';
import { say } from '../sentences.js';

export type Reply = Exchange & { kind: 'reply' };

/** What a JSON-RPC error says. Its message is often only "Invalid params", with the reason in `data`. */
export function wordsOfError(error: Json | undefined): string {
  const { message = error, data } = objectIn(error);
  const [words, reason] = [
    textIn(message),
    complaintIn(data) ?? (isObject(data) || Array.isArray(data) ? writeJson(data) : ''),
  ];
  return words.includes(reason) ? words : words ? `${words}: ${reason}` : reason;
}

/** One short line, to go inside a sentence. Secrets are hidden first, since a cut could leave half of one. */
export const quote = (words: string, secrets: readonly string[] = []): string =>
  storable(shorten(textIn(hideEchoes(words, secrets)).trim(), limits.mcpQuoteCharsMax))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/[.。]$/, '');

/** What an HTTP reply says. It has lost its secrets already. */
export function wordsOfReply({ body }: Reply): string {
  const value = body.kind === 'value' ? body.value : null;
  const { jsonrpc, error } = objectIn(value);
  return quote((jsonrpc && wordsOfError(error)) || (complaintIn(value) ?? ''));
}

export const isRedirect = ({ status = 200 }: Reply): boolean => status >= 300 && status < 400;

/** The cause of a failed handshake or listing. */
export function causeOfRefusal(reply: Reply, code: 'handshake_refused' | 'upstream_answered'): string {
  const [status, words] = [String(reply.status), wordsOfReply(reply)];
  if (!words) return say(code, { status }).message;
  return isRedirect(reply)
    ? say('mcp_redirected', { status, target: words }).message
    : say(`${code}_saying`, { status, words }).message;
}
