import { ok, type Problem, type Result } from '#kernel';
import type { CheckedCall, Outbound, UpstreamClient } from '../connector.js';
import type { Send } from '../exchange.js';
import { Credentials, type UpstreamAccess } from '../outbound/credentials.js';
import { buildRequest } from './build-request.js';
import { exchangeOf } from './read-reply.js';
import { sendRequest } from '../outbound/send-request.js';

/** One registered upstream. Only its origin is ever contacted, and only with its own credentials. */
export class HttpUpstream implements UpstreamClient {
  readonly #url: URL;
  readonly #credentials: Credentials;

  constructor(access: UpstreamAccess) {
    this.#url = new URL(access.url);
    this.#credentials = new Credentials(access);
  }

  prepare(
    { dispatcher }: Outbound,
    { version, args, onBehalf }: CheckedCall,
  ): Result<Send, Problem[]> | undefined {
    const binding = version.definition.http;
    if (!binding) return undefined;
    const request = buildRequest(this.#url.pathname, binding, args, version.parameters.shape);
    if (!request.ok) return request;
    const { target: path, body, headers: own } = request.value;

    return ok(async (attempt) => {
      const { invocationId, traceparent, signal } = attempt;
      const presented = await this.#credentials.present(dispatcher, signal, { onBehalf, invocationId });
      if (!presented.ok) return presented.error;
      const fixed = presented.value.headers;
      // The upstream's own come last, so that no argument replaces one.
      const headers = {
        accept: 'application/json, */*;q=0.8',
        'accept-encoding': 'gzip, deflate, br',
        ...own,
        ...fixed,
        ...(binding.body && own['content-type'] && { 'content-type': own['content-type'] }),
        ...(own.cookie && fixed.cookie && { cookie: joinCookies(fixed.cookie, own.cookie) }),
        ...(traceparent && { traceparent }),
        'idempotency-key': invocationId,
      };
      const options = { origin: this.#url.origin, path, method: binding.method, headers, body };
      return exchangeOf(await sendRequest(dispatcher, options, attempt), presented.value, attempt);
    });
  }
}

function joinCookies(fixed: string, own: string): string {
  const nameOf = (pair: string): string | undefined => pair.split('=')[0];
  const taken = new Set(fixed.split(/; */).map(nameOf));
  return [fixed, ...own.split('; ').filter((pair) => !taken.has(nameOf(pair)))].join('; ');
}
