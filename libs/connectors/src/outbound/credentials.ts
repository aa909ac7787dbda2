import { err, ok, unlessAborted, type Result, type Signal } from '#kernel';
import type { Broken, OnBehalf } from '../exchange.js';
import { say } from '../sentences.js';
import { OutboundError } from './breakage.js';
import { identityHeader } from './identity.js';
import type { Network } from './network.js';
import { TokenSource } from './oauth.js';
import { AccessResolver, type Presented, type UpstreamAccess } from './resolve-access.js';

export type { Presented, UpstreamAccess };

/** Everything with which the gateway reaches one upstream, and proves itself to it. */
export class Credentials {
  readonly #access: UpstreamAccess;
  readonly #resolver: AccessResolver;
  readonly #tokens?: TokenSource;

  constructor(access: UpstreamAccess) {
    this.#access = access;
    this.#resolver = new AccessResolver(access);
    this.#tokens = access.oauth && new TokenSource(access.oauth, this.#resolver);
  }

  /** Without a call, as in a handshake, nobody is named. */
  async present(
    network: Network,
    signal: Signal,
    call?: { readonly onBehalf: OnBehalf; readonly invocationId: string },
  ): Promise<Result<Presented, Broken>> {
    const { url, identity } = this.#access;
    try {
      const fixed = this.#resolver.forRequest(network);
      if (!this.#tokens && !identity) return ok(fixed);
      const token = this.#tokens && (await unlessAborted(this.#tokens.token(network), signal));
      if (this.#tokens && !token) throw new OutboundError(say('request_stopped'), false);
      const signed = call && (await identity?.sign(url, call.onBehalf, call.invocationId));
      return ok({
        ...fixed,
        headers: {
          ...fixed.headers,
          ...(token && { authorization: `Bearer ${token}` }),
          ...(signed && { [identityHeader]: signed }),
        },
        secrets: [...fixed.secrets, token, signed].filter((secret) => secret !== undefined),
        renew: token ? () => this.#tokens?.forget(token) : undefined,
      });
    } catch (error) {
      if (!(error instanceof OutboundError)) throw error;
      return err({ kind: 'broken', sent: false, cause: error.message, lasting: error.lasting });
    }
  }
}
