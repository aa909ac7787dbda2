import type { JWTVerifyGetKey, JWTVerifyOptions } from 'jose';
import type { Configuration } from 'openid-client';
import { guardedFetch, type Network } from '#connectors';
import {
  codeOf,
  fail,
  limits,
  messageOf,
  objectIn,
  ok,
  readJson,
  type JsonObject,
  type Result,
  type Sentence,
} from '#kernel';
import type { Settings, EventCounter } from '#platform';
import { say } from '../sentences.js';
import { issuersLike } from './known-providers.js';

export type OidcSettings = NonNullable<Settings['oidc']>;

interface Discovered {
  readonly configuration: Configuration;
  readonly keys: JWTVerifyGetKey;
}

/** Never `none`, and no HMAC, whose key a forger could take to be the public one. */
const algorithms = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];

const providerAway = fail('unavailable', say('provider_away'));

const faults: Readonly<Record<string, Sentence>> = {
  ERR_JWT_EXPIRED: say('token_expired'),
  ERR_JOSE_ALG_NOT_ALLOWED: say('token_unsigned'),
  ERR_JWS_SIGNATURE_VERIFICATION_FAILED: say('token_foreign_key'),
  ERR_JWKS_NO_MATCHING_KEY: say('token_foreign_key'),
  ERR_JWKS_MULTIPLE_MATCHING_KEYS: say('token_names_no_key'),
};

/** It verifies nothing. */
export function readJwtPart(token: string, part: 'header' | 'claims'): JsonObject | undefined {
  const read = readJson(
    Buffer.from(token.split('.')[part === 'header' ? 0 : 1] ?? '', 'base64url').toString(),
  );
  return read.ok ? objectIn(read.value) : undefined;
}

/** The company's identity provider. It is first contacted when it is needed, so its outage stops no start and no key. */
export class Provider {
  private discovered?: Promise<Result<Discovered>>;

  constructor(
    readonly settings: OidcSettings,
    private readonly network: Network,
    private readonly events: EventCounter,
  ) {}

  discover(): Promise<Result<Discovered>> {
    return (this.discovered ??= this.readMetadata().then(ok, (error: unknown) => {
      this.events.note('identity_provider_failed', { err: error });
      setTimeout(() => (this.discovered = undefined), limits.providerKeysPauseMs).unref();
      return providerAway;
    }));
  }

  /** The claims of a JWT that the provider signed for this audience. */
  async verify(
    token: string,
    options: Pick<JWTVerifyOptions, 'audience' | 'requiredClaims'>,
  ): Promise<Result<JsonObject>> {
    const found = await this.discover();
    if (!found.ok) return found;
    const { configuration, keys } = found.value;
    const { jwtVerify } = await import('jose');
    const refuse = (fault: Sentence): Result<never> =>
      fail('unauthenticated', say('token_refused', { fault }));
    try {
      const { issuer } = configuration.serverMetadata();
      const { payload } = await jwtVerify(token, keys, {
        ...options,
        issuer: issuersLike(issuer),
        algorithms,
        clockTolerance: limits.tokenClockToleranceSeconds,
      });
      if ((payload.exp ?? Infinity) * 1000 <= Date.now()) return refuse(say('token_expired'));
      // Read again, since JSON.parse rounds a long number, which could then match another person's.
      const claims = readJwtPart(token, 'claims');
      return claims ? ok(claims) : refuse(say('token_malformed'));
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (code === 'ERR_JWT_CLAIM_VALIDATION_FAILED')
        return refuse(say('token_not_accepted', { cause: messageOf(error) }));
      if (/^ERR_(JWT_|JWS_|JWKS_(NO|MULTIPLE)|JOSE_(ALG|NOT))/.test(code))
        return refuse(faults[code] ?? say('token_malformed'));
      this.events.note('identity_provider_failed', { err: error });
      return providerAway;
    }
  }

  async readMetadata(): Promise<Discovered> {
    const [client, jose] = await Promise.all([import('openid-client'), import('jose')]);
    const { issuer, clientId = 'toolgate', clientSecret } = this.settings;
    const fetch = (
      url: string,
      init: {
        method: string;
        headers: Headers | Record<string, string>;
        body?: unknown;
        signal?: AbortSignal;
      },
    ): Promise<Response> => {
      const body = init.body instanceof URLSearchParams ? init.body.toString() : undefined;
      return guardedFetch(
        this.network,
        url,
        { ...init, headers: Object.fromEntries(new Headers(init.headers)), body },
        limits.providerReplyBytesMax,
      );
    };
    // Basic is the method that the standard has every provider offer, unless its metadata says otherwise.
    const authenticate: ReturnType<typeof client.None> = (server, ...rest) => {
      const basic = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
      return (
        clientSecret
          ? (basic ? client.ClientSecretBasic : client.ClientSecretPost)(clientSecret)
          : client.None()
      )(server, ...rest);
    };
    const isPlain = new URL(issuer).protocol === 'http:';
    const configuration = await client.discovery(new URL(issuer), clientId, undefined, authenticate, {
      [client.customFetch]: fetch,
      timeout: limits.providerMsMax / 1000,
      // Settings allow plain HTTP on loopback only.
      execute: [client.enableNonRepudiationChecks, ...(isPlain ? [client.allowInsecureRequests] : [])],
    });
    const keysUrl = new URL(String(configuration.serverMetadata().jwks_uri));
    if (!isPlain && keysUrl.protocol !== 'https:')
      throw new Error("The provider's jwks_uri is not an https:// URL.");
    const keys = jose.createRemoteJWKSet(keysUrl, {
      [jose.customFetch]: fetch,
      timeoutDuration: limits.providerMsMax,
      cooldownDuration: limits.providerKeysPauseMs,
      cacheMaxAge: limits.providerKeysKeptMs,
    });
    return { configuration, keys };
  }
}
