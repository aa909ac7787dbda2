import type { OAuthSettings } from '#contracts';
import { limits, objectIn, readJson, textIn } from '#kernel';
import { say } from '../sentences.js';
import { OutboundError } from './breakage.js';
import type { Network } from './network.js';
import type { AccessResolver } from './resolve-access.js';
import { sendRequest } from './send-request.js';
import { outboundHeaders, redirectOf } from './headers.js';

const none = (why: string, lasting: boolean): Error =>
  new OutboundError(say('no_oauth_token', { why }), lasting);

const formEncode = (text: string): string => new URLSearchParams({ '': text }).toString().slice(1);

/** OAuth 2 client credentials. Calls share one token, and one request for the next. */
export class TokenSource {
  #token?: { readonly value: string; readonly renewAt: number; readonly expiresAt: number };
  #fetching?: Promise<string>;
  readonly #settings: OAuthSettings;

  constructor(
    settings: OAuthSettings,
    private readonly resolver: AccessResolver,
  ) {
    this.#settings = settings;
  }

  /** Rejects with an OutboundError. */
  token(network: Network): Promise<string> {
    const token = this.#token;
    const now = performance.now();
    if (token && now < token.renewAt) return Promise.resolve(token.value);
    this.#fetching ??= this.fetch(network).finally(() => (this.#fetching = undefined));
    if (!token || now >= token.expiresAt) return this.#fetching;
    // The old one serves while the next is fetched, and through a short outage of the provider.
    this.#fetching.catch(() => undefined);
    return Promise.resolve(token.value);
  }

  forget(rejected: string): void {
    if (this.#token?.value === rejected) this.#token = undefined;
  }

  private async fetch(network: Network): Promise<string> {
    const { tokenUrl, clientId, scope, audience, resource, secretIn = 'header' } = this.#settings;
    const { dispatcher, clientSecret } = this.resolver.forToken(network, tokenUrl);
    if (!clientSecret) throw none(say('no_client_secret').message, true);
    const inBody = secretIn === 'body' ? { client_id: clientId, client_secret: clientSecret } : {};
    const fields = Object.entries({ grant_type: 'client_credentials', scope, audience, resource, ...inBody });
    const basic = Buffer.from(`${formEncode(clientId)}:${formEncode(clientSecret)}`).toString('base64');
    const { origin, pathname: path } = new URL(tokenUrl);
    const headers = outboundHeaders({
      accept: 'application/json',
      'content-type': 'application/x-www-form-urlencoded',
      ...(secretIn === 'header' && { authorization: `Basic ${basic}` }),
    });
    const body = new URLSearchParams(
      fields.filter((field): field is [string, string] => field[1] !== undefined),
    ).toString();

    const askedAt = performance.now();
    const reply = await sendRequest(
      dispatcher,
      { origin, path, method: 'POST', headers, body },
      { signal: AbortSignal.timeout(limits.handshakeMsMax) },
    );
    if (!reply.ok) throw none(reply.error.cause, reply.error.lasting);
    const { status, bytes } = reply.value;
    const redirect = redirectOf(status, reply.value.headers.location, new URL(tokenUrl));
    if (redirect) throw none(redirect.message, true);
    const read = readJson(bytes.toString());
    const { access_token, expires_in, error } = objectIn(read.ok ? read.value : null);
    const value = textIn(access_token);
    if (status !== 200 || !/^[!-~]+$/.test(value)) {
      const code = /^[a-z_]{1,40}$/.exec(textIn(error))?.[0] ?? say('no_token_given').message;
      throw none(say('token_provider_answered', { status, code }).message, status < 500 && status !== 429);
    }
    const lifeMs = (Number(expires_in) || 300) * 1000;
    this.#token = { value, renewAt: askedAt + 0.7 * lifeMs, expiresAt: askedAt + 0.9 * lifeMs };
    return value;
  }
}
