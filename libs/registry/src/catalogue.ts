import {
  workingVersionOf,
  type Definition,
  type LostEdit,
  type ToolSettings,
  type VersionState,
} from '#contracts';
import { readStored } from '#kernel';
import type { Db } from '#platform';
import { readDefinition } from './stored-definition.js';

export interface VersionHead {
  readonly version: number;
  readonly state: VersionState;
  readonly digest: string;
  /** The start of the description. */
  readonly summary: string;
  readonly upstream: string | null;
  /** The tools of a workflow's steps. */
  readonly steps: readonly string[];
  /** Its effect follows an MCP server's hints, and not an admin. */
  readonly importedEffect: boolean | null;
  /** Edits that an import could not carry over. They block the release. */
  readonly lostEdits?: LostEdit[];
  /** It was rolled back, and its definition has not been released since. This outlasts retirement. */
  readonly rolledBack: boolean;
  /** An import or a check made it, because its source had changed. */
  readonly fromSource: boolean | null;
}

export interface ToolHead {
  readonly name: string;
  readonly retired: boolean;
  readonly settings: ToolSettings;
  /** Oldest first. */
  readonly versions: readonly VersionHead[];
}

/** Tools without their definitions, which are most of a catalogue's bytes. */
export type Catalogue = ReadonlyMap<string, ToolHead>;

/** The newest version in that state. */
export const versionIn = (tool: ToolHead, wanted: VersionState): VersionHead | undefined =>
  tool.versions.findLast(({ state }) => state === wanted);

export const stableOf = (tool: ToolHead): VersionHead | undefined => versionIn(tool, 'stable');

/** What the next version follows. That is one that was rolled back only where the tool has no other. */
export const baseOf = (tool: ToolHead): VersionHead | undefined =>
  workingVersionOf(tool.versions) ?? versionIn(tool, 'rolled_back');

/** What a manifest says of the tool: the version that is served, or else one that waits to be. */
export const exportedOf = (tool: ToolHead): VersionHead | undefined =>
  stableOf(tool) ?? versionIn(tool, 'held') ?? versionIn(tool, 'candidate');

/** The versions that serve now, and the one that would serve next. */
export const currentVersions = (tool: ToolHead): VersionHead[] =>
  [...new Set([stableOf(tool), versionIn(tool, 'candidate'), workingVersionOf(tool.versions)])].filter(
    (version) => version !== undefined,
  );

/** By tool, the version that has the definition which a manifest gave. */
export type NamedVersions = ReadonlyMap<string, number>;

export const namedIn = (tool: ToolHead, named: NamedVersions): VersionHead | undefined =>
  tool.versions.find(({ version }) => version === named.get(tool.name));

export const lostEditsOf = ({ lostEdits }: { lostEdits: string | null }): LostEdit[] | undefined =>
  lostEdits === null ? undefined : readStored<LostEdit[]>(lostEdits);

/** `name` narrows it to one tool, or to several. */
export async function loadCatalogue(db: Db, name?: string | { in: string[] }): Promise<Catalogue> {
  const rows = await db.tool.findMany({ where: { name } });
  const tools = new Map(
    rows.map((row) => [
      row.name,
      {
        name: row.name,
        retired: row.retired,
        settings: readStored<ToolSettings>(row.settings),
        versions: [] as VersionHead[],
      },
    ]),
  );
  const versions = await db.toolVersion.findMany({
    where: { toolName: name },
    select: {
      toolName: true,
      version: true,
      state: true,
      digest: true,
      summary: true,
      upstream: true,
      steps: true,
      importedEffect: true,
      lostEdits: true,
      rolledBack: true,
      fromSource: true,
    },
    orderBy: { version: 'asc' },
  });
  for (const row of versions)
    tools.get(row.toolName)?.versions.push({
      ...row,
      state: row.state as VersionState,
      lostEdits: lostEditsOf(row),
      // During an upgrade, a replica of an earlier release sets only the state.
      rolledBack: row.rolledBack ?? row.state === 'rolled_back',
    });
  return tools;
}

export interface VersionKey {
  readonly tool: string;
  readonly version: number;
}

export async function loadDefinitions(
  db: Db,
  keys: readonly VersionKey[],
): Promise<(VersionKey & { definition: Definition })[]> {
  const rows = await db.$queryRaw<(VersionKey & { definition: string })[]>`
    SELECT tool, version, definition FROM tool_versions
    JOIN unnest(${keys.map((key) => key.tool)}::text[], ${keys.map((key) => key.version)}::int[]) AS k (tool, version) USING (tool, version)`;
  return rows.map((row) => ({ ...row, definition: readDefinition(row.definition) }));
}
