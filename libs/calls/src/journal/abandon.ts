import { GroupCommit } from '#audit';
import type { Platform } from '#platform';
import { isWorkflow } from '../lifecycle.js';
import type { OpenCall } from '../open-call.js';
import { gateFor } from './changes.js';
import { Journal, type SettleSteps } from './journal.js';
import { Leases } from './leases.js';
import { Offers } from './offers.js';
import { OpenCalls } from './open-calls.js';
import { Watcher } from './watcher.js';

/** After a restore, ends every open call as unknown: each may have run, or been rejected, since the backup. Returns how many. */
export async function abandonOpenCalls(platform: Platform, settleSteps: SettleSteps): Promise<number> {
  const [calls, leases] = [new OpenCalls(platform), new Leases(platform)];
  const [offers, watcher] = [new Offers({ add: () => undefined }), new Watcher(platform, calls, leases)];
  const journal = new Journal(
    platform,
    new GroupCommit(platform, gateFor),
    calls,
    leases,
    offers,
    watcher,
    settleSteps,
  );
  const open = await calls.allOpen();
  const abandon = (call: OpenCall): Promise<unknown> => journal.move(call, { kind: 'restore' });
  // A step ends before its workflow could cancel it as one that never ran.
  await Promise.all(open.filter((call) => !isWorkflow(call)).map(abandon));
  for (const workflow of open.filter(isWorkflow).reverse()) await abandon(workflow);
  return open.length;
}
