import type { PlaygroundRun } from '#contracts';
import { firstIdAt, unitMs } from '#kernel';
import type { Db } from '#platform';
import { getRun } from './list-runs.js';
import { readRecords } from './read-records.js';

/** What a caller's latest run with this trace id has done, for one who never got its answer. */
export async function findOwnRun(
  db: Db,
  principal: string,
  traceId: string,
): Promise<PlaygroundRun | undefined> {
  const found = await db.run.findFirst({
    where: { principal, traceId, id: { gte: firstIdAt(Date.now() - unitMs.d) } },
    orderBy: { id: 'desc' },
  });
  const run = found && (await getRun(db, found.id, { calls: 'all', payloads: 'none' }));
  if (!run?.ok) return undefined;
  const { id: runId, status, error } = run.value;
  const calls = await db.invocation.findMany({ where: { runId, parentId: null }, select: { id: true } });
  // Its answer would have held the same masked arguments.
  const reader = { calls: 'all', payloads: 'all', brief: true, bytesMax: Infinity } as const;
  const { records } = await readRecords(
    db,
    calls.map(({ id }) => id),
    reader,
  );
  const invocations = records.reverse().map((call) => ({
    id: call.id,
    tool: call.tool,
    arguments: call.arguments,
    status: call.status,
    errorCode: call.error?.code,
  }));
  return { runId, status, error, invocations };
}
