import type { Keyring } from '#platform';

// A listing is a MAC, and then the id and the hash of each row that a commit offered to one table. Hashes are in hex.

const [idChars, hashChars] = [36, 64];

const macOf = (keyring: Keyring, source: string, rows: string): string =>
  keyring.mac('evidence', `listing ${source} ${rows}`).toString('hex');

/** The MAC shows that the rows came from a holder of the secret key, and not from someone with only the database. */
export function writeListing(
  keyring: Keyring,
  source: string,
  rows: readonly { readonly id: string; readonly hash: string }[],
): string {
  const listed = rows.map(({ id, hash }) => id + hash).join('');
  return macOf(keyring, source, listed) + listed;
}

/** Hashes by id. Empty where the MAC fails. */
export function readListing(keyring: Keyring, source: string, listing: string): Map<string, string> {
  const hashes = new Map<string, string>();
  if (!listing.startsWith(macOf(keyring, source, listing.slice(hashChars)))) return hashes;
  for (let at = hashChars; at < listing.length; at += idChars + hashChars)
    hashes.set(listing.slice(at, at + idChars), listing.slice(at + idChars, at + idChars + hashChars));
  return hashes;
}
