import { createECDH, createPrivateKey, type KeyObject } from 'node:crypto';
import { limits } from '#kernel';
import type { Keyring } from '#platform';
import type { OnBehalf } from '../exchange.js';

export const identityHeader = 'x-toolgate-identity';

/** Signs the tokens that tell an upstream who is calling. Its key derives from the secret, so every replica has it. */
export class Identity {
  readonly publicKey: {
    kty: string;
    crv: string;
    x: string;
    y: string;
    kid: string;
    alg: string;
    use: string;
  };
  readonly #key: KeyObject;

  constructor(keyring: Keyring) {
    const secret = keyring.mac('identity', 'ES256');
    // Keeps it below the curve's order.
    secret.writeUInt8(secret.readUInt8(0) & 0x7f, 0);
    const pair = createECDH('prime256v1');
    pair.setPrivateKey(secret);
    const part = (start: number): string => pair.getPublicKey().toString('base64url', start, start + 32);
    const point = { kty: 'EC', crv: 'P-256', x: part(1), y: part(33) };
    this.publicKey = { ...point, kid: point.x.slice(0, 16), alg: 'ES256', use: 'sig' };
    this.#key = createPrivateKey({ format: 'jwk', key: { ...point, d: secret.toString('base64url') } });
  }

  async sign(
    audience: string,
    { principal, endUser, tool }: OnBehalf,
    invocationId: string,
  ): Promise<string> {
    const { SignJWT } = await import('jose');
    return new SignJWT({
      iss: 'toolgate',
      aud: audience,
      sub: principal,
      jti: invocationId,
      end_user: endUser,
      tool,
    })
      .setProtectedHeader({ alg: 'ES256', kid: this.publicKey.kid, typ: 'JWT' })
      .setIssuedAt()
      .setExpirationTime(`${limits.identitySeconds}s`)
      .sign(this.#key);
  }
}
