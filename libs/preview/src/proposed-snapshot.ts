import { applyManifest, systemActor } from '#configuration';
import type { Manifest } from '#contracts';
import { ok, type Result } from '#kernel';
import type { Platform } from '#platform';
import { loadDelta, Snapshot, type ServedTool } from '#snapshot';

/** What would be served after the manifest, with the definition that it gives each tool released. */
export async function proposedSnapshot(
  platform: Platform,
  current: Snapshot,
  manifest: Manifest,
  prune: boolean,
): Promise<Result<Snapshot>> {
  let proposed = current;
  // The very code of an apply, in a transaction that is then undone.
  const tried = await applyManifest(
    platform,
    systemActor('preview'),
    manifest,
    { dryRun: true, prune },
    async (db, versions) => {
      const delta = await loadDelta(db, platform, current);
      const changed = new Map(delta.tools);
      for (const [name, version] of versions)
        changed.set(name, released(changed.get(name) ?? current.tools.get(name), version));
      proposed = new Snapshot({ ...delta, tools: [...changed] }, current);
    },
  );
  return tried.ok ? ok(proposed) : tried;
}

function released(tool: ServedTool | undefined, version: number): ServedTool | undefined {
  return (
    tool && {
      ...tool,
      stable: tool.versions.get(version)?.served,
      rollout: undefined,
    }
  );
}
