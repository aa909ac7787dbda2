import type { Invocation } from '#contracts';
import { limits, writeJson } from '#kernel';
import { print, remark, say } from '../client/print.js';
import { readInput } from '../client/read-input.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { CliError, exitCodes } from '../exit.js';

export interface CallOptions extends RemoteOptions {
  readonly endUser?: string;
  readonly pin?: string;
}

export async function call(tool: string, args: string | undefined, options: CallOptions): Promise<void> {
  if (options.pin !== undefined && !/^\d+$/.test(options.pin))
    throw new CliError('--pin takes a version number.', exitCodes.usage);
  const answer = await ask<Invocation>('gateway', options, {
    method: 'POST',
    path: `/v1/tools/${encodeURIComponent(tool)}/invoke`,
    body: {
      arguments: args === '-' ? await readInput(args, limits.argumentsBytesMax) : args,
      version: options.pin === undefined ? undefined : Number(options.pin),
    },
    headers: { 'x-end-user': options.endUser },
  });
  print(answer, options, ({ result, content, truncated }) => {
    say(typeof result === 'string' ? result : writeJson(content ?? result));
    if (truncated) remark("The result was cut to the tool's limit.");
  });
}
