import type { VersionState } from '#contracts';
import type { Db } from '#platform';
import type { VersionKey } from './catalogue.js';

export async function setStates(db: Db, keys: readonly VersionKey[], state: VersionState): Promise<void> {
  if (keys.length === 0) return;
  const [tools, versions] = [keys.map((key) => key.tool), keys.map((key) => key.version)];
  await db.$executeRaw`
    UPDATE tool_versions v SET state = ${state}
    FROM unnest(${tools}::text[], ${versions}::int[]) AS k (tool, version)
    WHERE (v.tool, v.version) = (k.tool, k.version)`;
  // A held duplicate goes with it, or the next apply would release the same definition again.
  if (state === 'rolled_back')
    await db.$executeRaw`
      UPDATE tool_versions v SET state = 'rolled_back', rolled_back = true
      FROM tool_versions bad JOIN unnest(${tools}::text[], ${versions}::int[]) AS k (tool, version) USING (tool, version)
      WHERE (v.tool, v.digest) = (bad.tool, bad.digest) AND (v.version = bad.version OR v.state = 'held')`;
  if (state === 'rolled_back' || state === 'stable') await clearRollbacksOfStable(db, tools);
}

/** A definition that is served to everyone no longer counts as rolled back. */
export async function clearRollbacksOfStable(db: Db, tools: readonly string[]): Promise<void> {
  await db.$executeRaw`
    UPDATE tool_versions v SET rolled_back = false
    WHERE tool = ANY(${tools}::text[]) AND rolled_back
      AND digest = (SELECT digest FROM tool_versions WHERE tool = v.tool AND state = 'stable' LIMIT 1)`;
}
