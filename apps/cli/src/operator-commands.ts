import type { Command } from 'commander';
import type { RestoreOptions } from './commands/restore.js';
import { json } from './remote-command.js';

/** These run on the server's machine, with the server's settings. */
export function addOperatorCommands(program: Command): void {
  program
    .command('doctor')
    .description('check the settings and every connection, and change nothing')
    .addOption(json)
    .action(async (options: { json?: boolean }) => (await import('./commands/doctor.js')).doctor(options));

  program
    .command('backup <file>')
    .description('write the database to an encrypted file, while Toolgate runs or not')
    .addOption(json)
    .action(async (file: string, options: { json?: boolean }) =>
      (await import('./commands/backup.js')).backup(file, options),
    );

  program
    .command('restore [file]')
    .description('load a backup into an empty database, and end the calls that were open in it')
    .option('--settle', 'only end the open calls, in a database that was restored by other means')
    .addOption(json)
    .action(async (file: string | undefined, options: RestoreOptions) =>
      (await import('./commands/restore.js')).restore(file, options),
    );

  program
    .command('encrypt')
    .description('turn a dump from pg_dump --format=custom into a backup, from standard input to output')
    .action(async () => (await import('./commands/encrypt.js')).encrypt());

  program
    .command('decrypt')
    .description('turn a backup into a dump for pg_restore, from standard input to output')
    .action(async () => (await import('./commands/encrypt.js')).decrypt());
}
