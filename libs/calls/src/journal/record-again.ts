import { hasRecord } from '#audit';
import type { Decision } from '../decide/decide.js';
import type { OpenCall } from '../open-call.js';
import { storedOutcome } from '../results/store-outcome.js';
import type { Journal } from './journal.js';
import { wholeRecordRows } from './whole-record.js';

/** A standby that was promoted while a call ran may have missed its record. The process that ran it still has that. */
export async function recordAgainIfLost(
  { platform, commits }: Journal,
  { entry, masker }: Decision,
  { outcome }: OpenCall,
): Promise<void> {
  if (!outcome) return;
  const { keyring, pools, events } = platform;
  const write = async (): Promise<void> => {
    if (await hasRecord(pools.get('calls'), entry.id)) return;
    await commits.commit(wholeRecordRows(keyring, entry, outcome, storedOutcome(outcome, masker)));
  };
  await commits
    .keepTrying(write)
    .catch((error: unknown) => events.note('outcome_lost', { err: error, id: entry.id }));
}
