import { SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import {
  limits,
  objectIn,
  ok,
  pause,
  Stopper,
  textIn,
  whenAborted,
  writeJson,
  type JsonObject,
} from '#kernel';
import type { Exchange } from '../exchange.js';
import { exchangeOf } from '../http/read-reply.js';
import type { Presented } from '../outbound/credentials.js';
import type { RawReply, Reading } from '../outbound/send-request.js';
import { say } from '../sentences.js';
import { Channel, type Pending } from './channel.js';
import type { Endpoint, Request, Sent } from './endpoint.js';
import { EventReader, isEventStream } from './event-reader.js';
import { isForgotten } from './lost-session.js';
import { encodeMirrored } from './mirrored-headers.js';
import { wordsOfReply } from './server-words.js';
import { StreamBounds } from './stream-bounds.js';

const versionKey = 'io.modelcontextprotocol/protocolVersion';
const utf8 = new TextDecoder();

const isSuccess = (reply: Sent): boolean => reply.ok && reply.value.status < 300;

export const broken = (cause: string, lasting?: boolean): Exchange => ({
  kind: 'broken',
  sent: true,
  lasting,
  cause,
});

/** What both HTTP transports do: post each message, and hear the server in the reply or on the session's event stream. */
export abstract class HttpChannel extends Channel {
  secrets: readonly string[] = [];
  protected session?: string;
  /** Set once the session has an event stream. Aborted when that has ended for good, with the reason if it matters. */
  protected stream?: Stopper<Exchange>;
  private version?: string;

  constructor(protected endpoint: Endpoint) {
    super();
  }

  /** Whether the answer to a request that got this 2xx reply is to come on the session's event stream. */
  protected abstract answersOnStream(reply: RawReply): boolean;

  setProtocolVersion(version: string): void {
    this.version = version;
  }

  override abandon(): void {
    super.abandon();
    this.stream?.abort();
  }

  protected async deliver(message: JsonObject, pending?: Pending): Promise<void> {
    const errand = pending?.errand;
    const control = new Stopper();
    const forget = whenAborted(errand?.signal ?? AbortSignal.timeout(limits.handshakeMsMax), () =>
      control.abort(),
    );
    const presented = await this.endpoint.present(control, errand?.call);
    const failure = presented.ok
      ? await this.post(message, pending, this.withSessionSecrets(presented.value), control)
      : presented.error;
    forget();
    if (!failure) return;
    (errand ?? this).failure = failure;
    if (failure.kind === 'broken') throw new Error(failure.cause);
    // From this the client tells which revision the server speaks.
    const text = writeJson(failure.body.kind === 'value' ? failure.body.value : null);
    throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, 'Refused.', {
      status: failure.status ?? 500,
      text,
    });
  }

  /** A session may echo the token that it was opened with, long after that was renewed. */
  private withSessionSecrets(presented: Presented): Presented {
    const secrets = [...new Set([...this.secrets, ...presented.secrets])];
    if (this.version === undefined) this.secrets = secrets;
    return { ...presented, secrets };
  }

  /** Returns what went wrong, if anything. */
  private async post(
    message: JsonObject,
    pending: Pending | undefined,
    presented: Presented,
    control: Stopper,
  ): Promise<Exchange | undefined> {
    const errand = pending?.errand;
    if (errand) Object.assign(errand, { sent: true, secrets: presented.secrets });
    const headers = { ...errand?.headers, ...presented.headers, ...this.headersFor(message) };
    const reading = { signal: control, holding: errand?.holding };
    let heard = Promise.resolve();
    let isOldTransport = false;
    const events = new EventReader((data, name) => {
      heard = this.receive(data, heard);
      // Some servers of the old transport open a stream for any method, and would never answer.
      if ((isOldTransport ||= name === 'endpoint' && !errand)) control.abort();
    });
    const send = async (request: Request): Promise<Sent> => {
      let linger: NodeJS.Timeout | undefined;
      // A server should end its reply after the answer, which keeps the connection.
      if (pending) pending.onAnswer = () => (linger = setTimeout(() => control.abort(), 1000));
      const reply = await this.endpoint.send(presented, request, reading, (head) => {
        if (message.method === 'initialize') this.session ??= head['mcp-session-id']?.toString() || undefined;
        return isEventStream(head) ? events.open() : undefined;
      });
      if (pending) pending.onAnswer = undefined;
      clearTimeout(linger);
      await heard;
      if (reply.ok && isSuccess(reply)) await this.receiveBody(reply.value, presented, reading);
      return reply;
    };

    const reply = await send({ method: 'POST', headers, body: writeJson(message) });
    if (!pending) return isSuccess(reply) ? undefined : this.endpoint.failureOf(reply, presented, reading);
    if (pending.answered) return undefined;
    if (isOldTransport) return broken(say('no_mcp_answer').message);

    // A stream that was cut short is resumed, which runs nothing again.
    let last = reply;
    for (let faults = 0; this.session && events.resumeFrom && !(last.ok && last.value.partial);) {
      faults = isSuccess(last) ? 0 : faults + 1;
      const isRefused = last.ok && !isSuccess(last) && last.value.status < 500;
      if (isRefused || faults > 2 || !(await pause(events.pauseMs, control))) break;
      last = await send({ method: 'GET', headers: { ...headers, 'last-event-id': events.resumeFrom } });
      if (pending.answered) return undefined;
    }
    if (last.ok && last.value.partial && isSuccess(last)) return broken(say('reply_too_large').message, true);
    if (reply.ok && isSuccess(reply) && this.answersOnStream(reply.value))
      await this.untilAnswered(pending, control);
    return pending.answered ? undefined : this.whyUnanswered(message, pending, reply, presented, reading);
  }

  private async receiveBody(reply: RawReply, presented: Presented, reading: Reading): Promise<void> {
    if (reply.bytes.length === 0) return;
    if (!reply.headers['content-encoding']) return this.receive(utf8.decode(reply.bytes), Promise.resolve());
    // We ask for no compression, and some proxies compress all the same.
    const read = await exchangeOf(ok(reply), presented, reading);
    if (read.kind === 'reply' && read.body.kind === 'value')
      await this.receive(writeJson(read.body.value), Promise.resolve());
  }

  private async untilAnswered(pending: Pending, control: Stopper): Promise<void> {
    if (!this.stream) return;
    pending.onAnswer = () => control.abort();
    const forget = whenAborted(this.stream, () => control.abort());
    await new Promise<void>((resolve) => whenAborted(control, resolve));
    forget();
    if (!pending.answered) await this.allRead();
  }

  private async whyUnanswered(
    message: JsonObject,
    { errand }: Pending,
    reply: Sent,
    presented: Presented,
    reading: Reading,
  ): Promise<Exchange> {
    const failure = await this.endpoint.failureOf(reply, presented, reading);
    if (!reply.ok || failure.kind === 'broken') return failure;
    if (isSuccess(reply)) {
      if (this.stream?.reason) return this.stream.reason;
      const words = reply.value.status === 202 ? '' : wordsOfReply(failure);
      return broken((words ? say('no_mcp_answer_saying', { words }) : say('no_mcp_answer')).message);
    }
    if (errand)
      errand.forgotten = await isForgotten(message, reply.value, this.keepsState, async (probe) => {
        const headers = { ...presented.headers, ...this.headersFor(probe) };
        const { signal } = reading;
        const again = await this.endpoint.send(
          presented,
          { method: 'POST', headers, body: writeJson(probe) },
          { signal },
        );
        return again.ok ? again.value.status : undefined;
      });
    return failure;
  }

  /** Reads the session's event stream from `from`, until it ends. Returns the server's refusal, or what broke it. */
  protected async readStream(
    from: Endpoint,
    events: EventReader,
    signal: Stopper<Exchange>,
    onOpen?: () => void,
  ): Promise<Exchange> {
    const presented = await from.present(signal);
    if (!presented.ok) return presented.error;
    const shown = this.withSessionSecrets(presented.value);
    const headers = {
      ...shown.headers,
      ...this.headersFor({}),
      accept: 'text/event-stream',
      'content-type': undefined,
      'last-event-id': events.resumeFrom,
    };
    const bounds = new StreamBounds(
      events,
      () => this.onTooLarge(),
      () => this.allRead(),
    );
    const pace = (): Promise<unknown> | undefined => bounds.afterChunk(this.oldest);
    const reply = await from.send(presented.value, { method: 'GET', headers }, { signal, pace }, (head) => {
      if (!isEventStream(head)) return () => undefined;
      onOpen?.();
      return events.open();
    });
    bounds.release();
    return from.failureOf(reply, shown, { signal });
  }

  protected headersFor({ method, params }: JsonObject): Request['headers'] {
    const { name, _meta } = objectIn(params);
    const claimed = textIn(objectIn(_meta)[versionKey]);
    return {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-session-id': this.session,
      'mcp-protocol-version': claimed || this.version,
      ...(claimed && {
        'mcp-method': textIn(method),
        'mcp-name': method === 'tools/call' ? encodeMirrored(textIn(name)) : undefined,
      }),
    };
  }
}
