import type { ToolEntry } from '#contracts';
import { canonicalJson, isObject, type Json, type JsonObject } from '#kernel';
import { servedStates, type ToolHead, type VersionHead } from '#registry';
import { digestsOf, isUnchanged, offeredFields, type Remembered, type Seen } from './memory.js';

/** The version that an import starts from. */
export interface Base {
  readonly tool: ToolHead;
  readonly head: VersionHead;
  readonly entry: ToolEntry;
  /** The stable version, where all that waits behind it came from the source, which may withdraw it. */
  readonly served?: Base;
}

type ParametersOf = (seen: Seen) => Promise<JsonObject | undefined>;

export const madeFrom = ({ versions }: ToolHead, seen: Seen): VersionHead | undefined =>
  versions.find(({ version }) => version === seen.version);

export const isRolledBack = (head: VersionHead | undefined): boolean =>
  head !== undefined && (head.state === 'rolled_back' || head.rolledBack);

/** What the source said for the base. All that differs from it there is an admin's edit. */
export async function seenForBase(known: Remembered, base: Base, parametersOf: ParametersOf): Promise<Seen> {
  const { tool, head } = base;
  const all = [...(known.earlier ?? []), known];
  const newestFirst = all
    .filter((seen) => {
      const { version = 0 } = seen;
      return version === head.version || (version < head.version && !isRolledBack(madeFrom(tool, seen)));
    })
    .sort((a, b) => (a.version ?? 0) - (b.version ?? 0))
    .reverse();
  for (const [index, seen] of newestFirst.entries()) {
    const made = madeFrom(tool, seen);
    if (!made || made.version === head.version || servedStates.includes(made.state)) return seen;
    // An admin may have edited this version, or the one that was served meanwhile. Only the content tells.
    const before = newestFirst.slice(index).find((other) => !isUnchanged(other, seen.digests));
    if (!before || (await hasChange(base.entry, before, seen, parametersOf))) return seen;
  }
  return all[0] ?? known;
}

/** Whether, where the two differ, the entry is more like `after` than like `before`, or has nothing left of `before`. */
async function hasChange(
  entry: ToolEntry,
  before: Seen,
  after: Seen,
  parametersOf: ParametersOf,
): Promise<boolean> {
  const own = factsOf(digestsOf(entry), entry.parameters);
  const old = factsOf(before.digests, await parametersOf(before));
  const next = factsOf(after.digests, await parametersOf(after));
  const countShared = (side: Set<string>, other: Set<string>): number =>
    [...side].filter((fact) => !other.has(fact) && own.has(fact)).length +
    [...other].filter((fact) => !side.has(fact) && !own.has(fact) && !fact.startsWith('=')).length;
  const kept = countShared(old, next);
  return kept === 0 || countShared(next, old) > kept;
}

/** Each place that a schema has. Each value, of the schema or of another field, is a fact too, and starts with `=`. */
function factsOf(digests: readonly string[], parameters: JsonObject = {}): Set<string> {
  const facts = new Set(offeredFields.map((field, index) => `=${field} ${digests[index]}`));
  function add(value: Json | undefined, path: string): void {
    facts.add(path);
    if (isObject(value)) for (const [key, child] of Object.entries(value)) add(child, `${path}/${key}`);
    else if (!Array.isArray(value)) facts.add(`=${path} ${canonicalJson(value)}`);
    else
      for (const [index, item] of value.entries())
        add(item, `${path}/${isObject(item) ? index : canonicalJson(item)}`);
  }
  add(parameters, '');
  return facts;
}
