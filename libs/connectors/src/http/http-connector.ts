import type { Conditions } from '#contracts';
import { err, ok, type Problem, type Result } from '#kernel';
import type { CheckedCall, Outbound, UpstreamClient } from '../connector.js';
import type { Attempt, Body, Exchange, Reply, Send } from '../exchange.js';
import { Credentials, type UpstreamAccess } from '../outbound/credentials.js';
import { shakeHands } from '../outbound/handshake.js';
import { sendRequest, type RawReply } from '../outbound/send-request.js';
import { buildRequest, type HttpRequest } from './build-request.js';
import { findJob, readJob, withinOrigin } from './find-job.js';
import { exchangeOf } from './read-reply.js';
import { meets } from './reply-conditions.js';
import { headersToShow } from './reply-headers.js';

const accepted: Record<string, string> = {
  accept: 'application/json, */*;q=0.8',
  'accept-encoding': 'gzip, deflate, br',
};

/** One registered upstream. Only its origin is ever contacted, and only with its own credentials. */
export class HttpUpstream implements UpstreamClient {
  readonly #url: URL;
  readonly #origin: string;
  readonly #path: string;
  readonly #credentials: Credentials;

  constructor(
    access: UpstreamAccess,
    private readonly failsWhen?: Conditions,
  ) {
    this.#url = new URL(access.url);
    ({ origin: this.#origin, pathname: this.#path } = this.#url);
    this.#credentials = new Credentials(access);
  }

  prepare(
    { network }: Outbound,
    { version, args, onBehalf }: CheckedCall,
  ): Result<Send, Problem[]> | undefined {
    const { http: binding, result } = version.definition;
    if (!binding) return undefined;
    const built = buildRequest(this.#path, binding, args, version.parameters.shape);
    if (!built.ok) return built;
    const { poll } = binding;

    /** Only a poll has `earlier`: the secrets with which its job was started. */
    const exchange = async (
      request: HttpRequest,
      attempt: Attempt,
      earlier?: readonly string[],
    ): Promise<Exchange> => {
      const isPoll = earlier !== undefined;
      const { target: path, body, headers: own } = request;
      const { invocationId, traceparent, signal } = attempt;
      const presented = await this.#credentials.present(network, signal, { onBehalf, invocationId });
      if (!presented.ok) return presented.error;
      const used = isPoll
        ? { ...presented.value, secrets: [...presented.value.secrets, ...earlier] }
        : presented.value;
      const { dispatcher, headers: fixed, secrets } = used;
      // The upstream's own come last, so that no argument replaces one.
      const headers: Record<string, string> = Object.assign({}, accepted, own, fixed);
      if (binding.body && own['content-type']) headers['content-type'] = own['content-type'];
      if (own.cookie && fixed.cookie) headers.cookie = joinCookies(fixed.cookie, own.cookie);
      if (traceparent) headers.traceparent = traceparent;
      if (!isPoll) headers['idempotency-key'] = invocationId;
      const options = { origin: this.#origin, path, method: isPoll ? 'GET' : binding.method, headers, body };
      const inspect = (reply: RawReply, read: Body): Partial<Reply> => ({
        headers: headersToShow(reply.headers, result?.headers, secrets),
        failed: reply.status < 300 && meets(read, this.failsWhen),
        ...(poll && (isPoll ? readJob : findJob)(poll, new URL(this.#origin + path), reply, read, secrets)),
      });
      return exchangeOf(await sendRequest(dispatcher, options, attempt), used, attempt, inspect);
    };

    const send: Send = (attempt) => exchange(built.value, attempt);
    if (poll)
      send.pollOf = (url, earlierSecrets = []) => {
        // The upstream may have moved since the job began.
        const within = withinOrigin(url, this.#url);
        if (!within.ok) return within;
        // An argument in a header can say whose job it is. The others are about the call's own body.
        const own = Object.entries(built.value.headers).filter(([name]) => !/^(content|if)-/.test(name));
        const request = { target: url.slice(this.#origin.length), headers: Object.fromEntries(own) };
        return ok((attempt) => exchange(request, attempt, earlierSecrets));
      };
    return ok(send);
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
