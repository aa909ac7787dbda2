import type pg from 'pg';
import type { Verification, VerifyRequest } from '#contracts';
import { fail, firstIdAt, ok, type Result } from '#kernel';
import { inTransaction, type Keyring } from '#platform';
import { say } from '../sentences.js';
import { checkAnchors, checkChain } from './check-chain.js';
import { checkOrphans, checkPayloads, checkUnlisted, countWaiting } from './check-tables.js';
import { Inspection } from './inspection.js';
import type { Sealer } from './sealer.js';
import { sourceNames, sources } from './sources.js';
import { Trust } from './trust.js';

/** Checks one state of the database against its seals. It writes nothing. */
export function verifyEvidence(
  pool: pg.Pool,
  keyring: Keyring,
  sealer: Sealer,
  { id, from, to, seals }: VerifyRequest,
  signal: AbortSignal,
): Promise<Result<Verification>> {
  const scope = [
    id ?? firstIdAt(from ?? 0),
    id ?? (to ? firstIdAt(to) : 'ffffffff-ffff-ffff-ffff-ffffffffffff'),
  ] as const;
  return inTransaction(pool, async (db) => {
    const remembered = sealer.head;
    await db.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
    // Before the snapshot: a partition that retention dropped after it would look emptied.
    await db.query(`LOCK ${sourceNames.join()}, payloads IN ACCESS SHARE MODE`);
    // The planner cannot tell how long the lists are, and a nested loop over them would never end.
    await db.query(
      'SET LOCAL enable_nestloop = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0',
    );
    const inspection = new Inspection(db, keyring, scope, signal);
    const trust = await Trust.load(db, sealer.key);
    const head = await trust.head(db);
    if (head?.keptFrom) inspection.keptId = firstIdAt(new Date(head.keptFrom));

    await checkAnchors(inspection, [...seals, ...trust.retired, ...(remembered ? [remembered] : [])]);
    await checkChain(inspection, trust);
    for (const source of sourceNames) await checkUnlisted(inspection, source);
    await checkPayloads(inspection);
    await checkOrphans(inspection);
    await db.query('SET LOCAL enable_nestloop = on');
    const waiting = await countWaiting(inspection);
    const anywhere = sourceNames
      .map((source) => `SELECT FROM ${source} WHERE ${sources[source]} = $1`)
      .join(' UNION ALL ');
    if (id && inspection.problems.length === 0 && !(await db.query(anywhere, [id])).rowCount)
      return fail('not_found', say('no_such_record'));
    return ok({
      ok: inspection.problems.length === 0,
      sealed: Math.max(0, inspection.sealedCalls - waiting.partly),
      unsealed: waiting.calls,
      problems: inspection.problems,
      lastSeal: head ? { number: head.number, hash: head.hash } : null,
      keptFrom: head?.keptFrom ?? null,
    });
  });
}
