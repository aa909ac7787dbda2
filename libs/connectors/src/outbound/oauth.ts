import type { Dispatcher } from 'undici';
import type { OAuthSettings } from '#contracts';
import { err, limits, objectIn, ok, readJson, textIn, type Result } from '#kernel';
import { say } from '../sentences.js';
import { sendRequest } from './send-request.js';
import { outboundHeaders } from './headers.js';

type Fetched = Result<string, { cause: string; lasting: boolean }>;

const formEncode = (text: string): string => new URLSearchParams({ '': text }).toString().slice(1);

/** OAuth 2 client credentials. Calls share one token, and one request for the next. */
export class TokenSource {
  #token?: { readonly value: string; readonly renewAt: number; readonly expiresAt: number };
  #fetching?: Promise<Fetched>;
  readonly #secret?: string;

  constructor(
    private readonly settings: OAuthSettings,
    secret: string | undefined,
  ) {
    this.#secret = secret;
  }

  token(dispatcher: Dispatcher): Promise<Fetched> {
    const token = this.#token;
    const now = performance.now();
    if (token && now < token.renewAt) return Promise.resolve(ok(token.value));
    this.#fetching ??= this.fetch(dispatcher).finally(() => (this.#fetching = undefined));
    // The old one serves while the next is fetched, and through a short outage of the provider.
    return token && now < token.expiresAt ? Promise.resolve(ok(token.value)) : this.#fetching;
  }

  forget(rejected: string): void {
    if (this.#token?.value === rejected) this.#token = undefined;
  }

  private async fetch(dispatcher: Dispatcher): Promise<Fetched> {
    const { tokenUrl, clientId, scope, audience, resource, secretIn = 'header' } = this.settings;
    const none = (why: string, lasting: boolean): Fetched =>
      err({ cause: say('no_oauth_token', { why }).message, lasting });
    if (!this.#secret) return none(say('no_client_secret').message, true);
    const inBody = secretIn === 'body' ? { client_id: clientId, client_secret: this.#secret } : {};
    const fields = Object.entries({ grant_type: 'client_credentials', scope, audience, resource, ...inBody });
    const basic = Buffer.from(`${formEncode(clientId)}:${formEncode(this.#secret)}`).toString('base64');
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
    if (!reply.ok) return none(reply.error.cause, reply.error.lasting);
    const { status, bytes } = reply.value;
    const read = readJson(bytes.toString());
    const { access_token, expires_in, error } = objectIn(read.ok ? read.value : null);
    const value = textIn(access_token);
    if (status !== 200 || !/^[!-~]+$/.test(value)) {
      const code = /^[a-z_]{1,40}$/.exec(textIn(error))?.[0] ?? say('no_token_given').message;
      return none(say('token_provider_answered', { status, code }).message, status < 500 && status !== 429);
    }
    const lifeMs = (Number(expires_in) || 300) * 1000;
    this.#token = { value, renewAt: askedAt + 0.7 * lifeMs, expiresAt: askedAt + 0.9 * lifeMs };
    return ok(value);
  }
}
