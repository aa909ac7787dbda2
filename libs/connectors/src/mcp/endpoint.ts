import { limits, type Result, type Signal } from '#kernel';
import type { Exchange } from '../exchange.js';
import { exchangeOf } from '../http/read-reply.js';
import type { Credentials, Presented } from '../outbound/credentials.js';
import type { Network } from '../outbound/network.js';
import { sendRequest, type Breakage, type RawReply, type Reading } from '../outbound/send-request.js';
import type { Errand } from './channel.js';
import { isRedirect, quote, wordsOfReply } from './server-words.js';

export type Sent = Result<RawReply, Breakage>;

export interface Request {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly headers: Record<string, string | undefined>;
  readonly body?: string;
}

/** Gets the headers of a 2xx reply. It may give a function that takes the body as it arrives. */
type OnSuccess = (headers: RawReply['headers']) => ((chunk: Buffer) => void) | undefined;

const withoutSlash = (path: string): string => path.replace(/\/$/, '');

/** A dot segment that a URL parser leaves alone, and that a proxy or a servlet container may still resolve. */
const disguisedParent = /(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|%3b|$)/i;

export function isUnder(target: URL, base: URL): boolean {
  const path = withoutSlash(base.pathname);
  return (
    target.origin === base.origin &&
    target.protocol === base.protocol &&
    `${target.pathname}/`.startsWith(`${path}/`) &&
    !disguisedParent.test(target.pathname.slice(path.length))
  );
}

export const resolve = (reference: string, base: URL): URL | undefined =>
  URL.canParse(reference, base.href) ? new URL(reference, base) : undefined;

const targetOf = ({ headers: { location } }: RawReply, from: URL): URL | undefined =>
  location ? resolve(String(location), from) : undefined;

/** One URL of an MCP server. Every HTTP request to such a server goes through here. */
export class Endpoint {
  constructor(
    public url: URL,
    private readonly credentials: Credentials,
    private readonly network: Network,
  ) {}

  /** Another URL of the same server. Undefined for another origin, which must not get its credentials. */
  at(url: URL): Endpoint | undefined {
    const isOwn = url.origin === this.url.origin && url.protocol === this.url.protocol;
    return isOwn ? new Endpoint(url, this.credentials, this.network) : undefined;
  }

  present(signal: Signal, call?: Errand['call']): Promise<Result<Presented, Exchange>> {
    return this.credentials.present(this.network, signal, call);
  }

  /** Follows redirects that stay under its URL. A 307 or 308 says that nothing was done, so a write may follow it too. */
  async send(
    { dispatcher }: Presented,
    request: Request,
    reading: Reading,
    onSuccess: OnSuccess = () => () => undefined,
  ): Promise<Sent> {
    for (let [url, followed] = [this.url, 0]; ; followed++) {
      const reply = await sendRequest(
        dispatcher,
        { origin: url.origin, path: url.pathname + url.search, ...request },
        reading,
        (headers, status) => (status >= 200 && status < 300 ? onSuccess(headers) : undefined),
      );
      if (!reply.ok || followed === limits.mcpRedirectsMax) return reply;
      const { status } = reply.value;
      const repeats =
        status === 307 || status === 308 || (request.method === 'GET' && status >= 301 && status <= 303);
      const target = repeats ? targetOf(reply.value, url) : undefined;
      if (!target || !isUnder(target, this.url)) return reply;
      // A final slash that was added or dropped holds for every request. Any other redirect may be for this one alone.
      if (withoutSlash(target.pathname) === withoutSlash(this.url.pathname))
        this.url = new URL(target.origin + target.pathname + this.url.search);
      url = target;
    }
  }

  /** A reply that held no answer, without secrets. The body of a redirect is its target. */
  async failureOf(reply: Sent, presented: Presented, reading: Reading): Promise<Exchange> {
    // Some hosted servers have their key in the path.
    const keys = this.url.pathname.split('/').filter((part) => part.length >= 20 && /\d/.test(part));
    const secrets = [...presented.secrets, ...keys];
    const failure = await exchangeOf(reply, { ...presented, secrets }, reading);
    if (!reply.ok || failure.kind === 'broken') return failure;
    const saying = (words: string) => ({ kind: 'value', value: quote(words, secrets) || null }) as const;
    if (isRedirect(failure)) {
      const target = targetOf(reply.value, this.url);
      const body = saying(target ? `${target.protocol}//${target.host}${target.pathname}` : '');
      return {
        kind: 'reply',
        status: failure.status,
        body,
        headers: body.value ? { location: body.value } : undefined,
      };
    }
    // OAuth puts its reason in a header.
    const [, reason] =
      /error_description="([^"]+)"/.exec(String(reply.value.headers['www-authenticate'])) ?? [];
    return reason && !wordsOfReply(failure) ? { ...failure, body: saying(reason) } : failure;
  }
}
