import type { Command } from 'commander';
import type { ChatOptions } from './commands/chat.js';
import type { SuggestOptions } from './commands/suggest.js';
import { remote } from './remote-command.js';

export function addAgentCommands(program: Command): void {
  remote(program, 'chat [message...]', 'gateway')
    .description('talk to an agent and see its calls; without a message, one from each line that you type')
    .option('--agent <name>', 'needed where you may use several')
    .option('--end-user <name>', 'the person for whom you ask')
    .action(async (words: string[], options: ChatOptions) =>
      (await import('./commands/chat.js')).chat(words, options),
    );

  remote(program, 'suggest <tool>', 'admin')
    .description('print a manifest that adds keywords and examples, proposed by a model, to a tool')
    .requiredOption('--agent <name>', 'the agent whose model proposes them')
    .action(async (tool: string, options: SuggestOptions) =>
      (await import('./commands/suggest.js')).suggest(tool, options),
    );
}
