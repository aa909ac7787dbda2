import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { OperatorError } from '#kernel';

type Purpose = 'encryption' | 'evidence' | 'digest' | 'check' | 'demo' | 'identity' | 'seal' | 'backup';

const nonceBytes = 12;
const tagBytes = 16;

/** Derives a separate key for each purpose from TOOLGATE_SECRET_KEY. */
export class Keyring {
  readonly #secret: Buffer;
  readonly #keys = new Map<Purpose, Buffer>();

  constructor(secretKey: string) {
    this.#secret = Buffer.from(secretKey, 'base64');
  }

  /** What the database holds to tell its key from any other. */
  get check(): string {
    return this.mac('check', 'installation').toString('hex');
  }

  /** The key of digests outlives a rotation, so that idempotency keys and the index of arguments still match. */
  encryptDigestKeyFor(next: Keyring): string {
    return next.encrypt(this.key('digest').toString('base64'), 'digest key');
  }

  adoptDigestKey(encrypted: string): void {
    const key = this.decrypt(encrypted, 'digest key');
    if (key === undefined)
      throw new OperatorError('The key of digests, in the table installation, is damaged.');
    this.#keys.set('digest', Buffer.from(key, 'base64'));
  }

  mac(purpose: Exclude<Purpose, 'encryption'>, text: string): Buffer {
    return createHmac('sha256', this.key(purpose)).update(text).digest();
  }

  /** AES-256-GCM. `owner` is authenticated, so a value decrypts only in the place that it was encrypted for. */
  encrypt(text: string, owner: string): string {
    const nonce = randomBytes(nonceBytes);
    const cipher = createCipheriv('aes-256-gcm', this.key('encryption'), nonce).setAAD(Buffer.from(owner));
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
  }

  /** Undefined where the value was changed, or encrypted by another key or for another owner. */
  decrypt(encrypted: string, owner: string): string | undefined {
    const bytes = Buffer.from(encrypted, 'base64');
    try {
      const nonce = bytes.subarray(0, nonceBytes);
      const decipher = createDecipheriv('aes-256-gcm', this.key('encryption'), nonce, {
        authTagLength: tagBytes,
      });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(nonceBytes, nonceBytes + tagBytes));
      return Buffer.concat([
        decipher.update(bytes.subarray(nonceBytes + tagBytes)),
        decipher.final(),
      ]).toString();
    } catch {
      return undefined;
    }
  }

  private key(purpose: Purpose): Buffer {
    const key =
      this.#keys.get(purpose) ?? Buffer.from(hkdfSync('sha256', this.#secret, 'toolgate', purpose, 32));
    this.#keys.set(purpose, key);
    return key;
  }
}
