import type pg from 'pg';
import { v7 } from 'uuid';
import { callRows, insertRows, outcomeRows, type CallEntry, type OutcomeEntry, type Row } from '#audit';
import { firstIdAt, unitMs } from '#kernel';
import type { Keyring } from '#platform';
import { picker } from './documents.js';

const yearMs = 365 * unitMs.d;

/** Calls spread evenly over the past year, written by the gateway's own code. 100 of them, at any size, are rare in every way. */
export async function recordYear(pool: pg.Pool, keyring: Keyring, calls: number): Promise<{ runId: string }> {
  const start = Date.now() - yearMs;
  for (let month = 0; month <= 12; month++) {
    const first = (ahead: number): Date =>
      new Date(Date.UTC(new Date(start).getUTCFullYear(), new Date(start).getUTCMonth() + ahead));
    await pool.query('SELECT add_partitions($1, $2, $3)', [
      first(month).toISOString().slice(0, 7).replace('-', '_'),
      firstIdAt(first(month)),
      firstIdAt(first(month + 1)),
    ]);
  }
  const pick = picker();
  const runId = v7();
  const client = await pool.connect();
  for (let done = 0; done < calls; done += 1000) {
    const entries: Row[][] = [];
    for (let n = done; n < done + 1000; n++) {
      const rare = n % (calls / 100) === 0;
      const startedAt = new Date(start + Math.floor((yearMs * n) / calls));
      const order = String(202400000000 + n);
      const call: CallEntry = {
        id: v7({ msecs: startedAt.getTime() }),
        principal: rare ? 'rare' : `service_${pick(50)}`,
        endUser: rare ? 'rare' : `user_${pick(20_000)}`,
        keyId: runId,
        protocol: 'rest',
        tool: rare ? 'rare' : `tool_${pick(200)}`,
        version: rare ? 9 : 1,
        effect: 'write',
        revision: 1,
        reason: 'allowed',
        rule: { role: 'support', index: 0, decision: 'allow', groups: ['orders'] },
        traceId: v7().replaceAll('-', ''),
        runId: rare ? runId : undefined,
        payload: {
          arguments: { order_id: order, amount: pick(5000), currency: rare ? 'CHF' : 'CNY' },
          repairs: [],
        },
      };
      const durationMs = rare ? 60_000 : 5 + pick(2000);
      const failed = n % 37 === 0 ? ({ status: 'failed', errorCode: 'upstream_error' } as const) : undefined;
      const ending = rare ? ({ status: 'unknown', errorCode: 'timeout' } as const) : failed;
      const outcome: OutcomeEntry = {
        ...(ending ?? { status: 'succeeded' }),
        durationMs,
        attempts: [{ startedAt, durationMs, upstreamStatus: 200 }],
        payload: {
          result: { id: order, status: 'refunded', note: '退款已原路退回', at: startedAt.toISOString() },
        },
      };
      entries.push(callRows(keyring, call), outcomeRows(call, outcome));
    }
    await insertRows(client, keyring, entries);
  }
  client.release();
  return { runId };
}
