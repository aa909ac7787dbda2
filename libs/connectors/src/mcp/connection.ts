import type { Client } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { limits, newId, whenAborted, type JsonObject } from '#kernel';
import type { Progress } from '../exchange.js';
import type { Channel, Errand } from './channel.js';

/** The official client on one channel, past its handshake. Calls share it, so each is one request. */
export class Connection {
  private static count = 0;
  /** Higher for a later one. */
  readonly number = ++Connection.count;

  constructor(
    private readonly client: Client,
    readonly channel: Channel,
  ) {}

  get offersTools(): boolean {
    return this.client.getServerCapabilities()?.tools !== undefined;
  }

  /** Fills in the errand. Whatever the client throws is already there. */
  async request(
    method: string,
    params: JsonObject,
    errand: Errand,
    onprogress?: (progress: Progress) => void,
  ): Promise<void> {
    const relatedRequestId = newId();
    this.channel.errands.set(relatedRequestId, { errand });
    const control = new AbortController();
    const forget = whenAborted(errand.signal, () => control.abort(errand.signal.reason));
    await this.client
      .request({ method, params }, z.unknown(), {
        signal: control.signal,
        timeout: 2 * limits.queuedTimeoutMsMax,
        relatedRequestId,
        onprogress,
      })
      .catch(() => undefined);
    forget();
    // An answer that came in time stands, though it may still be waiting to be read.
    if (errand.sent && !errand.answer) await this.channel.allRead();
    this.channel.errands.delete(relatedRequestId);
  }
}
