import type { Edit } from '#audit';
import { retireVersion, type Catalogue, type NamedVersions } from '#registry';
import type { ToolPlan } from './plan-tool.js';

/**
 * Marks the versions that were just made for a source's changes, and retires the held ones that such a change has left
 * without a purpose: the source has withdrawn it, or it is offered again in a newer version. `before` is the catalogue before the apply.
 */
export async function settleVersions(
  edit: Edit,
  named: NamedVersions,
  { plans, before, isCheck }: { plans: readonly ToolPlan[]; before: Catalogue; isCheck: boolean },
): Promise<void> {
  const made: { name: string; version: number }[] = [];
  for (const { report, buried } of plans) {
    const { name, state } = report;
    const [current, versions] = [named.get(name), before.get(name)?.versions ?? []];
    if (current === undefined || (state === 'new' && !isCheck)) continue;
    if (current > (versions.at(-1)?.version ?? 0)) made.push({ name, version: current });
    for (const { version, state: was, fromSource } of versions)
      if (was === 'held' && fromSource && (version > current || (version === buried && version !== current)))
        await retireVersion(edit, name, version);
  }
  await edit.db.$executeRaw`
    UPDATE tool_versions SET from_source = true WHERE (tool, version) IN (
      SELECT * FROM unnest(${made.map(({ name }) => name)}::text[], ${made.map(({ version }) => version)}::int[]))`;
}
