import { Client } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { err, limits, newId, ok, whenAborted, type JsonObject, type Result } from '#kernel';
import { packageVersion } from '#platform';
import type { Exchange, Progress } from '../exchange.js';
import { say } from '../sentences.js';
import type { Channel, Errand } from './channel.js';

export { HttpChannel } from './http-channel.js';
export { StdioChannel } from './stdio-channel.js';

/** The official client on one channel, past its handshake. Calls share it, so each is one request. */
export class Connection {
  private static count = 0;
  /** Higher for a later one. */
  readonly number = ++Connection.count;

  private constructor(
    private readonly client: Client,
    readonly channel: Channel,
  ) {}

  /** The failure is the reason, in words that name no address. */
  static async open(
    newChannel: () => Channel,
    timeout: number,
  ): Promise<Result<Connection, Exchange & { kind: 'broken' }>> {
    let failure: Exchange | undefined;
    // Some old servers crash or exit when asked for the newest revision.
    for (const mode of ['auto', 'legacy'] as const) {
      const channel = newChannel();
      const versionNegotiation = { mode, probe: { timeoutMs: limits.handshakeMsMax } };
      const client = new Client({ name: 'toolgate', version: packageVersion }, { versionNegotiation });
      if (
        await client.connect(channel, { timeout }).then(
          () => true,
          () => false,
        )
      ) {
        channel.failure = undefined;
        return ok(new Connection(client, channel));
      }
      failure = channel.failure;
      await channel.close();
      if (failure?.kind === 'broken' && !failure.sent && !failure.cause.includes('process ended')) break;
    }
    if (failure?.kind === 'broken') return err({ ...failure, sent: false });
    const cause = failure
      ? say('handshake_refused', { status: String(failure.status) }).message
      : say('handshake_incomplete').message;
    return err({ kind: 'broken', sent: false, cause });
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
