import type { Dispatcher } from 'undici';
import type { OAuthSettings } from '#contracts';
import { err, ok, unlessAborted, type Result, type Signal } from '#kernel';
import type { Exchange, OnBehalf } from '../exchange.js';
import { say } from '../sentences.js';
import { credentialsOf, outboundHeaders, type HeaderMap } from './headers.js';
import { identityHeader, type Identity } from './identity.js';
import { TokenSource } from './oauth.js';

export interface UpstreamAccess {
  readonly url: string;
  readonly headers: HeaderMap;
  readonly oauth?: OAuthSettings;
  readonly clientSecret?: string;
  /** Set where the upstream is told who is calling. */
  readonly identity?: Identity;
}

/** What one request carries. */
export interface Presented {
  readonly headers: HeaderMap;
  /** Error pages and debug endpoints echo a request's headers, and these must not come back out. */
  readonly secrets: readonly string[];
  /** To be called on a 401. Set where a new token could help. */
  readonly renew?: () => void;
}

/** Everything with which the gateway proves itself to one upstream. */
export class Credentials {
  readonly #access: UpstreamAccess;
  readonly #fixed: Presented;
  readonly #tokens?: TokenSource;

  constructor(access: UpstreamAccess) {
    this.#access = access;
    this.#fixed = { headers: outboundHeaders(access.headers), secrets: credentialsOf(access.headers) };
    this.#tokens = access.oauth && new TokenSource(access.oauth, access.clientSecret);
  }

  /** Without a call, as in a handshake, nobody is named. */
  async present(
    dispatcher: Dispatcher,
    signal: Signal,
    call?: { readonly onBehalf: OnBehalf; readonly invocationId: string },
  ): Promise<Result<Presented, Exchange>> {
    const { url, identity } = this.#access;
    if (!this.#tokens && !identity) return ok(this.#fixed);
    const token =
      this.#tokens &&
      ((await unlessAborted(this.#tokens.token(dispatcher), signal)) ??
        err({ cause: say('request_stopped').message }));
    if (token && !token.ok) return err({ kind: 'broken', sent: false, ...token.error });
    const signed = call && (await identity?.sign(url, call.onBehalf, call.invocationId));
    return ok({
      headers: {
        ...this.#fixed.headers,
        ...(token && { authorization: `Bearer ${token.value}` }),
        ...(signed && { [identityHeader]: signed }),
      },
      secrets: [...this.#fixed.secrets, token?.value, signed].filter((secret) => secret !== undefined),
      renew: token && (() => this.#tokens?.forget(token.value)),
    });
  }
}
