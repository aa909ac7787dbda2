import { createPrivateKey, createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import type pg from 'pg';
import type { Anchor } from '#contracts';
import { limits } from '#kernel';
import type { Keyring } from '#platform';
import { hashOfSeal, readSeal, type Seal, type SealRow } from './seal.js';

// RFC 8410: what precedes an Ed25519 seed in PKCS #8.
const pkcs8Prefix = Buffer.from('302e020100300506032b657004220420', 'hex');

/** Derived from the secret key, so every replica has it and the database does not. */
export class SigningKey {
  readonly publicKey: string;
  readonly #key: KeyObject;

  constructor(keyring: Keyring) {
    const key = Buffer.concat([pkcs8Prefix, keyring.mac('seal', 'Ed25519')]);
    this.#key = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
    this.publicKey = String(createPublicKey(this.#key).export({ format: 'jwk' }).x);
  }

  sign(text: string): Buffer {
    return sign(null, Buffer.from(text), this.#key);
  }
}

const signedBy = (x: string, text: string, signature: Uint8Array): boolean =>
  verify(
    null,
    Buffer.from(text),
    createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } }),
    signature,
  );

/** With its last seal, so that a key that leaked can neither add seals nor rewrite its own. */
export interface RetiredKey extends Anchor {
  readonly publicKey: string;
}

export const textOfRetired = ({ publicKey, number, hash }: RetiredKey): string =>
  `retired ${publicKey} ${number} ${hash}`;

export type Head = Anchor & Pick<Seal, 'keptFrom' | 'block'>;

/** Whose seals count: the current key's, and those of the older keys that it has signed. */
export class Trust {
  private constructor(
    private readonly current: string,
    readonly retired: readonly RetiredKey[],
  ) {}

  static async load(db: pg.ClientBase, { publicKey }: SigningKey): Promise<Trust> {
    const { rows } = await db.query<RetiredKey & { signature: Buffer }>(
      'SELECT public_key AS "publicKey", last_seal AS number, last_hash AS hash, signature FROM retired_keys',
    );
    return new Trust(
      publicKey,
      rows.filter((row) => signedBy(publicKey, textOfRetired(row), row.signature)),
    );
  }

  accepts(seal: Seal, { body, signature }: SealRow): boolean {
    const trusted =
      seal.key === this.current ||
      this.retired.some(({ publicKey, number }) => publicKey === seal.key && seal.number <= number);
    return trusted && signedBy(seal.key, body, signature);
  }

  /** The newest seal that a trusted key signed. */
  async head(db: pg.ClientBase): Promise<Head | undefined> {
    for await (const row of sealsNewestFirst(db)) {
      const seal = readSeal(row);
      if (seal && this.accepts(seal, row))
        return { number: row.number, hash: hashOfSeal(row), keptFrom: seal.keptFrom, block: seal.block };
    }
    return undefined;
  }
}

/** In pages that start small, since most readers stop at the first. */
export async function* sealsNewestFirst(db: pg.ClientBase, below = 2 ** 31): AsyncGenerator<SealRow, void> {
  for (let size = 1; ; size = Math.min(10 * size, limits.pageItemsMax)) {
    const { rows } = await db.query<SealRow>(
      'SELECT * FROM seals WHERE number < $1::bigint ORDER BY number DESC LIMIT $2',
      [below, size],
    );
    yield* rows;
    const last = rows[size - 1];
    if (!last) return;
    below = last.number;
  }
}
