import { InvalidArgumentError, Option, type Command, type CommandOptions } from 'commander';

export const json = new Option('--json', 'print the answer as JSON');

/** A subcommand that talks to a running server. */
export function remote(
  parent: Command,
  usage: string,
  server: 'gateway' | 'admin',
  options?: CommandOptions,
): Command {
  const url = new Option('--url <url>', `the ${server}'s address (default: this machine's)`);
  return parent
    .command(usage, options)
    .addOption(url.env(server === 'gateway' ? 'TOOLGATE_URL' : 'TOOLGATE_ADMIN_URL'))
    .addOption(new Option('--key <key>', 'your API key').env('TOOLGATE_KEY'))
    .addOption(json);
}

export function number(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text.trim())) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

/** For an option that may be repeated. */
export const list = (value: string, before: string[] = []): string[] => [...before, value];

export const commaList = (text: string): string[] => text.split(',').map((item) => item.trim());
