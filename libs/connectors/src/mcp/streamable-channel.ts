import { limits, pause, Stopper, whenAborted } from '#kernel';
import type { Exchange } from '../exchange.js';
import type { RawReply } from '../outbound/send-request.js';
import { EventReader, isEventStream } from './event-reader.js';
import { HttpChannel } from './http-channel.js';

/** A 409 says that the server has not yet noticed the end of the last stream. */
const mayPass = (ending: Exchange): boolean =>
  ending.kind === 'broken'
    ? !ending.lasting
    : ending.staleToken === true || [408, 409, 429, 502, 503, 504].includes(ending.status ?? 200);

/** Streamable HTTP, over the gateway's shared connections. */
export class StreamableChannel extends HttpChannel {
  readonly hasPerRequestStream = true;

  start(): Promise<void> {
    return Promise.resolve();
  }

  get keepsState(): boolean {
    return this.session !== undefined;
  }

  /** Opens the session's event stream. A server may ping there, and end a session that does not answer. */
  override async afterHandshake(): Promise<void> {
    if (!this.keepsState) return;
    const opening = new Stopper();
    const stream = (this.stream = new Stopper<Exchange>());
    whenAborted(stream, () => opening.abort());
    void this.listen(stream, () => opening.abort()).finally(() => stream.abort());
    await pause(limits.mcpStreamOpenMsMax, opening);
  }

  /** Asks the server to end the session, which it may refuse. Requests in flight go on, each to its own deadline. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.abandon();
    if (!this.keepsState) return;
    const signal = AbortSignal.timeout(limits.mcpSessionEndMsMax);
    const presented = await this.endpoint.present(signal);
    if (!presented.ok) return;
    const headers = { ...presented.value.headers, ...this.headersFor({}), 'content-type': undefined };
    await this.endpoint.send(presented.value, { method: 'DELETE', headers }, { signal });
  }

  protected answersOnStream({ bytes, headers, status }: RawReply): boolean {
    return status === 202 || (bytes.length === 0 && !isEventStream(headers));
  }

  /** The stream is optional, so the session goes on without one that the server refuses. */
  private async listen(stream: Stopper<Exchange>, onOpen: () => void): Promise<void> {
    let heard = Promise.resolve();
    const events = new EventReader((data) => void (heard = this.receive(data, heard)));
    for (let tries = 0; tries < limits.mcpStreamTriesMax; tries++) {
      let openedAt = Infinity;
      const before = heard;
      const ending = await this.readStream(this.endpoint, events, stream, () => {
        openedAt = performance.now();
        onOpen();
      });
      if (openedAt === Infinity && !mayPass(ending)) return;
      // A proxy cuts a quiet stream now and then, and a server may end it after each event.
      if (heard !== before || performance.now() - openedAt > events.pauseMs) tries = 0;
      if (!(await pause(Math.min(events.pauseMs * 2 ** tries, limits.mcpStreamPauseMsMax), stream))) return;
    }
  }
}
