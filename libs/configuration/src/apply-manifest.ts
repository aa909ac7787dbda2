import { commitChange, type Actor, type Edit } from '#audit';
import {
  upstreamOf,
  type ApplyQuery,
  type ApplyReport,
  type Manifest,
  type RestoreRequest,
} from '#contracts';
import { fail, Findings, ok, type Result } from '#kernel';
import type { Db, Platform } from '#platform';
import { exportRetiredTool, moveVersion, type NamedVersions } from '#registry';
import { checkPrunedUnchanged, checkUnchanged } from './check-unchanged.js';
import { getEntry } from './read-entries.js';
import { checkEntries, reconcile, refuseProblems } from './reconcile.js';
import { reportChanges } from './report-changes.js';
import { sections } from './sections/index.js';
import type { Apply, Named, SectionName } from './sections/section.js';
import { say } from './sentences.js';

const begin = (edit: Edit, manifest: Manifest, findings: Findings, again = false): Apply => ({
  ...edit,
  manifest,
  findings,
  again,
  matches: new Map(),
  versions: new Map(),
  drift: [],
});

/** Creates or updates what the manifest names, all or nothing. A repeat changes nothing. `inspect` sees the result before it commits. */
export async function applyManifest(
  platform: Platform,
  actor: Actor,
  manifest: Manifest,
  query: Partial<ApplyQuery>,
  inspect?: (db: Db, versions: NamedVersions, edit: Edit) => Promise<void>,
): Promise<Result<ApplyReport>> {
  const findings = new Findings();
  const parts = await checkEntries(manifest, findings);

  async function work(edit: Edit): Promise<Result<Apply>> {
    const unchanged = await checkUnchanged(edit, manifest, query);
    if (!unchanged.ok) return unchanged;
    const apply = begin(edit, manifest, findings, query.again);
    const done = await reconcile(apply, parts, () => query.prune ?? false);
    if (!done.ok) return done;
    const pruned = await checkPrunedUnchanged(edit, query.ifUnchangedSince);
    if (!pruned.ok) return pruned;
    await inspect?.(edit.db, apply.versions, edit);
    return ok(apply);
  }

  const committed =
    refuseProblems(findings) ?? (await commitChange(platform, actor, work, { dryRun: query.dryRun }));
  if (!committed.ok) return committed;
  return ok({ ...reportChanges(committed.value, findings.warnings), drift: committed.value.value.drift });
}

/** Applies a manifest as one part of a change. `retiredName` picks an entry to retire from each section that it has. */
export async function applyWithin(
  edit: Edit,
  manifest: Manifest,
  retiredName?: string,
): Promise<Result<void>> {
  const findings = new Findings();
  const parts = await checkEntries(manifest, findings);
  return reconcile(begin(edit, manifest, findings), parts, ({ name }) => name === retiredName);
}

export async function retireEntry(edit: Edit, key: SectionName, name: string): Promise<Result<void>> {
  const found = await getEntry<Named>(edit.db, sections[key], name);
  return found.ok ? applyWithin(edit, { [key]: [] }, name) : found;
}

/** Brings a retired tool back, as a new version with the definition that it last served. */
export async function restoreTool(
  edit: Edit,
  name: string,
  { release }: RestoreRequest,
): Promise<Result<void>> {
  const found = await exportRetiredTool(edit.db, name);
  if (!found.ok) return found;
  const { entry, isRolledBack } = found.value;
  if (isRolledBack && release !== 'hold') return fail('conflict', say('restore_rolled_back', { tool: name }));
  const upstream = upstreamOf(entry);
  if (upstream && !(await getEntry<Named>(edit.db, sections.upstreams, upstream)).ok)
    return fail('conflict', say('restore_needs_upstream', { tool: name, upstream }));

  const manifest = { tools: [{ ...entry, release }] };
  const apply = begin(edit, manifest, new Findings(), true);
  const done = await reconcile(apply, await checkEntries(manifest, apply.findings), () => false);
  const version = apply.versions.get(name);
  // Were it held, the next apply of the same definition could release it.
  if (isRolledBack && version) await moveVersion(edit, name, version, 'rolled_back');
  return done;
}
