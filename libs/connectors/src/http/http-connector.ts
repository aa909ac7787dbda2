import type { Dispatcher } from 'undici';
import { hideEchoes } from '#arguments';
import type { HttpBinding } from '#contracts';
import { ok, type JsonObject, type Problem, type Result } from '#kernel';
import { packageVersion } from '#platform';
import type { Body, Send } from '../exchange.js';
import { buildRequest } from './build-request.js';
import { readReply } from './read-reply.js';
import { sendRequest } from './send-request.js';

/** The parts of a header that must not come back out. Hiding anything more would damage results. */
function credentialsIn(name: string, value: string): string[] {
  const certain = /authorization|token|secret|passw|signature|credential|api.?key/i.test(name);
  // X-Routing-Key: warehouse is no secret, and neither is a cookie that names a language.
  const likely = (part: string): boolean =>
    /auth|key|session|cookie/i.test(name) && /\d|[a-z][A-Z]|.{20}/.test(part);
  const inner = /cookie/i.test(name)
    ? value.split(/; */).map((pair) => pair.replace(/^[^=]*=/, ''))
    : [value.replace(/^\S+ +/, '')];
  return [value, ...inner].filter((part) => part.length >= 8 && (certain || likely(part)));
}

/** One registered upstream. Only its origin is ever contacted, and only with its own credentials. */
export class HttpUpstream {
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #credentials: readonly string[];

  constructor(url: string, headers: Readonly<Record<string, string>>) {
    const own = Object.entries(headers);
    this.#url = new URL(url);
    this.#headers = {
      accept: 'application/json, */*;q=0.8',
      'accept-encoding': 'gzip, deflate, br',
      'user-agent': `toolgate/${packageVersion}`,
      ...Object.fromEntries(own.map(([name, value]) => [name.toLowerCase(), value])),
    };
    this.#credentials = own.flatMap(([name, value]) => credentialsIn(name, value));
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

/** Seconds, or an HTTP date. */
function readRetryAfter(header: string): number | undefined {
  const ms = /^\d{1,9}(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}
