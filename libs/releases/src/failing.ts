import { recentCalls, recentTurns, type RecentCalls } from '#audit';
import type { Attention } from '#contracts';
import { limits, unitMs } from '#kernel';
import { databaseNow, type Db } from '#platform';

type Counted = RecentCalls & { readonly upstream: string | null };

const sum = (
  rows: readonly RecentCalls[],
  field: 'calls' | 'good' | 'faults' | 'answered' | 'unanswered',
): number => rows.reduce((total, row) => total + row[field], 0);

function groupBy(rows: readonly Counted[], field: 'tool' | 'upstream'): [string, Counted[]][] {
  const groups = new Map<string, Counted[]>();
  for (const row of rows) if (row[field] && !groups.get(row[field])?.push(row)) groups.set(row[field], [row]);
  return [...groups]
    .filter(([, group]) => sum(group, 'faults') > sum(group, 'good'))
    .sort(([, a], [, b]) => sum(b, 'faults') - sum(a, 'faults'));
}

/** A 400 or a 404 is about one request, and says nothing of the upstream. */
const blamesUpstream = ({ status }: RecentCalls): boolean =>
  status === null || status >= 500 || status < 400 || [401, 403, 407, 429].includes(status);

/** The tools, upstreams and models whose recent calls mostly failed. */
export async function failingNow(db: Db): Promise<Pick<Attention, 'since' | 'failing' | 'down'>> {
  const since = new Date(Math.floor((databaseNow() - limits.outageWindowMs) / unitMs.m) * unitMs.m);
  const rows = await db.$queryRaw<Counted[]>`
    SELECT recent.*, upstream FROM json_to_recordset(${JSON.stringify(await recentCalls(db, since))}::text::json)
      AS recent (tool text, version int, calls int, good int, faults int, answered int, unanswered int, "errorCode" text, status int)
    JOIN tools ON name = tool AND NOT retired LEFT JOIN tool_versions USING (tool, version)`;

  const failing = groupBy(rows, 'tool')
    .filter(([, group]) => sum(group, 'faults') >= limits.failingToolCallsMin)
    .map(([tool, group]) => {
      const { errorCode, status } = group.find((row) => row.errorCode) ?? {};
      const counts = { calls: sum(group, 'calls'), succeeded: sum(group, 'good') };
      return { tool, ...counts, errorCode: errorCode ?? 'circuit_open', status: status ?? undefined };
    });
  const upstreams = groupBy(rows, 'upstream').flatMap(([upstream, group]): Attention['down'] => {
    const [lost, answered, good] = [sum(group, 'unanswered'), sum(group, 'answered'), sum(group, 'good')];
    if (lost > answered) return [{ upstream, lost, calls: lost + answered }];
    const blamed = group.find((row) => row.errorCode && blamesUpstream(row));
    return blamed
      ? [{ upstream, succeeded: good, calls: sum(group, 'calls'), status: blamed.status ?? undefined }]
      : [];
  });
  const models = (await recentTurns(db, since)).filter(({ failed, turns }) => 2 * failed > turns);
  return { since: since.toISOString(), failing, down: [...upstreams, ...models] };
}
