import { pipeline } from 'node:stream';
import { hideEchoes } from '#arguments';
import {
  err,
  limits,
  objectIn,
  ok,
  readJson,
  shorten,
  whenAborted,
  writeJson,
  type Json,
  type Result,
} from '#kernel';
import type { Holding } from '#platform';
import { complaintIn } from '../exchange.js';
import { decompressor } from '../http/read-reply.js';
import { describeBreakage, replyTooLarge } from '../outbound/breakage.js';
import { Credentials, type Presented, type UpstreamAccess } from '../outbound/credentials.js';
import { shakeHands } from '../outbound/handshake.js';
import { readRetryAfter, redirectOf, redirectTarget } from '../outbound/headers.js';
import type { Network } from '../outbound/network.js';
import { sendRequest } from '../outbound/send-request.js';
import { say } from '../sentences.js';
import { asHistory } from './calls.js';
import { concede } from './concessions.js';
import { chatDialect } from './chat-dialect.js';
import type { Delta, Dialect, ModelFault, ModelReply, ModelRequest, Said } from './dialect.js';
import { readEvents, textOf } from './read-events.js';
import { responsesDialect } from './responses-dialect.js';

export interface ModelAttempt {
  readonly network: Network;
  readonly signal: AbortSignal;
  /** Counts the reply as it arrives. */
  readonly holding: Holding;
  readonly silenceMsMax: number;
  /** Only for a stream. */
  readonly onDelta: (delta: Delta) => void;
}

/** Of each event in a stream, about this much is the frame around a token, and is not kept. */
const eventFrameBytes = 200;

/** Why no request was made. */
export const modelCauses = { unusable: say('upstream_unusable').message, full: say('model_full').message };

const broken = (cause: string, lasting = false): Result<never, ModelFault> =>
  err({ kind: 'broken', cause, lasting });

interface Reply {
  readonly chunks: AsyncIterable<Buffer>;
  readonly isJson: boolean;
}

/** Bounds a reply, and reads on only while there is memory for it. */
async function* counted(
  chunks: AsyncIterable<Buffer>,
  { holding }: ModelAttempt,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    if ((bytes += chunk.length) > limits.modelReplyBytesMax) throw replyTooLarge();
    await holding.addOrWait(chunk.length, signal);
    yield chunk;
  }
}

const usualHeaders = { accept: '*/*', 'accept-encoding': 'gzip, br', 'content-type': 'application/json' };

/** A server that speaks one of OpenAI's APIs. */
export class ModelUpstream {
  readonly #url: URL;
  readonly #credentials: Credentials;
  readonly #dialect: Dialect;
  #endpoint?: Promise<URL>;

  constructor(access: UpstreamAccess, api: 'chat' | 'responses') {
    this.#url = new URL(access.url);
    this.#credentials = new Credentials(access);
    this.#dialect = api === 'chat' ? chatDialect : responsesDialect;
  }

  /** One attempt at a turn. */
  async ask(request: ModelRequest, attempt: ModelAttempt): Promise<Result<ModelReply, ModelFault>> {
    const source = `${this.#url.href} ${this.#dialect.path} ${request.model}`;
    const body = this.#dialect.body(request, source);
    for (;;) {
      const said = await this.exchange(body, attempt);
      if (said.ok) return ok(replyOf(said.value, source));
      const { status, cause } = said.error;
      if ((status !== 400 && status !== 422) || !concede(body, cause)) return said;
    }
  }

