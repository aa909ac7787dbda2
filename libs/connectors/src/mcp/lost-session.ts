import { newId, objectIn, readJson, textIn, type JsonObject } from '#kernel';
import type { RawReply } from '../outbound/send-request.js';

/** How the official servers say that they do not know a session. */
const sessionUnknown =
  /^((Bad Request|Not Found|Unauthorized): )?(session not found|no valid session id|server not initialized|could not find session)/i;

/**
 * Whether the server turned `message` away unread. Some say 400 where the specification says 404, and a tool's handler
 * that has run can cause either. Where the answer leaves a doubt, the session is lost only if a harmless request on it
 * is turned away too.
 */
export async function isForgotten(
  message: JsonObject,
  { status, bytes }: RawReply,
  hasSession: boolean,
  statusOf: (probe: JsonObject) => Promise<number | undefined>,
): Promise<boolean> {
  if (![400, 401, 404, 410].includes(status)) return false;
  const text = bytes.toString();
  const read = readJson(text, { lastKeyWins: true });
  const { id, error } = objectIn(read.ok ? read.value : null);
  const { code, message: words = text } = objectIn(error);
  // With no id, -32602 can be about the session's id.
  if (code === -32603 || (code === -32602 && (id === message.id || !hasSession))) return false;
  const plain = text === '' ? status === 404 : sessionUnknown.test(textIn(words));
  if (plain && hasSession && id !== message.id) return true;
  if (status === 401) return false;

  const { progressToken: _, ..._meta } = objectIn(objectIn(message.params)._meta);
  return (
    (await statusOf({ jsonrpc: '2.0', id: newId(), method: 'tools/list', params: { _meta } })) === status
  );
}
