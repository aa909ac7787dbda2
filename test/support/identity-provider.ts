import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT, type CryptoKey } from 'jose';

// It warns that its quick-start pages and storage are not for production.
console.warn = () => undefined;
const { default: Provider } = await import('oidc-provider');

export const audience = 'https://toolgate.example';

/** A cookie jar that follows redirects, as much of a browser as a sign-in takes. */
export class Browser {
  readonly cookies = new Map<string, string>();
  readonly setCookies: string[] = [];

  async visit(
    url: string,
    init: RequestInit = {},
    stopAt?: string,
  ): Promise<{ url: string; response: Response }> {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const response = await fetch(url, {
      ...init,
      redirect: 'manual',
      headers: { cookie, ...(init.headers as object) },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      this.setCookies.push(line);
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    const location = response.headers.get('location');
    if (!location) return { url, response };
    const next = new URL(location, url).href;
    return stopAt && next.startsWith(stopAt) ? { url: next, response } : this.visit(next, {}, stopAt);
  }

  /** Fills in the provider's pages, and returns the address that it then sends the browser to. */
  async signIn(start: string, login: string, callback: string) {
    let { url } = await this.visit(start, {}, callback);
    for (const prompt of ['login', 'consent'])
      ({ url } = await this.visit(
        url,
        { method: 'POST', body: new URLSearchParams({ prompt, login, password: 'any' }) },
        callback,
      ));
    return url;
  }
}

/** The package oidc-provider, on loopback. */
export class IdentityProvider {
  issuer = '';
  people: Record<string, object> = {};
  keys: { jwk: any; privateKey: CryptoKey }[] = [];
  private handle: any;
  private readonly server = createServer((request, response) => this.handle(request, response));

  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.issuer = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Starts anew with one more key, which signs from now on. */
  async rotate(admin: string) {
    const { privateKey } = await generateKeyPair('RS256', { extractable: true });
    this.keys.unshift({
      privateKey,
      jwk: { ...(await exportJWK(privateKey)), kid: `key-${this.keys.length}` },
    });
    const provider = new Provider(this.issuer, {
      jwks: { keys: this.keys.map(({ jwk }) => jwk) },
      cookies: { keys: ['for tests'] },
      clients: [
        { client_id: 'console', client_secret: 'console secret', redirect_uris: [`${admin}/auth/callback`] },
        { client_id: 'agent', token_endpoint_auth_method: 'none', redirect_uris: ['http://127.0.0.1/done'] },
      ],
      pkce: { required: () => true },
      claims: { openid: ['sub'], profile: ['groups', 'region'] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...this.people[sub] }) }),
      extraTokenClaims: (_, token: any) => ({ ...this.people[token.accountId] }),
      ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
      features: {
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: (_, resource) => ({
            scope: 'tools',
            audience: resource,
            accessTokenFormat: 'jwt',
          }),
        },
      },
    });
    this.handle = provider.callback();
  }

  /** An access token, as an agent gets one for the person who signs in to it. */
  async tokenFor(login: string, resource = audience) {
    const client = { client_id: 'agent', redirect_uri: 'http://127.0.0.1/done' };
    // The example of RFC 7636.
    const [verifier, challenge] = [
      'dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk',
      'E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM',
    ];
    const query = new URLSearchParams({
      ...client,
      resource,
      scope: 'openid tools',
      response_type: 'code',
      code_challenge: challenge,
      code_challenge_method: 'S256',
    });
    const back = await new Browser().signIn(
      `${this.issuer}/auth?${query.toString()}`,
      login,
      client.redirect_uri,
    );
    const body = new URLSearchParams({
      ...client,
      grant_type: 'authorization_code',
      code: new URL(back).searchParams.get('code')!,
      code_verifier: verifier,
    });
    return ((await (await fetch(`${this.issuer}/token`, { method: 'POST', body })).json()) as any)
      .access_token as string;
  }

  /** For tokens that the provider would not issue. */
  sign(claims: object, key: CryptoKey | Uint8Array = this.keys[0].privateKey, alg = 'RS256') {
    const now = Math.floor(Date.now() / 1000);
    return new SignJWT({ iss: this.issuer, aud: audience, iat: now, exp: now + 600, ...claims })
      .setProtectedHeader({ alg, kid: this.keys[0].jwk.kid })
      .sign(key);
  }

  async close() {
    this.server.closeAllConnections();
    await once(this.server.close(), 'close');
  }
}
