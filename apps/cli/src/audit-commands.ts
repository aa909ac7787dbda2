import { InvalidArgumentError, Option, type Command } from 'commander';
import type { RemoteOptions } from './client/request.js';
import type { VerifyOptions } from './commands/evidence.js';
import type { ExportOptions, SearchOptions } from './commands/search.js';
import type { TailOptions } from './commands/tail.js';
import { json, list, number, remote } from './remote-command.js';

function pair(form: RegExp, example: string): (text: string, before?: string[]) => string[] {
  return (text, before) => {
    if (!form.test(text)) throw new InvalidArgumentError(`Write it as ${example}.`);
    return list(text, before);
  };
}

const withPeriod = (command: Command): Command =>
  command
    .option(
      '--from <time>',
      'an ISO 8601 time with an offset, a date in your time zone, or a span ago such as 24h',
    )
    .option('--to <time>', 'the same; a date includes that day');

const withFilters = (command: Command): Command =>
  withPeriod(command)
    .option(
      '--arg <path=value>',
      'an argument has this value; may be repeated',
      pair(/^[^=]+=/, 'order_id=202405180001'),
    )
    .option('--tool <name>', 'calls of this tool')
    .option('--tool-version <n>', 'calls of this version')
    .option('--principal <name>', 'calls by this principal')
    .option('--end-user <name>', 'calls for this person')
    .option('--status <status>', 'such as succeeded, refused or failed')
    .option('--error-code <code>', 'such as denied or timeout')
    .option('--min-duration-ms <n>', 'calls that took at least this long')
    .option('--run-id <id>', "the calls of an agent's run")
    .option('--parent-id <id>', "the steps of a workflow's call");

export function addAuditCommands(program: Command): void {
  const audit = program.command('audit').description('search, export and verify the record of calls');
  const search = (): Promise<typeof import('./commands/search.js')> => import('./commands/search.js');
  const evidence = (): Promise<typeof import('./commands/evidence.js')> => import('./commands/evidence.js');

  withFilters(remote(audit, 'search', 'admin'))
    .description('list matching calls, newest first')
    .option('--limit <n>', 'default: 20', number)
    .option('--cursor <cursor>', 'go on where an earlier search ended')
    .addHelpText(
      'after',
      '\nExample:\n  toolgate audit search --tool refund_order --arg order_id=202405180001',
    )
    .action(async (options: SearchOptions) => (await search()).search(options));

  withFilters(remote(audit, 'tail', 'admin'))
    .description('print matching calls as they happen, until Ctrl-C; with --from, all since then first')
    .option('--resume <file>', 'keep the position in this file, and carry on from it')
    .addHelpText('after', '\nExample:\n  toolgate audit tail --json --resume tail.position >> calls.jsonl')
    .action(async (options: TailOptions) => (await import('./commands/tail.js')).tail(options));

  withFilters(remote(audit, 'export [file]', 'admin'))
    .description('write every matching call to a file, or to standard output')
    .addOption(
      new Option('--format <format>', "default: csv, or jsonl for --json or a file's name").choices([
        'csv',
        'jsonl',
      ]),
    )
    .option('--time-zone <zone>', 'write times in this zone, such as Asia/Shanghai; default: UTC')
    .action(async (file: string | undefined, options: ExportOptions) =>
      (await search()).exportRecords(file, options),
    );

  withPeriod(remote(audit, 'verify [id]', 'admin'))
    .description('name every record that was changed, removed or inserted; with an id, check only that one')
    .option(
      '--seal <number:hash>',
      'a seal from your own copy, which must still be there; may be repeated',
      pair(/^\d+:\w+$/, 'NUMBER:HASH'),
    )
    .action(async (id: string | undefined, options: VerifyOptions) => (await evidence()).verify(id, options));

  remote(audit, 'erase <end-user>', 'admin')
    .description("erase one end user's arguments, results and transcripts")
    .requiredOption('--yes', 'confirm, since this cannot be undone')
    .action(async (endUser: string, options: RemoteOptions) => (await evidence()).erase(endUser, options));

  program
    .command('secret')
    .description('manage TOOLGATE_SECRET_KEY')
    .command('rotate')
    .description(
      'move the database to TOOLGATE_NEW_SECRET_KEY, or to a new generated key; stop the servers, and use their settings',
    )
    .addOption(json)
    .action(async (options: { json?: boolean }) => (await import('./commands/rotate.js')).rotate(options));
}
