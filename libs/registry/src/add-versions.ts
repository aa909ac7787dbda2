import type { Edit } from '#audit';
import { upstreamOf, type Definition } from '#contracts';
import { limits, paced, storable, writeJson, type Findings } from '#kernel';
import { loadCatalogue, versionIn, type NamedVersions } from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { explainLostEdits } from './lost-edits.js';
import { matchVersions, type Draft } from './match-versions.js';
import { makeStable, touchTools, type Release } from './release-version.js';
import { say } from './sentences.js';
import { toStored } from './stored-definition.js';

const summaryChars = 500;

const summaryOf = ({ description }: Definition): string => storable(description.slice(0, summaryChars));

/** Gives each tool a version with its definition, and releases that one where the entry asks for it. */
export async function addVersions(
  edit: Edit,
  tools: readonly DefinedTool[],
  options: { findings: Findings; again: boolean },
): Promise<NamedVersions> {
  const { findings } = options;
  const few = tools.length <= limits.pageItemsMax ? { in: tools.map(({ name }) => name) } : undefined;
  const matches = await matchVersions(edit.db, await loadCatalogue(edit.db, few), tools, options);
  const named = new Map<string, number>();
  const rows: { tool: string }[] = [];
  const releases: Release[] = [];

  for await (const { tool, old, same, draft } of paced(matches)) {
    const { name, definition, at } = tool;
    const version = same?.version ?? (old?.versions.at(-1)?.version ?? 0) + 1;
    named.set(name, version);
    const { lostEdits } = same ?? draft;
    const release = tool.release ?? (same || draft.before || lostEdits ? 'hold' : 'now');
    if (lostEdits && release !== 'hold')
      findings.refuse([...at, 'release'], explainLostEdits(name, version, lostEdits));
    const candidate = old && same?.state === 'stable' && versionIn(old, 'candidate');
    if (candidate)
      findings.warn(at, say('other_version_rolling_out', { tool: name, version: candidate.version }));

    const isReleased = release === 'now' && same?.state !== 'stable' && same?.state !== 'rolled_back';
    if (draft) {
      rows.push(rowOf(edit, tool, version, draft, isReleased));
      const change = { version, before: draft.before ?? null, after: definition };
      edit.changes.push({ kind: 'tool', name, action: 'version_created', ...change });
    }
    if (isReleased) releases.push({ tool: name, version, versions: old?.versions ?? [] });
  }
  await makeStable(edit, releases);
  // Prisma's createMany takes several times as long, all of it on the event loop.
  await edit.db.$executeRaw`
    INSERT INTO tool_versions
    SELECT * FROM json_populate_recordset(NULL::tool_versions, ${JSON.stringify(rows)}::text::json)`;
  await touchTools(edit, rows);
  return named;
}

const rowOf = (
  { actor }: Edit,
  { name, definition }: DefinedTool,
  version: number,
  { digest, importedEffect, lostEdits }: Draft,
  isReleased: boolean,
): { tool: string } & Record<string, unknown> => ({
  tool: name,
  version,
  state: isReleased ? 'stable' : 'held',
  definition: writeJson(toStored(definition)),
  digest,
  summary: summaryOf(definition),
  upstream: upstreamOf(definition),
  steps: definition.workflow?.steps.map((step) => step.tool),
  imported_effect: importedEffect,
  lost_edits: lostEdits && writeJson(lostEdits),
  created_at: new Date(),
  created_by: actor.name,
});
