import { LRUCache } from 'lru-cache';
import { fail, limits, ok, textIn, type Result } from '#kernel';
import { say } from '../sentences.js';
import { userOf, type SsoUser } from './map-claims.js';
import { readJwtPart, type Provider } from './provider.js';

export const isJwt = (text: string): boolean => /^ey[\w-]+\.[\w-]+\.[\w-]*$/.test(text);

/** Accepts the provider's access tokens. One that was just verified is remembered, since an agent sends it with every call. */
export class Tokens {
  private readonly verified = new LRUCache<string, SsoUser>({
    maxSize: limits.tokenCacheBytesMax,
    sizeCalculation: (_, token) => 4 * token.length,
    ttl: limits.tokenCacheMs,
  });

  constructor(private readonly provider: Provider) {}

  async userOf(token: string): Promise<Result<SsoUser>> {
    const known = this.verified.get(token);
    if (known && Number(known.claims.exp) * 1000 > Date.now()) return ok(known);
    const { audiences, subjectClaim } = this.provider.settings;
    if (audiences.length === 0) return fail('unauthenticated', say('tokens_not_set_up'));
    const claims = await this.provider.verify(token, { audience: audiences, requiredClaims: ['exp'] });
    if (!claims.ok) return claims;
    // A logout token is signed alike, and a token that is bound to a key (RFC 7800) is no bearer token.
    if (claims.value.events !== undefined || claims.value.cnf !== undefined)
      return fail('unauthenticated', say('not_bearer_token'));
    const named = userOf(claims.value, subjectClaim);
    if (!named.ok) return named;
    const followsRfc9068 = /^(application\/)?at\+jwt$/i.test(textIn(readJwtPart(token, 'header')?.typ));
    const user = { ...named.value, followsRfc9068 };
    this.verified.set(token, user);
    return ok(user);
  }
}
