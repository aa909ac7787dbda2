import type { Command } from 'commander';
import type { RemoteOptions } from './client/request.js';
import type { PreviewOptions } from './commands/preview.js';
import type { StartRolloutOptions } from './commands/rollout.js';
import { commaList, number, remote } from './remote-command.js';

const steering = {
  pause: 'stop it advancing; it can still roll itself back',
  resume: 'let it advance again',
  advance: 'take the next step now',
  promote: 'release the candidate to everyone now',
  abort: 'roll it back',
} as const;

export function addReleaseCommands(program: Command): void {
  const rollouts = (): Promise<typeof import('./commands/rollout.js')> => import('./commands/rollout.js');
  const versions = (): Promise<typeof import('./commands/versions.js')> => import('./commands/versions.js');

  remote(program, 'preview <paths...>', 'admin')
    .description(
      'replay recorded calls against a manifest, and report those that it would decide differently',
    )
    .option('--prune', 'as apply --prune would')
    .option('--from <time>', 'only calls since this ISO 8601 time')
    .option('--to <time>', 'only calls before it')
    .action(async (paths: string[], options: PreviewOptions) =>
      (await import('./commands/preview.js')).preview(paths, options),
    );

  remote(program, 'diff', 'admin')
    .description('show how two versions differ, and what breaks callers')
    .argument('<tool>')
    .argument('[from]', 'by default the stable version', number)
    .argument('[to]', 'by default the newest that is held, rolling out or stable', number)
    .action(async (tool: string, from: number | undefined, to: number | undefined, options: RemoteOptions) =>
      (await versions()).diff(tool, { from, to }, options),
    );

  remote(program, 'stats <tool>', 'admin')
    .description("show each version's last 24 hours, and who calls it")
    .action(async (tool: string, options: RemoteOptions) => (await versions()).stats(tool, options));

  remote(program, 'release <tool>', 'admin')
    .description('serve a version to everyone at once')
    .argument('<version>', '', number)
    .action(async (tool: string, version: number, options: RemoteOptions) =>
      (await versions()).release(tool, version, options),
    );

  remote(program, 'drop-edits <tool>', 'admin')
    .description('give up the edits that an import could not carry over, so that a version can be released')
    .argument('<version>', '', number)
    .action(async (tool: string, version: number, options: RemoteOptions) =>
      (await versions()).dropEdits(tool, version, options),
    );

  remote(program, 'rollback <tool>', 'admin')
    .description('abort its rollout, or else go back to the version before the stable one')
    .action(async (tool: string, options: RemoteOptions) => (await versions()).rollback(tool, options));

  const rollout = program.command('rollout').description('release a version to a few callers first');
  remote(rollout, 'start <tool>', 'admin')
    .description('start a rollout, which then advances or rolls back by itself')
    .argument('[version]', 'by default the newest, if it is held', number)
    .option('--steps <percents>', 'default: 5,25,50,100', (text) => commaList(text).map(number))
    .option('--step-seconds <n>', 'the least time at each step; default: 600', number)
    .option('--min-calls <n>', "the least number of the candidate's calls at each step; default: 100", number)
    .option('--margin <share>', 'how much higher a rate may be and still be healthy; default: 0.05', number)
    .option('--split-by <unit>', 'user (the default) or call')
    .option('--principals <names>', 'these get the candidate first', commaList)
    .option('--roles <names>', 'so do the holders of these', commaList)
    .action(async (tool: string, version: number | undefined, options: StartRolloutOptions) =>
      (await rollouts()).start(tool, version, options),
    );

  remote(rollout, 'status <tool>', 'admin')
    .description('show its step, its verdict and the counts behind it')
    .action(async (tool: string, options: RemoteOptions) => (await rollouts()).status(tool, options));

  remote(rollout, 'watch <tool>', 'admin')
    .description('follow it to its end; exits 1 if it is rolled back')
    .action(async (tool: string, options: RemoteOptions) => (await rollouts()).watch(tool, options));

  for (const [action, description] of Object.entries(steering)) {
    remote(rollout, `${action} <tool>`, 'admin')
      .description(description)
      .action(async (tool: string, options: RemoteOptions) =>
        (await rollouts()).steer(tool, action, options),
      );
  }
}
