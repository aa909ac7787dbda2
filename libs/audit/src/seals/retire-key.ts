import type { Db, Keyring } from '#platform';
import { SigningKey, textOfRetired, type RetiredKey } from './trust.js';

/** Has the next secret's key vouch for the keys before it. */
export async function vouchForKeys(db: Db, keys: readonly RetiredKey[], next: Keyring): Promise<void> {
  const signer = new SigningKey(next);
  await db.retiredKey.deleteMany();
  await db.retiredKey.createMany({
    data: keys.map((key) => ({
      publicKey: key.publicKey,
      lastSeal: key.number,
      lastHash: key.hash,
      signature: new Uint8Array(signer.sign(textOfRetired(key))),
    })),
  });
}
