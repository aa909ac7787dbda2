import { isOpen, type Invocation } from '#contracts';
import { limits, writeJson } from '#kernel';
import { print, remark, say } from '../client/print.js';
import { readInput } from '../client/read-input.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { CliError, exitCodes } from '../exit.js';

export interface CallOptions extends RemoteOptions {
  readonly endUser?: string;
  readonly pin?: string;
  readonly idempotencyKey?: string;
  readonly wait: boolean;
}

export async function call(tool: string, args: string | undefined, options: CallOptions): Promise<void> {
  if (options.pin !== undefined && !/^\d+$/.test(options.pin))
    throw new CliError('--pin takes a version number.', exitCodes.usage);
  let answer = await ask<Invocation>('gateway', options, {
    method: 'POST',
    path: `/v1/tools/${encodeURIComponent(tool)}/invoke`,
    body: {
      arguments: args === '-' ? await readInput(args, limits.argumentsBytesMax) : args,
      version: options.pin === undefined ? undefined : Number(options.pin),
    },
    headers: { 'x-end-user': options.endUser, 'idempotency-key': options.idempotencyKey },
  });
  const pending = (): boolean => answer.status !== undefined && isOpen(answer.status);
  if (pending() && options.wait)
    remark(`The call ${answer.id} is ${answer.status}. Waiting for its end; Ctrl-C leaves it be.`);
  while (pending() && options.wait) {
    answer = await ask<Invocation>('gateway', options, {
      method: 'GET',
      path: `/v1/invocations/${answer.id}?wait=30`,
    });
  }
  if (answer.status === 'cancelled') process.exitCode = exitCodes.failed;
  if (!options.json)
    for (const [name, value] of Object.entries(answer.headers ?? {})) remark(`${name}: ${value}`);
  print(answer, options, ({ id, status, result, content, truncated, notice }) => {
    if (status !== 'succeeded') return say(`${id} ${status}`);
    if (notice) remark(notice);
    say(typeof result === 'string' ? result : writeJson(result ?? content ?? null));
    if (truncated) remark("The result was cut to the tool's limit.");
  });
}
