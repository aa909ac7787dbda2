import type { JSONRPCMessage, Transport, TransportSendOptions } from '@modelcontextprotocol/client';
import {
  isObject,
  limits,
  MemoryEstimate,
  readJsonPaced,
  type Json,
  type JsonObject,
  type Result,
  type Signal,
} from '#kernel';
import type { Holding } from '#platform';
import type { Exchange, OnBehalf } from '../exchange.js';
import { readInTurn } from '../large-replies.js';
import type { HeaderMap } from '../outbound/headers.js';

/** One request of ours, and what became of it. */
export interface Errand {
  readonly signal: Signal;
  readonly holding?: Holding;
  readonly call?: { readonly onBehalf: OnBehalf; readonly invocationId: string };
  readonly headers?: HeaderMap;
  sent: boolean;
  /** The JSON-RPC response, whole and with exact numbers. */
  answer?: JsonObject;
  failure?: Exchange;
  /** The server turned it away unread, for a session or a revision that it no longer knows. */
  forgotten?: boolean;
  secrets?: readonly string[];
}

/**
 * A transport for the official client. The SDK's own round large numbers, read without bound, and cannot tell whether a
 * request left, on which the fate of a write depends.
 */
export abstract class Channel implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  /** By the relatedRequestId that each was sent with. */
  readonly errands = new Map<string, { errand: Errand; id?: Json }>();
  /** Why the last request of the client's own failed, as in a handshake. */
  failure?: Exchange;
  closed = false;
  private readonly reading = new Set<Promise<unknown>>();

  /** The server may remember one request in the next: it gave a session, or is a process of ours. */
  abstract readonly keepsState: boolean;

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;
  protected abstract deliver(message: JsonObject, errand: Errand | undefined): Promise<void>;

  isUsable(): boolean {
    return !this.closed;
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const own =
      'id' in message && 'method' in message
        ? this.errands.get(String(options?.relatedRequestId))
        : undefined;
    if (own && 'id' in message) own.id = message.id;
    return this.deliver(message as JsonObject, own?.errand);
  }

  /** A message was dropped, since it would not fit in memory once parsed. */
  protected onTooLarge(): void {}

  /** Settles once every message that has arrived by now is read. */
  async allRead(): Promise<void> {
    await Promise.all(this.reading);
  }

  /** Reads `text` once `earlier` has settled. Returns the ids of its responses. What is not JSON-RPC is passed over, as a server's stray output. */
  protected receive(text: string, earlier: Promise<unknown>): Promise<Json[]> {
    const read: Promise<Json[]> = earlier
      .then(() => this.read(text))
      .catch(() => [])
      .finally(() => this.reading.delete(read));
    this.reading.add(read);
    return read;
  }

  private read(text: string): Promise<Json[]> {
    return readInTurn(text.length, async (breathe) => {
      const parsed = text.length > limits.heldBytesEach ? new MemoryEstimate(1).of(Buffer.from(text)) : 0;
      await breathe();
      if (parsed <= limits.heldBytesMax)
        return this.handOn(await readJsonPaced(text, { lastKeyWins: true }), parsed);
      this.onTooLarge();
      return [];
    });
  }

  private handOn(read: Result<Json, unknown>, parsed: number): Json[] {
    return (read.ok ? [read.value].flat() : []).filter(isObject).flatMap((message) => {
      const { id, method } = message;
      if (id === undefined || method !== undefined) {
        this.onmessage?.(message as JSONRPCMessage);
        return [];
      }
      const own = [...this.errands.values()].find((waiting) => waiting.id === id);
      if (own) own.errand.answer = message;
      own?.errand.holding?.add(parsed);
      // The client would refuse a whole list over one bad tool, so it only hears that the request is over.
      const heard = own ? { jsonrpc: '2.0', id, error: { code: 0, message: 'Answered.' } } : message;
      // It handles notifications a moment later, and drops progress that is handled after the response.
      setImmediate(() => this.onmessage?.(heard as JSONRPCMessage));
      return [id];
    });
  }
}
