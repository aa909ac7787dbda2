import { err, ok, type Problem, type Result } from '#kernel';
import type { CheckedCall, Outbound, UpstreamClient } from '../connector.js';
import type { Send } from '../exchange.js';
import { Credentials, type UpstreamAccess } from '../outbound/credentials.js';
import { shakeHands } from '../outbound/handshake.js';
import { buildRequest } from './build-request.js';
import { exchangeOf } from './read-reply.js';
import { sendRequest } from '../outbound/send-request.js';

const accepted: Record<string, string> = {
  accept: 'application/json, */*;q=0.8',
  'accept-encoding': 'gzip, deflate, br',
};

/** One registered upstream. Only its origin is ever contacted, and only with its own credentials. */
export class HttpUpstream implements UpstreamClient {
  readonly #origin: string;
  readonly #path: string;
  readonly #credentials: Credentials;

  constructor(access: UpstreamAccess) {
    ({ origin: this.#origin, pathname: this.#path } = new URL(access.url));
    this.#credentials = new Credentials(access);
  }

  prepare(
    { network }: Outbound,
    { version, args, onBehalf }: CheckedCall,
  ): Result<Send, Problem[]> | undefined {
    const binding = version.definition.http;
    if (!binding) return undefined;
    const request = buildRequest(this.#path, binding, args, version.parameters.shape);
    if (!request.ok) return request;
    const { target: path, body, headers: own } = request.value;

    return ok(async (attempt) => {
      const { invocationId, traceparent, signal } = attempt;
      const presented = await this.#credentials.present(network, signal, { onBehalf, invocationId });
      if (!presented.ok) return presented.error;
      const fixed = presented.value.headers;
      // The upstream's own come last, so that no argument replaces one.
      const headers: Record<string, string> = Object.assign({}, accepted, own, fixed);
      if (binding.body && own['content-type']) headers['content-type'] = own['content-type'];
      if (own.cookie && fixed.cookie) headers.cookie = joinCookies(fixed.cookie, own.cookie);
      if (traceparent) headers.traceparent = traceparent;
      headers['idempotency-key'] = invocationId;
      const options = { origin: this.#origin, path, method: binding.method, headers, body };
      return exchangeOf(
        await sendRequest(presented.value.dispatcher, options, attempt),
        presented.value,
        attempt,
      );
    });
  }

  async handshake({ network }: Outbound, stop: AbortSignal): Promise<Result<void, string>> {
    const presented = await this.#credentials.present(network, stop);
    return presented.ok
      ? shakeHands(network, this.#origin, presented.value.route)
      : err(presented.error.cause);
  }
}

function joinCookies(fixed: string, own: string): string {
  const nameOf = (pair: string): string | undefined => pair.split('=')[0];
  const taken = new Set(fixed.split(/; */).map(nameOf));
  return [fixed, ...own.split('; ').filter((pair) => !taken.has(nameOf(pair)))].join('; ');
}
