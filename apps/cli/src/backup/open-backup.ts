import { createReadStream, statSync } from 'node:fs';
import { Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Keyring } from '#platform';
import { remark } from '../client/print.js';
import { CliError, exitCodes } from '../exit.js';
import { decryptBackup, isPlainDump } from './encryption.js';

/** Checks the key and the whole file before anything is loaded. The function that it returns reads the dump. */
export async function openBackup(file: string, keyring: Keyring): Promise<() => AsyncIterable<Buffer>> {
  // Not a pipe, since it is read twice.
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new CliError(`There is no file ${file}.`, exitCodes.usage);
  if (isPlainDump(await buffer(createReadStream(file, { end: 15 })))) {
    remark(`${file} is not encrypted, so nothing shows whether it was changed.`);
    return () => createReadStream(file);
  }
  const readDump = (): AsyncIterable<Buffer> => decryptBackup(keyring, createReadStream(file));
  await pipeline(readDump(), new Writable({ write: (_chunk, _encoding, done) => done() }));
  return readDump;
}
