import { checkUnchangedSince, type Edit } from '#audit';
import type { ApplyQuery, Manifest } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import { allSections } from './sections/index.js';
import { say } from './sentences.js';

/** Keeps an apply from replacing a change that its author never saw. */
export async function checkUnchanged(
  { db, revision }: Edit,
  manifest: Manifest,
  { ifRevision, ifUnchangedSince: since }: Partial<ApplyQuery>,
): Promise<Result<void>> {
  if (ifRevision !== undefined && ifRevision !== revision - 1)
    return fail('conflict', say('revision_moved', { revision: ifRevision }));
  for (const [key, { kind }] of allSections) {
    const names = manifest[key]?.map(({ name }) => name) ?? [];
    const unchanged = await checkUnchangedSince(db, { kind, names, since });
    if (!unchanged.ok) return unchanged;
  }
  return ok(undefined);
}

/** The same for what a prune retires, which the manifest does not name. */
export async function checkPrunedUnchanged({ db, changes }: Edit, since?: number): Promise<Result<void>> {
  for (const [, { kind }] of allSections) {
    const names = changes
      .filter((change) => change.kind === kind && change.action === 'retired')
      .map(({ name }) => name);
    const unchanged = await checkUnchangedSince(db, { kind, names, since });
    if (!unchanged.ok) return unchanged;
  }
  return ok(undefined);
}
