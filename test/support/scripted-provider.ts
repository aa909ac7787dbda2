import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { audience, Browser } from './identity-provider.js';
import { Client, type Server } from './toolgate.js';

const { privateKey, publicKey } = await generateKeyPair('RS256');
const keys = [await exportJWK(publicKey)];

/** An OpenID provider that issues whatever claims a test gives it, to stand in for the big ones. */
export class ScriptedProvider {
  issuer = '';
  private tokens = {};
  private readonly server = createServer((request, response) => {
    const { issuer, subjectTypes } = this;
    const metadata = {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      jwks_uri: `${issuer}/keys`,
      subject_types_supported: subjectTypes,
    };
    const answer = { token: this.tokens, keys: { keys } }[request.url!.split('/').at(-1)!] ?? metadata;
    response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
  });

  constructor(private readonly subjectTypes: string[]) {}

  async listen(path = '') {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.issuer = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${path}`;
    return this;
  }

  get settings() {
    return {
      TOOLGATE_OIDC_ISSUER: this.issuer,
      TOOLGATE_OIDC_AUDIENCE: audience,
      TOOLGATE_OIDC_CLIENT_ID: 'console',
    };
  }

  sign(claims: object) {
    const now = Math.floor(Date.now() / 1000);
    return new SignJWT({ iss: this.issuer, aud: audience, iat: now, exp: now + 600, ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .sign(privateKey);
  }

  async bearer(server: Server, claims: object) {
    return new Client(server, await this.sign(claims));
  }

  /** Signs in to the console. Without `accessClaims`, the access token that comes with the ID token is opaque. */
  async signIn(server: Server, idClaims: object, accessClaims?: object) {
    const browser = new Browser();
    const { url } = await browser.visit(`${server.admin}/auth/login?next=/api/session`, {}, this.issuer);
    const { state, nonce } = Object.fromEntries(new URL(url).searchParams);
    this.tokens = {
      token_type: 'Bearer',
      access_token: accessClaims ? await this.sign(accessClaims) : 'opaque',
      id_token: await this.sign({ ...idClaims, aud: 'console', nonce }),
    };
    const { response } = await browser.visit(`${server.admin}/auth/callback?code=c&state=${state}`);
    const me: any = await response.json();
    const cookie = `toolgate_session=${browser.cookies.get('toolgate_session')}`;
    const post = (path: string, on = server) =>
      new Client(on).post(path, {}, { cookie, 'x-csrf-token': me.csrfToken });
    return { me, cookie, post };
  }

  async close() {
    this.server.closeAllConnections();
    await once(this.server.close(), 'close');
  }
}
