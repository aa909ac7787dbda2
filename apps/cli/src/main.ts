import { createRequire } from 'node:module';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { messageOf, OperatorError, parts, type Part } from '#kernel';
import { addAgentCommands } from './agent-commands.js';
import { addAuditCommands } from './audit-commands.js';
import { failOnCutOutput } from './client/output-file.js';
import type { RemoteOptions } from './client/request.js';
import type { DecideOptions } from './commands/approvals.js';
import type { CallOptions } from './commands/call.js';
import type { EvalOptions } from './commands/eval-routing.js';
import type { NewKeyOptions, RevokeOptions } from './commands/keys.js';
import type { StartOptions } from './commands/start.js';
import { CliError, exitCodes } from './exit.js';
import { addOperatorCommands } from './operator-commands.js';
import { addRegistryCommands } from './registry-commands.js';
import { addReleaseCommands } from './release-commands.js';
import { json, number, remote } from './remote-command.js';

// Each command loads its own code, so that --help does not wait for the server's.

const program = new Command('toolgate')
  .description(
    'A gateway between LLM agents and their tools: permissions at execution, and a record of every call.',
  )
  .version((createRequire(import.meta.url)('toolgate/package.json') as { version: string }).version)
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride()
  .addHelpText(
    'after',
    `
Exit codes:
  0  done
  1  refused or failed: the message says why
  2  wrong usage, or a file that cannot be read
  3  the server cannot be reached`,
  );

function parseParts(text: string): Part[] {
  return text.split(',').map((name) => {
    const part = parts.find((known) => known === name.trim());
    if (!part) throw new InvalidArgumentError(`Choose among ${parts.join(', ')}.`);
    return part;
  });
}

program
  .command('start')
  .description('run the servers, on a private Postgres unless DATABASE_URL is set')
  .option('--demo', 'also run a small shop, and load its tools and roles')
  .option('--only <parts>', `run only some of ${parts.join(', ')}`, parseParts)
  .addOption(json)
  .addHelpText('after', '\nSettings come from the environment: see docs/operations.md.')
  .action(async (options: StartOptions) => (await import('./commands/start.js')).start(options));

addRegistryCommands(program);

remote(program, 'call <tool> [arguments]', 'gateway')
  .description('call a tool with JSON arguments; - reads them from standard input')
  .option('--end-user <name>', 'the person for whom you call')
  .option('--pin <version>', 'call an older version')
  .option('--idempotency-key <key>', 'make a repeat of this command return the first call')
  .option('--no-wait', "print a waiting call's id instead of waiting for its end")
  .addHelpText('after', `\nExample:\n  toolgate call calculate '{"expression": "19.99 * 3"}'`)
  .action(async (tool: string, args: string | undefined, options: CallOptions) =>
    (await import('./commands/call.js')).call(tool, args, options),
  );

addAgentCommands(program);
addReleaseCommands(program);
addAuditCommands(program);
addOperatorCommands(program);

remote(program.command('eval').description('measure Toolgate on your own data'), 'routing <file>', 'admin')
  .description(
    'report recall and the misses for labelled requests: one { "query", "tools" } of JSON on each line',
  )
  .option('--limit <n>', 'how many tools a request gets; default: 8', number)
  .option('--principal <name>', 'rank only the tools that it may use')
  .action(async (file: string, options: EvalOptions) =>
    (await import('./commands/eval-routing.js')).evalRouting(file, options),
  );

const approvals = program
  .command('approvals')
  .description('list and decide the calls that wait for a person');
const approvalCommands = (): Promise<typeof import('./commands/approvals.js')> =>
  import('./commands/approvals.js');

remote(approvals, 'list', 'admin', { isDefault: true })
  .description('list the calls that wait, oldest first, with their arguments')
  .action(async (options: RemoteOptions) => (await approvalCommands()).listApprovals(options));

for (const decision of ['approve', 'reject'] as const) {
  remote(approvals, `${decision} <id>`, 'admin')
    .description(`${decision} a call`)
    .option('--reason <text>', 'why; the caller is told the reason for a rejection')
    .action(async (id: string, options: DecideOptions) =>
      (await approvalCommands()).decide(decision, id, options),
    );
}

const keys = program.command('keys').description('issue, list and revoke API keys');
const keyCommands = (): Promise<typeof import('./commands/keys.js')> => import('./commands/keys.js');

remote(keys, 'create <principal>', 'admin')
  .description('issue a key, which is shown once')
  .option('--expires <when>', 'a span such as 12h or 90d, or an ISO 8601 time')
  .option('--label <text>', 'a note on what the key is for')
  .action(async (principal: string, options: NewKeyOptions) =>
    (await keyCommands()).createKey(principal, options),
  );

remote(keys, 'list <principal>', 'admin')
  .description("list a principal's keys")
  .action(async (principal: string, options: RemoteOptions) =>
    (await keyCommands()).listKeys(principal, options),
  );

remote(keys, 'revoke <id>', 'admin')
  .description('revoke a key for good')
  .option('--force', 'even if it is the only key of any owner')
  .action(async (id: string, options: RevokeOptions) => (await keyCommands()).revokeKey(id, options));

keys
  .command('recover [owner]')
  .description(
    "issue a new owner key without one; run it on the server's machine, with the server's settings",
  )
  .addOption(json)
  .action(async (owner: string | undefined, options: { json?: boolean }) =>
    (await import('./commands/recover.js')).recover(owner, options),
  );

// A closed pipe or terminal is no reason to skip a clean stop.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
failOnCutOutput();

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? exitCodes.done : exitCodes.usage;
  } else {
    const expected =
      error instanceof CliError ||
      error instanceof OperatorError ||
      (error instanceof Error && 'syscall' in error);
    console.error(expected ? `toolgate: ${messageOf(error)}` : error);
    process.exitCode = error instanceof CliError ? error.exitCode : exitCodes.failed;
  }
}
