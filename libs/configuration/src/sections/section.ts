import type { Edit } from '#audit';
import type { Change, Drift, Manifest } from '#contracts';
import { readStored, writeJson, type Findings, type Path, type Result, type Sentence } from '#kernel';
import type { Db } from '#platform';
import type { Match, NamedVersions } from '#registry';

export type SectionName = keyof Manifest;

export interface Named {
  readonly name: string;
  readonly kind?: string;
}

/** A manifest being applied, inside its transaction. */
export interface Apply extends Edit {
  readonly manifest: Manifest;
  readonly findings: Findings;
  /** Make a new version even of a definition that was rolled back. */
  readonly again: boolean;
  /** Filled in before the tools are written: by name, what is stored for each. */
  matches: ReadonlyMap<string, Match>;
  /** Filled in as the tools are written: the version that has each one's definition, and those that are not served. */
  versions: NamedVersions;
  drift: Drift[];
}

/** An entry that needs another. For a tool, this is one of its versions. */
export interface Dependent {
  readonly section: SectionName;
  readonly name: string;
  readonly noun: Sentence;
  readonly version?: number;
}

/** For each section, the entries there that an entry needs. Typed as methods, so that every section fits `Section`. */
type Dependencies<T, Need> = Partial<Record<SectionName, { of(entry: T): Need[] }['of']>>;

/** One list of a manifest. An `Entry` of its schema is checked into a `Checked`, and kept as a `Stored`. */
export interface Section<Entry = Named, Checked = Entry, Stored = Checked> {
  readonly kind: Change['kind'];
  readonly noun: Sentence;
  /** Has the columns `name`, `retired` and `revision`, besides those of `toColumns`. */
  readonly table: string;
  /** These must exist, with this `kind` if one is given. */
  readonly dependencies?: Dependencies<Checked, Named & { readonly at: Path }>;
  /** These cannot be retired, or change their kind. */
  readonly storedDependencies?: Dependencies<Stored, Named & { readonly version?: number }>;
  /** Says why an entry that others need cannot be retired. */
  readonly inUse?: (users: readonly Dependent[]) => Sentence;

  /** Runs before the transaction, so it sees only the entry. */
  check(entry: Entry, at: Path, findings: Findings): Checked;
  /** The live entries, or only the named one. */
  load(db: Db, name?: string): Promise<Stored[]>;
  /** Applying the result changes nothing. It holds no secret. */
  export(db: Db): Promise<Entry[]>;
  beforeWrite?(apply: Apply, entries: readonly Checked[]): Promise<void>;
  /** Undefined leaves a retired entry as it is. */
  toStored(entry: Checked, old: Stored | undefined, at: Path, apply: Apply): Stored | undefined;
  toColumns(stored: Stored): object;
  /** What change events show. An entry is written only if this changes. It holds no secret. */
  view(stored: Stored, retiring?: boolean): object;
  afterWrite?(apply: Apply, entries: readonly Checked[]): Promise<void>;
  afterRetire?(apply: Apply, names: string[]): Promise<void>;
  /** Runs when all sections are written, for checks and work that involve several. */
  finish?(apply: Apply, entries: readonly Checked[]): Promise<Result<void>>;
}

/** The checked entries that a manifest has for one section. */
export interface Part {
  readonly key: SectionName;
  readonly section: Section;
  readonly entries: readonly Named[];
}

type Query = { where: { retired: false; name?: string | { gt?: string } }; orderBy: { name: 'asc' } };

export interface PlainSection<T> extends Section<T> {
  find(db: Db, query: Query): Promise<T[]>;
}

export const fromDefinition = <T>(row: { definition: string }): T => readStored<T>(row.definition);

/** A section that stores its entries as they are given: by default as JSON, in the column `definition`. */
export function plainSection<T extends Named>(
  section: Pick<PlainSection<T>, 'kind' | 'noun' | 'table' | 'find'> & Partial<Section<T>>,
): PlainSection<T> {
  const load = (db: Db, name?: string): Promise<T[]> =>
    section.find(db, { where: { retired: false, name }, orderBy: { name: 'asc' } });
  return {
    load,
    export: load,
    check: (entry) => entry,
    toStored: (entry) => entry,
    toColumns: (entry) => ({ definition: writeJson(entry) }),
    view: (entry) => entry,
    storedDependencies: section.dependencies,
    ...section,
  };
}