  /** Asks for its list of models, which costs nothing. Many servers have none, so only a refused key or a redirect counts against it. */
  async handshake({ network }: { network: Network }, stop: AbortSignal): Promise<Result<void, string>> {
    const presented = await this.#credentials.present(network, stop);
    if (!presented.ok) return err(presented.error.cause);
    const { route, dispatcher, headers } = presented.value;
    const reached = await shakeHands(network, this.#url.href, route);
    if (!reached.ok) return reached;
    const { origin, pathname } = this.#url;
    const request = { origin, path: `${pathname.replace(/\/$/, '')}/models`, method: 'GET', headers };
    const reply = await sendRequest(dispatcher, request, { signal: AbortSignal.timeout(limits.checkMsMax) });
    // One to the same list, with a slash, says nothing against it.
    const redirect = reply.ok && redirectOf(reply.value.status, reply.value.headers.location, this.#url);
    if (redirect && !redirect.message.includes(`${origin}${request.path}/`)) return err(redirect.message);
    // A key may be good for chats, and lack the scope for this list.
    const isRefused = reply.ok && reply.value.status === 401 && !reply.value.bytes.includes('scope');
    return isRefused ? err(say('key_refused').message) : reached;
  }

  private async exchange(
    body: Record<string, unknown>,
    attempt: ModelAttempt,
  ): Promise<Result<Said, ModelFault>> {
    const control = new AbortController();
    const silence = setTimeout(() => control.abort(), attempt.silenceMsMax);
    const forget = whenAborted(attempt.signal, () => control.abort());
    try {
      const presented = await this.#credentials.present(attempt.network, control.signal);
      if (!presented.ok) return broken(presented.error.cause, presented.error.lasting);
      const response = await this.post(attempt, presented.value, writeJson(body), control.signal);
      if (!response.ok) return response;
      // A server may answer a request for a stream with a whole reply.
      const streamed = body.stream === true && !response.value.isJson;
      const reader = this.#dialect.reader();
      let done = false;
      for await (const event of readEvents(response.value.chunks, streamed)) {
        silence.refresh();
        attempt.holding.add(-eventFrameBytes);
        if (event === undefined) return broken(say('reply_not_json').message, !streamed);
        if ((done = event === 'done')) break;
        const failure = event.type === 'error' ? event : (event.error ?? objectIn(event.response).error);
        if (failure)
          return broken(say('model_reported_error', { said: this.quote(presented.value, failure) }).message);
        const delta = reader.read(event);
        if (delta && streamed) attempt.onDelta(delta);
      }
      const said = reader.said();
      // A proxy may end a broken stream properly, so without a finish reason every call must be whole.
      const whole = reader.finished || (done && said.calls.every((call) => readJson(call.arguments).ok));
      if (!whole || reader.failed)
        return broken(
          streamed || reader.failed ? say('reply_cut_off').message : say('reply_has_no_message').message,
        );
      return said.calls.length > limits.toolCallsMax
        ? broken(say('too_many_tool_calls', { max: limits.toolCallsMax }).message)
        : ok(said);
    } catch (error) {
      if (attempt.signal.aborted) return broken(say('request_stopped').message, true);
      if (control.signal.aborted)
        return err({ kind: 'timeout', cause: say('model_was_silent', { ms: attempt.silenceMsMax }).message });
      const { cause, lasting } = describeBreakage(error);
      return broken(cause, lasting);
    } finally {
      clearTimeout(silence);
      forget();
    }
  }

  private async post(
    attempt: ModelAttempt,
    presented: Presented,
    body: string,
    signal: AbortSignal,
  ): Promise<Result<Reply, ModelFault>> {
    const { origin, pathname, search } = await (this.#endpoint ??= this.findEndpoint());
    const path = pathname + search;
    const reply = await presented.dispatcher.request({
      origin,
      path,
      method: 'POST',
      headers: { ...usualHeaders, ...presented.headers },
      body,
      signal,
    });
    const header = (name: string): string => String(reply.headers[name] ?? '');
    // Whether a reply is whole shows in its JSON.
    const unpacker = decompressor(
      /gzip|deflate|br/.exec(header('content-encoding').toLowerCase())?.[0] ?? '',
      { partial: true },
    );
    const chunks = counted(
      unpacker ? pipeline(reply.body, unpacker, () => undefined) : reply.body,
      attempt,
      signal,
    );
    if (reply.statusCode < 300) return ok({ chunks, isJson: header('content-type').includes('/json') });
    return err(this.refusalIn(presented, reply.statusCode, await textOf(chunks).catch(() => ''), header));
  }

  /**
   * The SDK finds the address, as it does for the URL that users copy from its examples. It does not send: its fetch
   * costs several calls' time, and it would add keys and headers from this process's environment.
   */
  private async findEndpoint(): Promise<URL> {
    const { OpenAI } = await import('openai');
    return new URL(
      new OpenAI({ baseURL: this.#url.href, apiKey: 'unused' }).buildURL(this.#dialect.path, null),
    );
  }

  private refusalIn(
    presented: Presented,
    status: number,
    text: string,
    header: (name: string) => string,
  ): ModelFault {
    const body = readJson(text, { lastKeyWins: true });
    // Providers quote the ends of a key that they turn down.
    const said =
      status === 401 || status === 403
        ? ''
        : this.quote(presented, body.ok ? body.value : text, body.ok ? text : '');
    const to = redirectTarget(status, header('location') || undefined, this.#url);
    // Callers read this. A provider's address is for admins, who see it in a check.
    const { message: cause } = to
      ? say('redirect_not_followed', {
          status: `${status}${said}`,
          target: shorten(`[address]${to.pathname}`, 300),
        })
      : say('upstream_answered', { status: `${status}${said}` });
    return { kind: 'status', status, cause, retryAfterMs: readRetryAfter(header('retry-after')) };
  }

  private quote({ secrets }: Presented, body: Json, whole = ''): string {
    // Mistral names the field that it refuses only beside its message.
    const field = /"loc":\s*\["body",\s*"(\w+)"/.exec(whole)?.[1];
    const said = hideEchoes(complaintIn(body) ?? '', secrets) as string;
    const plain = shorten(said, 2000)
      .replace(/\b[a-z]+:\/\/[^\s"'<>]+/gi, '[address]')
      .replaceAll(this.#url.host, '[address]')
      .replace(/\b(sk|org|gsk|xai)[-_][\w*.-]{6,}/g, '[masked]');
    const bare = /[.:]/.test(this.#url.hostname) ? plain.replaceAll(this.#url.hostname, '[address]') : plain;
    return bare && `: ${shorten(bare.replace(/\.$/, ''), 500)}${field ? ` (${field})` : ''}`;
  }
}

function replyOf({ items, ...said }: Said, source: string): ModelReply {
  const tool_calls = said.calls.map((call) => ({ id: call.id, type: 'function', function: asHistory(call) }));
  return {
    ...said,
    item: { message: { role: 'assistant', content: said.text, tool_calls }, native: { source, items } },
  };
}
