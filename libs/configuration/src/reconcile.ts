import type { Manifest } from '#contracts';
import { canonicalJson, failWithProblems, ok, paced, type Findings, type Result } from '#kernel';
import { checkDependencies, checkDependents } from './check-dependencies.js';
import { allSections } from './sections/index.js';
import type { Apply, Named, Part } from './sections/section.js';
import { say } from './sentences.js';

/** Checks each entry by itself. This can be slow, so it runs before the transaction. */
export async function checkEntries(manifest: Manifest, findings: Findings): Promise<Part[]> {
  const parts: Part[] = [];
  for (const [key, section] of allSections) {
    const entries: Named[] = [];
    for await (const [index, entry] of paced<[number, Named]>(manifest[key]?.entries() ?? []))
      entries.push(section.check(entry, [key, index], findings));
    if (manifest[key]) parts.push({ key, section, entries });
  }
  return parts;
}

export const refuseProblems = ({ problems }: Findings): Result<never> | undefined =>
  problems.length > 0
    ? failWithProblems('invalid_request', say('manifest_not_applied'), problems)
    : undefined;

/** Writes the entries that changed. Of those that the parts omit, it retires the ones that `shouldRetire` picks. */
export async function reconcile(
  apply: Apply,
  parts: readonly Part[],
  shouldRetire: (entry: Named) => boolean,
): Promise<Result<void>> {
  const omitted = new Map<Part, Named[]>();
  for (const part of parts) omitted.set(part, await write(apply, part));
  for (const part of parts) await checkDependencies(apply, part);
  for (const [part, entries] of [...omitted].reverse())
    await retire(apply, part, entries.filter(shouldRetire));

  const results: Result<void>[] = [];
  for (const part of parts) results.push(await checkDependents(apply, part));
  for (const { section, entries } of parts)
    if (section.finish) results.push(await section.finish(apply, entries));
  return refuseProblems(apply.findings) ?? results.find((result) => !result.ok) ?? ok(undefined);
}

/** Returns the live entries that the part omits. */
async function write(apply: Apply, { key, section, entries }: Part): Promise<Named[]> {
  const { db, revision, changes } = apply;
  const live = new Map((await section.load(db)).map((stored) => [stored.name, stored]));
  const rows: object[] = [];
  if (entries.length > 0) await section.beforeWrite?.(apply, entries);
  for await (const [index, entry] of paced(entries.entries())) {
    const { name } = entry;
    const old = live.get(name);
    live.delete(name);
    const stored = section.toStored(entry, old, [key, index], apply);
    if (!stored) continue;
    const [before, after] = [old ? section.view(old) : null, section.view(stored)];
    if (canonicalJson(before) === canonicalJson(after)) continue;
    rows.push({ ...section.toColumns(stored), name, retired: false, revision });
    changes.push({ kind: section.kind, name, action: old ? 'updated' : 'created', before, after });
  }
  if (rows[0]) {
    const updates = Object.keys(rows[0]).map((column) => `${column} = excluded.${column}`);
    await db.$executeRawUnsafe(
      `INSERT INTO ${section.table} SELECT * FROM json_populate_recordset(NULL::${section.table}, $1::text::json)
       ON CONFLICT (name) DO UPDATE SET ${updates.join()}`,
      JSON.stringify(rows),
    );
  }
  if (entries.length > 0) await section.afterWrite?.(apply, entries);
  return [...live.values()];
}

/** Rows stay, since records name them and replicas learn of the change from them. */
async function retire(apply: Apply, { section }: Part, entries: readonly Named[]): Promise<void> {
  if (entries.length === 0) return;
  const names = entries.map(({ name }) => name);
  await apply.db.$executeRawUnsafe(
    `UPDATE ${section.table} SET retired = true, revision = $1 WHERE name = ANY($2::text[])`,
    apply.revision,
    names,
  );
  for (const entry of entries) {
    const before = section.view(entry, true);
    apply.changes.push({ kind: section.kind, name: entry.name, action: 'retired', before, after: null });
  }
  await section.afterRetire?.(apply, names);
}
