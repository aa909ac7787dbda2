import type { Attention } from '#contracts';
import { limits } from '#kernel';
import type { Db } from '#platform';
import { wordingOfCheck } from '#registry';
import { failingNow } from './failing.js';
import { liveStates, viewOfRollout } from './rollouts.js';

const take = limits.attentionItemsMax;

/** What needs a person now, apart from calls that wait. */
export async function attentionOf(db: Db): Promise<Omit<Attention, 'approvals' | 'queues'>> {
  const live = { retired: false };
  const checks = await db.import.findMany({ omit: { memory: true } });
  const rollouts = await db.rollout.findMany({ where: { state: liveStates }, orderBy: { id: 'desc' }, take });
  const drifted = await db.$queryRaw<{ tool: string }[]>`
    SELECT tool FROM tool_versions AS held WHERE state = 'held' AND (from_source OR created_by = 'system:drift')
      AND upstream IN (SELECT name FROM upstreams WHERE kind = 'mcp')
      AND NOT EXISTS (SELECT FROM tool_versions WHERE tool = held.tool AND version > held.version AND state NOT IN ('retired', 'rolled_back'))
    ORDER BY tool LIMIT ${take}`;
  const vanished = await db.tool.findMany({
    where: { ...live, name: { in: checks.flatMap((check) => check.vanished) } },
    select: { name: true },
    take,
  });
  const failedChecks = checks.flatMap((check) =>
    check.error ? { upstream: check.upstream, error: check.error, wording: wordingOfCheck(check) } : [],
  );
  const { since, failing, down: failed } = await failingNow(db);
  const down = new Map([...failed, ...failedChecks].map((entry) => [entry.upstream, entry]));
  const roles = await db.role.findMany({ where: live, select: { name: true }, take: limits.pageItemsMax });
  const holder = { ...live, roles: { hasSome: roles.map(({ name }) => name) } };
  return {
    rollouts: rollouts.map((row) => ({ tool: row.tool, ...viewOfRollout(row) })),
    drifted: drifted.map(({ tool }) => tool),
    vanished: vanished.map(({ name }) => name),
    since,
    failing: failing.slice(0, take),
    down: [...down.values()].slice(0, take),
    has: {
      upstream: (await db.upstream.count({ where: live, take: 1 })) > 0,
      tool: (await db.tool.count({ where: live, take: 1 })) > 0,
      role: roles.length > 0,
      caller:
        (await db.apiKey.count({ where: { revokedAt: null, principal: holder }, take: 1 })) +
          (await db.ssoMapping.count({ where: live, take: 1 })) >
        0,
      call: (await db.invocation.count({ take: 1 })) > 0,
    },
  };
}
