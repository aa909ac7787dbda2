import { pipeline } from 'node:stream/promises';
import { OperatorError } from '#kernel';
import { Keyring, readSettings } from '#platform';
import { decryptBackup, encryptDump, isPlainDump } from '../backup/encryption.js';
import { CliError, exitCodes } from '../exit.js';
import { secretKeyOf } from '../server/open-platform.js';

/** Makes a backup of a dump that Postgres's own tool wrote. */
export const encrypt = (): Promise<void> => filter((keyring, input) => encryptDump(keyring, onlyDump(input)));

export const decrypt = (): Promise<void> => filter(decryptBackup);

async function filter(convert: typeof decryptBackup): Promise<void> {
  if (process.stdin.isTTY || process.stdout.isTTY)
    throw new CliError('Redirect both the input and the output, as in < FILE > OTHER.', exitCodes.usage);
  const keyring = new Keyring(secretKeyOf(readSettings(process.env), false));
  await pipeline(convert(keyring, process.stdin), process.stdout, { end: false });
}

/** A pg_dump that cannot connect writes nothing, which must not pass for a backup. */
async function* onlyDump(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let isDump: boolean | undefined;
  for await (const bytes of input) {
    if (!(isDump ??= isPlainDump(bytes))) break;
    yield bytes;
  }
  if (!isDump) throw new OperatorError('The input is not what pg_dump --format=custom writes.');
}
