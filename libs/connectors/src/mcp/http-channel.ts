import { setTimeout as sleep } from 'node:timers/promises';
import { SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { createParser } from 'eventsource-parser';
import { limits, newId, objectIn, readJson, textIn, whenAborted, writeJson, type JsonObject } from '#kernel';
import type { Exchange } from '../exchange.js';
import { exchangeOf } from '../http/read-reply.js';
import { sendRequest, type RawReply } from '../outbound/send-request.js';
import type { Credentials, Presented } from '../outbound/credentials.js';
import type { Network } from '../outbound/network.js';
import { say } from '../sentences.js';
import { Channel, type Errand } from './channel.js';
import { encodeMirrored } from './mirrored-headers.js';

const versionKey = 'io.modelcontextprotocol/protocolVersion';
/** How the official servers say that they do not know a session. */
const sessionUnknown = /^(Bad Request: )?(session not found|no valid session id|server not initialized)/i;

/** Streamable HTTP, over the gateway's shared connections. */
export class HttpChannel extends Channel {
  readonly hasPerRequestStream = true;
  private session?: string;
  private version?: string;

  constructor(
    private readonly url: URL,
    private readonly credentials: Credentials,
    private readonly network: Network,
  ) {
    super();
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  get keepsState(): boolean {
    return this.session !== undefined;
  }

  /** Asks the server to end the session, which it may refuse. Requests in flight go on, each to its own deadline. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    if (!this.keepsState) return;
    const signal = AbortSignal.timeout(limits.mcpSessionEndMsMax);
    const presented = await this.credentials.present(this.network, signal);
    if (!presented.ok) return;
    const headers = { ...presented.value.headers, ...this.headersFor({}), 'content-type': undefined };
    const { origin, pathname: path } = this.url;
    await sendRequest(
      presented.value.dispatcher,
      { origin, path, method: 'DELETE', headers },
      { signal },
      () => () => undefined,
    );
  }

  setProtocolVersion(version: string): void {
    this.version = version;
  }

  protected async deliver(message: JsonObject, errand: Errand | undefined): Promise<void> {
    const control = new AbortController();
    const forget = whenAborted(errand?.signal ?? AbortSignal.timeout(limits.handshakeMsMax), () =>
      control.abort(),
    );
    const presented = await this.credentials.present(this.network, control.signal, errand?.call);
    const failure = presented.ok
      ? await this.exchange(message, errand, presented.value, control)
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

  /** Returns what went wrong, if anything. */
  private async exchange(
    message: JsonObject,
    errand: Errand | undefined,
    presented: Presented,
    control: AbortController,
  ): Promise<Exchange | undefined> {
    const headers = { ...errand?.headers, ...presented.headers, ...this.headersFor(message) };
    const reading = { signal: control.signal, holding: errand?.holding };
    const awaited = message.method !== undefined && message.id !== undefined;
    let [answered, lastEvent, pauseMs] = [false, '', 1000];
    let heard = Promise.resolve();
    const hear = (text: string, then?: () => void): Promise<void> =>
      (heard = this.receive(text, heard).then((ids) => {
        answered = ids.includes(message.id ?? null) || answered;
        then?.();
      }));
    if (errand) Object.assign(errand, { sent: true, secrets: presented.secrets });

    for (let first = true; ; first = false) {
      const decoder = new TextDecoder();
      let linger: NodeJS.Timeout | undefined;
      const events = createParser({
        onRetry: (ms) => (pauseMs = Math.max(ms, 100)),
        onEvent({ id, data }) {
          lastEvent = id ?? lastEvent;
          // A server should end the stream after its answer, which keeps the connection.
          void hear(data, () => answered && (linger ??= setTimeout(() => control.abort(), 1000)));
        },
      });
      // A stream that the server cut short is resumed, which runs nothing again.
      const request = first
        ? { method: 'POST', headers, body: writeJson(message) }
        : { method: 'GET', headers: { ...headers, 'last-event-id': lastEvent } };
      const reply = await sendRequest(
        presented.dispatcher,
        { origin: this.url.origin, path: this.url.pathname, ...request },
        reading,
        (head) => {
          if (message.method === 'initialize') this.session ??= head['mcp-session-id']?.toString();
          const streamed = String(head['content-type']).startsWith('text/event-stream');
          return streamed ? (chunk) => events.feed(decoder.decode(chunk, { stream: true })) : undefined;
        },
      );
      await heard;
      clearTimeout(linger);
      const status = reply.ok ? reply.value.status : 0;
      if (reply.ok && status < 300) await hear(reply.value.bytes.toString());
      if (answered || (!awaited && reply.ok && status < 300)) return undefined;

      if (first && (!reply.ok || status >= 300)) {
        const failure = await exchangeOf(reply, presented, reading);
        if (errand && reply.ok)
          errand.forgotten = await this.isForgotten(message, reply.value, presented, control.signal);
        return failure;
      }
      const resumable =
        reply.ok && status < 300 && !reply.value.partial && this.session && /^[ -~]+$/.test(lastEvent);
      if (!resumable || !(await sleep(pauseMs, true, { signal: control.signal }).catch(() => false))) {
        const tooLarge = reply.ok && reply.value.partial;
        return {
          kind: 'broken',
          sent: true,
          lasting: tooLarge,
          cause: tooLarge ? say('reply_too_large').message : say('no_mcp_answer').message,
        };
      }
    }
  }

  /**
   * Some servers say 400 where the specification says 404, and a tool's handler that has run can cause either. Where the
   * answer leaves a doubt, the session is lost only if a harmless request on it is turned away too.
   */
  private async isForgotten(
    message: JsonObject,
    { status, bytes }: RawReply,
    presented: Presented,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (status !== 404 && status !== 400) return false;
    const text = bytes.toString();
    const read = readJson(text, { lastKeyWins: true });
    const { id, error } = objectIn(read.ok ? read.value : null);
    const { code, message: words = text } = objectIn(error);
    if (code === -32602 || code === -32603) return false;
    const plain = text === '' ? status === 404 : sessionUnknown.test(textIn(words));
    if (plain && this.session && id !== message.id) return true;

    const { progressToken: _, ..._meta } = objectIn(objectIn(message.params)._meta);
    const probe = { jsonrpc: '2.0', id: newId(), method: 'tools/list', params: { _meta } };
    const headers = { ...presented.headers, ...this.headersFor(probe) };
    const { origin, pathname: path } = this.url;
    const request = { origin, path, method: 'POST', headers, body: writeJson(probe) };
    const reply = await sendRequest(presented.dispatcher, request, { signal }, () => () => undefined);
    return reply.ok && reply.value.status === status;
  }

  private headersFor({ method, params }: JsonObject): Record<string, string | undefined> {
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
