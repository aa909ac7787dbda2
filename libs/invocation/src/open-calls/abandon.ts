import { isOpen } from '#contracts';
import { fail } from '#kernel';
import { createPool, inTransaction, type Platform } from '#platform';
import { Step } from './step.js';

const { error } = fail(
  'interrupted',
  'The gateway was restored from a backup that was made while this call was open. It may have run since, so check before repeating it.',
);

/** After a restore, ends every open call as unknown: each may have run, or been rejected, since the backup. Returns how many. */
export async function abandonOpenCalls(platform: Platform): Promise<number> {
  const pool = createPool(platform.databaseUrl, { max: 1 });
  try {
    // Newest first, so that a step ends before its workflow could cancel it as one that never ran.
    const { rows } = await pool.query<{ id: string }>(
      'SELECT id FROM open_calls WHERE sealed_outcome IS NULL ORDER BY parent_id IS NULL, id DESC',
    );
    for (const { id } of rows) {
      await inTransaction(pool, async (client) => {
        const step = new Step(client, platform);
        const call = await step.lock(id);
        if (call && isOpen(call.status)) await step.end(call, { outcome: { status: 'unknown', error } });
        await step.evidence.write(client);
      });
    }
    return rows.length;
  } finally {
    await pool.end();
  }
}
