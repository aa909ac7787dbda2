import { endSessions } from '#access';
import { abandonOpenCalls } from '#calls';
import { OperatorError } from '#kernel';
import { Keyring, readSettings, restoreMark, WrongKey } from '#platform';
import { settleSteps } from '#workflows';
import { loadDump } from '../backup/load-dump.js';
import { openBackup } from '../backup/open-backup.js';
import { print, say } from '../client/print.js';
import { CliError, exitCodes } from '../exit.js';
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
    if (file) await loadDump(await openBackup(file, keyring), await openDatabase(settings, lifetime, 'own'));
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
