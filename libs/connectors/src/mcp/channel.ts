import type { JSONRPCMessage, Transport, TransportSendOptions } from '@modelcontextprotocol/client';
import {
  isObject,
  limits,
  MemoryEstimate,
  objectIn,
  readJsonPaced,
  type Json,
  type JsonObject,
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

/** A request that waits for its response. One of the client's own, as in a handshake, has no errand. */
export interface Pending {
  readonly errand?: Errand;
  id?: string;
  answered?: boolean;
  onAnswer?: () => void;
}

/** Some servers give a number back as a string. */
const keyOf = (id: Json | undefined): string | undefined =>
  typeof id === 'string' || typeof id === 'number' ? String(id) : undefined;

/**
 * A transport for the official client. The SDK's own round large numbers, read without bound, and cannot tell whether a
 * request left, on which the fate of a write depends.
 */
export abstract class Channel implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  /** By the relatedRequestId that each was sent with. */
  readonly errands = new Map<string, Pending>();
  /** Why the last request of the client's own failed, as in a handshake. */
  failure?: Exchange;
  closed = false;
  /** The error with which the server answered that request. */
  refusal?: Json;
  private handshake?: Pending;
  private answersInFlight = 0;
  private readonly reading = new Set<Promise<unknown>>();

  /** The server may remember one request in the next: it gave a session, or is a process of ours. */
  abstract readonly keepsState: boolean;
  /** What the server may echo, and must not come back out. */
  abstract readonly secrets: readonly string[];

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;
  protected abstract deliver(message: JsonObject, pending?: Pending): Promise<void>;

  isUsable(): boolean {
    return !this.closed;
  }

  afterHandshake(): Promise<void> {
    return Promise.resolve();
  }

  get handshakeAnswered(): boolean {
    return this.handshake?.answered === true;
  }

  /** The server no longer knows its session, so there is none to end. */
  abandon(): void {
    this.closed = true;
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!('method' in message)) return this.answerServer(message as JsonObject);
    if (!('id' in message)) return this.deliver(message as JsonObject);
    const pending = this.errands.get(String(options?.relatedRequestId)) ?? this.nextOfHandshake();
    pending.id = keyOf(message.id);
    return this.deliver(message as JsonObject, pending);
  }

  private nextOfHandshake(): Pending {
    if (!this.closed) this.failure = undefined;
    this.refusal = undefined;
    return (this.handshake = {});
  }

  /** A flood of pings must not become a flood of connections. */
  private async answerServer(message: JsonObject): Promise<void> {
    if (this.answersInFlight >= limits.mcpOwnAnswersMax) return;
    this.answersInFlight++;
    await this.deliver(message).finally(() => this.answersInFlight--);
  }

  /** The request that has waited longest. A message counts for it while it arrives, since its owner shows only at its end. */
  protected get oldest(): Pending | undefined {
    return this.errands.values().next().value ?? (this.handshakeAnswered ? undefined : this.handshake);
  }

  /** A message was dropped, since it would not fit in memory once parsed. */
  protected onTooLarge(): void {}

  /** Settles once every message that has arrived by now is read. */
  async allRead(): Promise<void> {
    await Promise.all(this.reading);
  }

  /** Reads `text` once `earlier` has settled. What is not JSON-RPC is passed over, as a server's stray output. */
  protected receive(text: string, earlier: Promise<unknown>): Promise<void> {
    const read: Promise<void> = earlier
      .then(() => this.read(text))
      .catch(() => undefined)
      .finally(() => this.reading.delete(read));
    this.reading.add(read);
    return read;
  }

  private read(text: string): Promise<void> {
    return readInTurn(text.length, async (breathe) => {
      const parsed = text.length > limits.heldBytesEach ? new MemoryEstimate(1).of(Buffer.from(text)) : 0;
      await breathe();
      if (parsed > limits.heldBytesMax) return this.onTooLarge();
      const read = await readJsonPaced(text, { lastKeyWins: true });
      for (const message of (read.ok ? [read.value].flat() : []).filter(isObject)) {
        if (typeof message.method === 'string') this.onmessage?.(message as JSONRPCMessage);
        else this.settle(message, parsed);
      }
    });
  }

  /** A response that nobody waits for is dropped: it is late, repeated, or another session's. */
  private settle(response: JsonObject, parsedBytes: number): void {
    const key = keyOf(response.id);
    const pending = [...this.errands.values(), this.handshake].find((waiting) => waiting?.id === key);
    if (key === undefined || !pending || pending.answered) return;
    const { errand } = pending;
    const { id, result, error } = response;
    pending.answered = true;
    if (errand) errand.answer = response;
    else this.refusal = error ?? undefined;
    errand?.holding?.add(parsedBytes);
    // The client would refuse a whole list over one bad tool, so of an errand it only hears that it is over.
    const heard =
      errand || error ? { error: { code: 0, message: 'Answered.' } } : { result: objectIn(result) };
    // It handles notifications a moment later, and drops progress that is handled after the response.
    setImmediate(() => this.onmessage?.({ jsonrpc: '2.0', id, ...heard } as JSONRPCMessage));
    pending.onAnswer?.();
  }
}
