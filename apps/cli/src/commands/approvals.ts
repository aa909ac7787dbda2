import type { Invocation, InvocationRecord, Page } from '#contracts';
import { writeJson } from '#kernel';
import { print, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';

export interface DecideOptions extends RemoteOptions {
  readonly reason?: string;
}

export async function listApprovals(options: RemoteOptions): Promise<void> {
  const items: InvocationRecord[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const path: string = `/api/invocations?status=awaiting_approval${cursor && `&cursor=${cursor}`}`;
    const page = await ask<Page<InvocationRecord>>('admin', options, { method: 'GET', path });
    if (page.error) return print(page, options);
    items.push(...(page.items ?? []));
    cursor = page.nextCursor ?? null;
  }
  return print({ items: items.reverse() }, options, () => {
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
