import type { Dispatcher } from 'undici';
import { hideEchoes } from '#arguments';
import type { HttpBinding } from '#contracts';
import { ok, type JsonObject, type Problem, type Result } from '#kernel';
import type { Body, Send } from '../exchange.js';
import { credentialsOf, outboundHeaders, readRetryAfter, type HeaderMap } from '../outbound/headers.js';
import { buildRequest } from './build-request.js';
import { readReply } from './read-reply.js';
import { sendRequest } from './send-request.js';

/** One registered upstream. Only its origin is ever contacted, and only with its own credentials. */
export class HttpUpstream {
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #credentials: readonly string[];

  constructor(url: string, headers: HeaderMap) {
    this.#url = new URL(url);
    this.#headers = {
      accept: 'application/json, */*;q=0.8',
      'accept-encoding': 'gzip, deflate, br',
      ...outboundHeaders(headers),
    };
    this.#credentials = credentialsOf(headers);
  }

  prepare(dispatcher: Dispatcher, binding: HttpBinding, args: JsonObject): Result<Send, Problem[]> {
    const request = buildRequest(this.#url.pathname, binding, args);
    if (!request.ok) return request;
    const { target: path, body } = request.value;
    const headers =
      body === undefined ? this.#headers : { 'content-type': 'application/json', ...this.#headers };

    return ok(async ({ invocationId, signal }) => {
      const options = {
        origin: this.#url.origin,
        path,
        method: binding.method,
        headers: { ...headers, 'idempotency-key': invocationId },
        body,
      };
      const reply = await sendRequest(dispatcher, options, signal);
      if (!reply.ok) return { kind: 'broken', ...reply.error };
      const read = await readReply(reply.value);
      if (!read.ok) return { kind: 'broken', sent: true, lasting: true, cause: read.error };
      const retryAfterMs = readRetryAfter(String(reply.value.headers['retry-after'] ?? ''));
      return {
        kind: 'reply',
        status: reply.value.status,
        body: this.withoutCredentials(read.value),
        retryAfterMs,
      };
    });
  }

  /** Error pages and debug endpoints echo the request's headers. */
  private withoutCredentials(body: Body): Body {
    if (this.#credentials.length === 0) return body;
    if (body.kind === 'value') return { ...body, value: hideEchoes(body.value, this.#credentials) };
    for (const secret of this.#credentials) {
      for (let at = body.bytes.indexOf(secret); at >= 0; at = body.bytes.indexOf(secret, at + 1)) {
        body.bytes.fill('*', at, at + secret.length);
      }
    }
    return body;
  }
}
