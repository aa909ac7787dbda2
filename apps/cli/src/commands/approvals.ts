import type { Invocation, InvocationRecord } from '#contracts';
import { writeJson } from '#kernel';
import { askForAll } from '../client/ask-for-all.js';
import { print, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';

export interface DecideOptions extends RemoteOptions {
  readonly reason?: string;
}

export async function listApprovals(options: RemoteOptions): Promise<void> {
  const answer = await askForAll<InvocationRecord>(options, '/api/invocations?status=awaiting_approval');
  answer.items?.reverse();
  print(answer, options, ({ items }) => {
    for (const { id, tool, version, principal, endUser, startedAt, arguments: args } of items) {
      say(
        `${id}  ${tool} v${version}  by ${principal}${endUser ? ` for ${writeJson(endUser)}` : ''}  at ${startedAt}`,
      );
      // Whole, since this is what gets approved.
      say(`  ${args === undefined ? '(your roles do not show arguments)' : writeJson(args)}`);
    }
    if (items.length === 0) say('No call waits for approval.');
  });
}

export async function decide(
  decision: 'approve' | 'reject',
  id: string,
  options: DecideOptions,
): Promise<void> {
  const path = `/api/invocations/${encodeURIComponent(id)}/${decision}`;
  const answer = await ask<Invocation>('admin', options, {
    method: 'POST',
    path,
    body: { reason: options.reason },
  });
  // A rejected call carries its own error, which is not this command's.
  const shown = answer.id
    ? { id: answer.id, tool: answer.tool, version: answer.version, status: answer.status }
    : answer;
  print(shown, options, ({ tool }) =>
    say(`${decision === 'approve' ? 'Approved' : 'Rejected'} the call of ${tool}.`),
  );
}
