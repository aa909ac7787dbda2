import { pipeline } from 'node:stream/promises';
import { endSessions } from '#access';
import { abandonOpenCalls } from '#calls';
import { codeOf, OperatorError } from '#kernel';
import { connectTo, Keyring, placeOf, readSettings, restoreMark, WrongKey } from '#platform';
import { settleSteps } from '#workflows';
import { openBackup } from '../backup/open-backup.js';
import { print, say } from '../client/print.js';
import { CliError, exitCodes } from '../exit.js';
import { runClient } from '../postgres/run-client.js';
import { isServed } from '../server/database-state.js';
import { Lifetime } from '../server/lifetime.js';
import { openDatabase, openPlatform, secretKeyOf } from '../server/open-platform.js';

export interface RestoreOptions {
  readonly settle?: boolean;
  readonly json?: boolean;
}

export async function restore(file: string | undefined, options: RestoreOptions): Promise<void> {
  if (!file === !options.settle)
    throw new CliError('Give the file of a backup, or else --settle.', exitCodes.usage);
  const [settings, lifetime] = [readSettings(process.env), new Lifetime()];
  const keyring = new Keyring(secretKeyOf(settings, false));
  try {
    if (file) await load(await openBackup(file, keyring), await openDatabase(settings, lifetime, 'own'));
    const platform = await openPlatform(settings, lifetime, 'visit').catch((error: unknown) => {
      if (!(error instanceof WrongKey)) throw error;
      throw new OperatorError(
        'The backup is loaded, but was made under another secret key. Put that key in place, and run: toolgate restore --settle',
      );
    });
    if (await isServed(platform.prisma))
      throw new OperatorError('Toolgate is running on this database. Stop every replica first.');
    const abandoned = await abandonOpenCalls(platform, settleSteps);
    // One may have been ended since.
    await endSessions(platform.prisma, {});
    await platform.prisma.$executeRawUnsafe(`DROP TABLE IF EXISTS ${restoreMark}`);
    print({ abandoned, error: undefined }, options, () =>
      say(
        `Restored. Calls that were open, and are now unknown: ${abandoned}.\nStart Toolgate, run toolgate audit verify, and revoke again any key that was revoked after the backup.`,
      ),
    );
  } finally {
    await lifetime.end();
  }
}

async function load(readDump: () => AsyncIterable<Buffer>, url: string): Promise<void> {
  const client = await connectTo(url);
  try {
    const { rowCount } = await client.query(
      `SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename <> $1`,
      [restoreMark],
    );
    if (rowCount)
      throw new OperatorError(
        `${placeOf(client)} is not empty. Restore into a new database, or a new TOOLGATE_DATA_DIR.`,
      );
    await client.query(`CREATE TABLE IF NOT EXISTS ${restoreMark} ()`);
    await runClient('pg_restore', client, url, ['--single-transaction'], (input) =>
      pipeline(readDump(), input).catch((error: unknown) => {
        // pg_restore has stopped reading, and says why itself.
        if (!/^(EPIPE|ECONNRESET|ERR_STREAM_)/.test(codeOf(error) ?? '')) throw error;
      }),
    );
    // A dump holds no statistics, without which searches read whole tables.
    await client.query('ANALYZE');
  } finally {
    await client.end();
  }
}
