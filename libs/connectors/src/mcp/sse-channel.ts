import { limits, pause, Stopper, whenAborted } from '#kernel';
import type { Exchange } from '../exchange.js';
import { say } from '../sentences.js';
import { resolve, type Endpoint } from './endpoint.js';
import { EventReader } from './event-reader.js';
import { broken, HttpChannel } from './http-channel.js';
import { quote } from './server-words.js';

/**
 * HTTP+SSE, the transport of 2024-11-05. One event stream is the session: it first names the URL to which messages are
 * posted, and then carries every answer.
 */
export class SseChannel extends HttpChannel {
  readonly keepsState = true;
  /** The server has shown that it speaks this transport. */
  isRecognized = false;
  protected override readonly stream = new Stopper<Exchange>();

  async start(): Promise<void> {
    const source = this.endpoint;
    const opening = new Stopper();
    whenAborted(this.stream, () => opening.abort());
    let heard = Promise.resolve();
    const events = new EventReader((data, name) => {
      if (name !== 'endpoint') return void (heard = this.receive(data, heard));
      this.postTo(data, source);
      opening.abort();
    });
    void this.readStream(source, events, this.stream).then((ending) => {
      if (!this.isRecognized) this.failure ??= ending;
      this.abandon();
    });
    await pause(limits.handshakeMsMax, opening);
    if (this.closed || !this.isRecognized) throw new Error('It named no URL for messages.');
  }

  /** Whatever was posted may still run, and its answer is lost. A new stream would be another session. */
  override abandon(): void {
    this.end(broken(say('event_stream_ended').message));
  }

  close(): Promise<void> {
    this.abandon();
    return Promise.resolve();
  }

  protected answersOnStream(): boolean {
    return true;
  }

  /** Nothing tells whose answer it was, so all that wait must end. */
  protected override onTooLarge(): void {
    this.end(broken(say('reply_too_large').message, true));
  }

  private postTo(reference: string, source: Endpoint): void {
    this.isRecognized = true;
    const url = resolve(reference, source.url);
    const endpoint = url && source.at(url);
    if (endpoint) return void (this.endpoint = endpoint);
    const origin = quote(url ? `${url.protocol}//${url.host}` : reference, this.secrets);
    this.end((this.failure = broken(say('sse_endpoint_elsewhere', { origin }).message, true)));
  }

  private end(reason: Exchange): void {
    this.closed = true;
    this.stream.abort(reason);
  }
}
