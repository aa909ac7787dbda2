import { commitChange, type Actor, type Edit } from '#audit';
import type { ApplyQuery, ChangeReport, Manifest } from '#contracts';
import { Findings, ok, type Result } from '#kernel';
import type { Db, Platform } from '#platform';
import { checkUnchanged } from './check-unchanged.js';
import { getEntry } from './read-entries.js';
import { checkEntries, reconcile, refuseProblems } from './reconcile.js';
import { reportChanges } from './report-changes.js';
import { sections } from './sections/index.js';
import type { Named, SectionName } from './sections/section.js';

/** Creates or updates what the manifest names, all or nothing. A repeat changes nothing. `inspect` sees the result before it commits. */
export async function applyManifest(
  platform: Platform,
  actor: Actor,
  manifest: Manifest,
  query: ApplyQuery,
  inspect?: (db: Db) => Promise<void>,
): Promise<Result<ChangeReport>> {
  const findings = new Findings();
  const parts = await checkEntries(manifest, findings);

  async function apply(edit: Edit): Promise<Result<void>> {
    const unchanged = await checkUnchanged(edit, manifest, query);
    if (!unchanged.ok) return unchanged;
    const done = await reconcile({ ...edit, manifest, findings }, parts, () => query.prune);
    if (done.ok) await inspect?.(edit.db);
    return done;
  }

  const committed =
    refuseProblems(findings) ?? (await commitChange(platform, actor, apply, { dryRun: query.dryRun }));
  return committed.ok ? ok(reportChanges(committed.value, findings.warnings)) : committed;
}

/** Applies a manifest as one part of a change. `retiredName` picks an entry to retire from each section that it has. */
export async function applyWithin(
  edit: Edit,
  manifest: Manifest,
  retiredName?: string,
): Promise<Result<void>> {
  const findings = new Findings();
  const parts = await checkEntries(manifest, findings);
  return reconcile({ ...edit, manifest, findings }, parts, ({ name }) => name === retiredName);
}

export async function retireEntry(edit: Edit, key: SectionName, name: string): Promise<Result<void>> {
  const found = await getEntry<Named>(edit.db, sections[key], name);
  return found.ok ? applyWithin(edit, { [key]: [] }, name) : found;
}
