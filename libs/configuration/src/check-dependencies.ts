import { fail, ok, shorten, type Result } from '#kernel';
import { allSections } from './sections/index.js';
import type { Apply, Named, Part } from './sections/section.js';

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
        if (!found) findings.refuse(path, `there is no ${target.noun} ${name}`);
        else if (kind && kind !== found.kind)
          findings.refuse(path, `${name} has kind: ${found.kind}, and this needs kind: ${kind}`);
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
    const list = shorten([...new Set(users.map(({ label }) => label))].join(', '), 300);
    const why = section.inUse?.(list) ?? `${list} would be left without it`;
    if (action === 'retired')
      return fail('conflict', `The ${section.noun} ${name} cannot be retired: ${why}.`);
    apply.findings.refuse(
      [key, entries.findIndex((entry) => entry.name === name), 'kind'],
      `cannot change under ${list}`,
    );
  }
  return ok(undefined);
}

interface Dependent {
  readonly label: string;
  readonly inManifest: boolean;
}

/** By name, the live entries that need each entry of the target section. */
async function loadDependents(
  { db, manifest }: Apply,
  target: Part['key'],
): Promise<Map<string, Dependent[]>> {
  const dependents = new Map<string, Dependent[]>();
  for (const [key, section] of allSections) {
    const needsOf = section.storedDependencies?.[target];
    if (!needsOf) continue;
    const named = new Set(manifest[key]?.map(({ name }) => name));
    for (const stored of await section.load(db)) {
      const dependent = { label: `the ${section.noun} ${stored.name}`, inManifest: named.has(stored.name) };
      for (const { name } of needsOf(stored))
        if (!dependents.get(name)?.push(dependent)) dependents.set(name, [dependent]);
    }
  }
  return dependents;
}
