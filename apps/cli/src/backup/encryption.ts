// The format is in docs/operations.md.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { OperatorError } from '#kernel';
import type { Keyring } from '#platform';

type Bytes = AsyncIterable<Buffer>;

const magic = Buffer.from('toolgate backup 1\n');
const saltBytes = 32;
const checkBytes = 32;
const headerBytes = magic.length + saltBytes + checkBytes;
const chunkBytes = 64 * 1024;
const tagBytes = 16;

const startsWith = (bytes: Buffer, start: Buffer): boolean => bytes.subarray(0, start.length).equals(start);

/** True for the first bytes of what `pg_dump --format=custom` writes. */
export const isPlainDump = (start: Buffer): boolean => startsWith(start, Buffer.from('PGDMP'));

/** Each file has a key of its own, so that a chunk's number can be its nonce. */
const fileKey = (keyring: Keyring, salt: Buffer): Buffer => keyring.mac('backup', salt.toString('hex'));

/** A chunk opens only at its own place, and only the last one can end the file. */
function nonceOf(index: number, isLast: boolean): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(index, 5, 6);
  nonce.writeUInt8(Number(isLast), 11);
  return nonce;
}

/** Cuts a stream into pieces of `size`, after a first one of `firstSize`. Only the last is shorter, and it may be empty. */
async function* cut(source: Bytes, size: number, firstSize = size): AsyncGenerator<Buffer> {
  let [held, wanted] = [Buffer.alloc(0), firstSize];
  for await (const arrived of source) {
    held = Buffer.concat([held, arrived]);
    for (; held.length >= wanted; wanted = size) {
      yield held.subarray(0, wanted);
      held = held.subarray(wanted);
    }
  }
  yield held;
}

export async function* encryptDump(keyring: Keyring, dump: Bytes): AsyncGenerator<Buffer> {
  const salt = randomBytes(saltBytes);
  const key = fileKey(keyring, salt);
  yield Buffer.concat([magic, salt, Buffer.from(keyring.check, 'hex')]);
  let index = 0;
  for await (const chunk of cut(dump, chunkBytes)) {
    const cipher = createCipheriv('aes-256-gcm', key, nonceOf(index++, chunk.length < chunkBytes));
    yield Buffer.concat([cipher.update(chunk), cipher.final(), cipher.getAuthTag()]);
  }
}

const damaged = 'The backup is damaged: it was changed or cut short. Use another copy.';

const wrongKey =
  'The backup was made under another secret key. Set TOOLGATE_SECRET_KEY to that one. After a rotation it is the old key; a generated one was kept as secret-key.until-TIME.';

/** Yields only bytes that have been authenticated, and throws unless the backup is whole. */
export async function* decryptBackup(keyring: Keyring, backup: Bytes): AsyncGenerator<Buffer> {
  let header: Buffer | undefined;
  let key: Buffer = Buffer.alloc(0);
  let index = 0;
  for await (const piece of cut(backup, chunkBytes + tagBytes, headerBytes)) {
    if (!header) {
      if (!startsWith(piece, magic))
        throw new OperatorError('This is not an encrypted backup that this release of Toolgate can read.');
      if (piece.length < headerBytes) throw new OperatorError(damaged);
      header = piece;
      key = fileKey(keyring, header.subarray(magic.length, -checkBytes));
      continue;
    }
    const chunk = openChunk(key, index++, piece);
    // Where the chunk opens, the key is right, and it is the check that was changed.
    if (header.subarray(-checkBytes).toString('hex') !== keyring.check)
      throw new OperatorError(chunk ? damaged : wrongKey);
    if (!chunk) throw new OperatorError(damaged);
    yield chunk;
  }
}

function openChunk(key: Buffer, index: number, piece: Buffer): Buffer | undefined {
  try {
    const nonce = nonceOf(index, piece.length < chunkBytes + tagBytes);
    const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: tagBytes });
    decipher.setAuthTag(piece.subarray(-tagBytes));
    return Buffer.concat([decipher.update(piece.subarray(0, -tagBytes)), decipher.final()]);
  } catch {
    return undefined;
  }
}
