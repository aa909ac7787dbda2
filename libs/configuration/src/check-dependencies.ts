import { fail, ok, type Result } from '#kernel';
import { leftWithoutIt, listDependents } from './list-dependents.js';
import { allSections } from './sections/index.js';
import type { Apply, Dependent, Named, Part } from './sections/section.js';
import { say } from './sentences.js';

/** Refuses an entry that needs something that is missing, or of another kind. */
export async function checkDependencies(
  { db, findings }: Apply,
  { key, section, entries }: Part,
): Promise<void> {
  for (const [targetKey, target] of allSections) {
    const needsOf = section.dependencies?.[targetKey];
    if (!needsOf) continue;
    const live = new Map((await target.load(db)).map((stored) => [stored.name, stored]));
    for (const [index, entry] of entries.entries()) {
      for (const { name, kind, at } of needsOf(entry)) {
        const [found, path] = [live.get(name), [key, index, ...at]];
        if (!found) findings.refuse(path, say('dependency_missing', { noun: target.noun, name }));
        else if (kind && kind !== found.kind)
          findings.refuse(
            path,
            say('dependency_of_other_kind', { name, kind: String(found.kind), needed: kind }),
          );
      }
    }
  }
}

const kindIn = (view: Partial<Named> | null): string | undefined => view?.kind;

/** Refuses to retire an entry, or to change its kind, while something needs it. */
export async function checkDependents(apply: Apply, { key, section, entries }: Part): Promise<Result<void>> {
  const breaking = apply.changes.filter(
    ({ kind, action, before, after }) =>
      kind === section.kind && (action === 'retired' || (before && kindIn(before) !== kindIn(after))),
  );
  if (breaking.length === 0) return ok(undefined);
  const dependents = await loadDependents(apply, key);
  for (const { name, action } of breaking) {
    // An entry of the manifest was already checked against the new kind.
    const users = dependents.get(name)?.filter(({ inManifest }) => action === 'retired' || !inManifest) ?? [];
    if (users.length === 0) continue;
    if (action === 'retired')
      return fail(
        'conflict',
        say('entry_in_use', { noun: section.noun, name, why: (section.inUse ?? leftWithoutIt)(users) }),
      );
    apply.findings.refuse(
      [key, entries.findIndex((entry) => entry.name === name), 'kind'],
      say('kind_in_use', { users: listDependents(users) }),
    );
  }
  return ok(undefined);
}

type User = Dependent & { readonly inManifest: boolean };

/** By name, the live entries that need each entry of the target section. */
async function loadDependents({ db, manifest }: Apply, target: Part['key']): Promise<Map<string, User[]>> {
  const dependents = new Map<string, User[]>();
  for (const [key, section] of allSections) {
    const needsOf = section.storedDependencies?.[target];
    if (!needsOf) continue;
    const named = new Set(manifest[key]?.map(({ name }) => name));
    for (const stored of await section.load(db)) {
      for (const { name, version } of needsOf(stored)) {
        const user = {
          section: key,
          noun: section.noun,
          name: stored.name,
          version,
          inManifest: named.has(stored.name),
        };
        if (!dependents.get(name)?.push(user)) dependents.set(name, [user]);
      }
    }
  }
  return dependents;
}
