import { callRows, hasRecord } from '#audit';
import type { Decision } from '../decide/decide.js';
import type { Closed, Journal } from './journal.js';

/** A standby that was promoted while a call ran may have missed its record. The process that ran it still has that. */
export async function recordAgainIfLost(
  { platform, commits }: Journal,
  { entry }: Decision,
  { call, ending }: Closed,
): Promise<void> {
  if (!call.outcome) return;
  const { keyring, pools, events } = platform;
  const write = async (): Promise<void> => {
    if (await hasRecord(pools.get('calls'), entry.id)) return;
    await commits.commit([...callRows(keyring, entry), ...ending]);
  };
  await commits
    .keepTrying(write)
    .catch((error: unknown) => events.note('outcome_lost', { err: error, id: entry.id }));
}
