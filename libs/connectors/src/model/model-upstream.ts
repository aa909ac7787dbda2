import type { Dispatcher } from 'undici';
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
import { describeBreakage } from '../outbound/breakage.js';
import { guardedFetch } from '../outbound/guarded-fetch.js';
import { credentialsOf, outboundHeaders, readRetryAfter, type HeaderMap } from '../outbound/headers.js';
import { asHistory } from './calls.js';
import { concede } from './concessions.js';
import { chatDialect } from './chat-dialect.js';
import type { Delta, Dialect, ModelFault, ModelReply, ModelRequest, Said } from './dialect.js';
import { readEvents } from './read-events.js';
import { responsesDialect } from './responses-dialect.js';

export interface ModelAttempt {
  readonly dispatcher: Dispatcher;
  readonly signal: AbortSignal;
  /** Counts the reply as it arrives. */
  readonly holding: Holding;
  readonly silenceMsMax: number;
  /** Only for a stream. */
  readonly onDelta: (delta: Delta) => void;
}

/** Of each event in a stream, about this much is the frame around a token, and is not kept. */
const eventFrameBytes = 200;

const broken = (cause: string, lasting = false): Result<never, ModelFault> =>
  err({ kind: 'broken', cause, lasting });

/** A server that speaks one of OpenAI's APIs. */
export class ModelUpstream {
  readonly #url: URL;
  readonly #headers: HeaderMap;
  readonly #dialect: Dialect;

  constructor(url: string, headers: HeaderMap, api: 'chat' | 'responses') {
    this.#url = new URL(url);
    this.#headers = { 'content-type': 'application/json', ...outboundHeaders(headers) };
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

  private async exchange(
    body: Record<string, unknown>,
    attempt: ModelAttempt,
  ): Promise<Result<Said, ModelFault>> {
    const control = new AbortController();
    const silence = setTimeout(() => control.abort(), attempt.silenceMsMax);
    const forget = whenAborted(attempt.signal, () => control.abort());
    try {
      const response = await this.post(attempt, Buffer.from(writeJson(body)), control.signal);
      if (!response.ok) return response;
      // A server may answer a request for a stream with a whole reply.
      const streamed = body.stream === true && !response.value.headers.get('content-type')?.includes('/json');
      const reader = this.#dialect.reader();
      let done = false;
      for await (const event of readEvents(response.value, streamed)) {
        silence.refresh();
        attempt.holding.add(-eventFrameBytes);
        if (event === undefined) return broken('its reply is not JSON', !streamed);
        if ((done = event === 'done')) break;
        const failure = event.type === 'error' ? event : (event.error ?? objectIn(event.response).error);
        if (failure) return broken(`it reported an error${this.quote(failure)}`);
        const delta = reader.read(event);
        if (delta && streamed) attempt.onDelta(delta);
      }
      const said = reader.said();
      // A proxy may end a broken stream properly, so without a finish reason every call must be whole.
      const whole = reader.finished || (done && said.calls.every((call) => readJson(call.arguments).ok));
      if (!whole || reader.failed)
        return broken(streamed || reader.failed ? 'its reply was cut off' : 'its reply has no message');
      return said.calls.length > limits.toolCallsMax
        ? broken(`it made more than ${limits.toolCallsMax} calls at once`)
        : ok(said);
    } catch (error) {
      if (attempt.signal.aborted) return broken('it was stopped', true);
      if (control.signal.aborted)
        return err({ kind: 'timeout', cause: `it was silent for ${attempt.silenceMsMax} ms` });
      const { cause, lasting } = describeBreakage(error);
      return broken(cause, lasting);
    } finally {
      clearTimeout(silence);
      forget();
    }
  }

  private async post(
    { dispatcher, holding }: ModelAttempt,
    body: Buffer,
    signal: AbortSignal,
  ): Promise<Result<Response, ModelFault>> {
    const { OpenAI } = await import('openai');
    let refusal: ModelFault | undefined;
    const client = new OpenAI({
      baseURL: this.#url.href,
      apiKey: 'unused',
      maxRetries: 0,
      timeout: limits.runMsMax,
      logLevel: 'off',
      // Only the upstream's own headers: the SDK would add keys and headers from this process's environment.
      fetch: async (url) => {
        // As a stream, of which fetch makes no copies. A conversation can have 32 MiB.
        const stream = new ReadableStream<Uint8Array>({ start: (out) => (out.enqueue(body), out.close()) });
        const headers = { ...this.#headers, 'content-length': String(body.length) };
        const request = { method: 'POST', headers, body: stream, signal };
        const response = await guardedFetch(
          dispatcher,
          url as string,
          request,
          limits.modelReplyBytesMax,
          (chunk) => holding.addOrWait(chunk.length, signal),
        );
        // The SDK keeps an error's body only where it has OpenAI's own shape.
        if (!response.ok) refusal = await this.refusalIn(response.clone());
        return response;
      },
    });
    try {
      return ok(await client.post(this.#dialect.path).asResponse());
    } catch (error) {
      if (refusal) return err(refusal);
      throw error;
    }
  }

  private async refusalIn(response: Response): Promise<ModelFault> {
    const { status, headers } = response;
    const text = await response.text();
    const body = readJson(text, { lastKeyWins: true });
    // Providers quote the ends of a key that they turn down.
    const said =
      status === 401 || status === 403 ? '' : this.quote(body.ok ? body.value : text, body.ok ? text : '');
    return {
      kind: 'status',
      status,
      cause: `it answered ${status}${said}`,
      retryAfterMs: readRetryAfter(headers.get('retry-after') ?? ''),
    };
  }

  private quote(body: Json, whole = ''): string {
    // Mistral names the field that it refuses only beside its message.
    const field = /"loc":\s*\["body",\s*"(\w+)"/.exec(whole)?.[1];
    const said = hideEchoes(complaintIn(body) ?? '', credentialsOf(this.#headers)) as string;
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
