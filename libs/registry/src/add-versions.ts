import type { Edit } from '#audit';
import { upstreamOf, type Definition } from '#contracts';
import { paced, storable, writeJson, type Findings } from '#kernel';
import type { NamedVersions } from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { explainLostEdits } from './lost-edits.js';
import type { Draft, Match } from './match-versions.js';
import { makeStable, touchTools, type Release } from './release-version.js';
import { clearRollbacksOfStable } from './set-states.js';
import { toStored } from './stored-definition.js';
import { warnOfState } from './warn-of-state.js';

const summaryChars = 500;

const summaryOf = ({ description }: Definition): string => storable(description.slice(0, summaryChars));

/** Gives each tool a version with its definition, and releases that one where the entry asks for it. */
export async function addVersions(
  edit: Edit,
  matches: Iterable<Match>,
  findings: Findings,
): Promise<NamedVersions> {
  const named = new Map<string, number>();
  const rows: { tool: string }[] = [];
  const releases: Release[] = [];

  for await (const match of paced(matches)) {
    const { tool, old, same, draft } = match;
    const { name, definition, at } = tool;
    const version = same?.version ?? (old?.versions.at(-1)?.version ?? 0) + 1;
    named.set(name, version);
    const { lostEdits } = same ?? draft;
    const release = tool.release ?? (same || draft.before || lostEdits ? 'hold' : 'now');
    if (lostEdits && release !== 'hold')
      findings.refuse([...at, 'release'], explainLostEdits(name, version, lostEdits));

    const isReleased = release === 'now' && (!same || same.state === 'held' || same.state === 'candidate');
    warnOfState(match, isReleased, findings);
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
  await clearRollbacksOfStable(
    edit.db,
    releases.map(({ tool }) => tool),
  );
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
