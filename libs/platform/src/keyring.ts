import { createCipheriv, createDecipheriv, createHmac, hkdfSync, type Cipher } from 'node:crypto';
import { drawRandom, OperatorError } from '#kernel';

type Purpose = 'encryption' | 'evidence' | 'digest' | 'check' | 'demo' | 'identity' | 'seal' | 'backup';

const nonceBytes = 12;
const tagBytes = 16;

const derive = (secret: Buffer, purpose: string): Buffer =>
  Buffer.from(hkdfSync('sha256', secret, 'toolgate', purpose, 32));

/** Derives a separate key for each purpose from TOOLGATE_SECRET_KEY. */
export class Keyring {
  readonly #secret: Buffer;
  readonly #keys = new Map<Purpose, Buffer>();
  #blockCipher?: Cipher;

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
    this.#blockCipher = undefined;
  }

  mac(purpose: Exclude<Purpose, 'encryption'>, text: string): Buffer {
    return createHmac('sha256', this.key(purpose)).update(text).digest();
  }

  /**
   * AES-256 of each block of 16 bytes by itself, under a key that derives from that of digests. Equal blocks stay equal,
   * which is what an index needs, and tell nothing else.
   */
  hideBlocks(blocks: Buffer): Buffer {
    this.#blockCipher ??= createCipheriv('aes-256-ecb', derive(this.key('digest'), 'blocks'), null);
    return this.#blockCipher.update(blocks);
  }

  /** AES-256-GCM. `owner` is authenticated, so a value decrypts only in the place that it was encrypted for. */
  encrypt(text: string, owner: string): string {
    const nonce = drawRandom(nonceBytes);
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
    const key = this.#keys.get(purpose) ?? derive(this.#secret, purpose);
    this.#keys.set(purpose, key);
    return key;
  }
}
