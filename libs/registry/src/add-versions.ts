import type { Edit } from '#audit';
import { upstreamOf, type Definition } from '#contracts';
import { limits, paced, storable, writeJson, type Findings } from '#kernel';
import { loadCatalogue, newestOf, setStates, stableOf, type VersionKey } from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { draftVersions, type Draft } from './draft-versions.js';
import { explainLostEdits } from './lost-edits.js';
import { toStored } from './stored-definition.js';

const summaryChars = 500;

const summaryOf = ({ description }: Definition): string => storable(description.slice(0, summaryChars));

/** Adds a version to each tool whose definition changed. */
export async function addVersions(
  edit: Edit,
  tools: readonly DefinedTool[],
  findings: Findings,
): Promise<void> {
  const few = tools.length <= limits.pageItemsMax ? { in: tools.map(({ name }) => name) } : undefined;
  const catalogue = await loadCatalogue(edit.db, few);
  const drafts = await draftVersions(edit.db, catalogue, tools, findings);

  for await (const tool of paced(tools)) {
    const { name } = tool;
    const old = catalogue.get(name);
    const newest = old && newestOf(old);
    const draft = drafts.get(name);
    const lostEdits = (draft ?? newest)?.lostEdits;
    const isToServe = (tool.release ?? 'hold') !== 'hold';
    if (lostEdits && isToServe)
      findings.refuse([...tool.at, 'release'], explainLostEdits(name, newest?.version ?? 1, lostEdits));
    if (!draft && newest && isToServe && newest.state !== 'stable' && newest.state !== 'candidate') {
      findings.warn(
        [...tool.at, 'release'],
        `applies only to a version that this apply creates. Version ${newest.version} of ${name} is ${newest.state}, and stays so until you release it`,
      );
    }
  }
  await insertVersions(edit, [...drafts.values()]);
  // Replicas load a version with its tool.
  await edit.db
    .$executeRaw`UPDATE tools SET revision = ${edit.revision} WHERE name = ANY(${[...drafts.keys()]}::text[])`;
}

async function insertVersions(edit: Edit, drafts: readonly Draft[]): Promise<void> {
  const superseded: VersionKey[] = [];
  const rows: object[] = [];

  for await (const { tool, digest, old, before, importedEffect, lostEdits } of paced(drafts)) {
    const { name, definition } = tool;
    const version = (old?.versions.at(-1)?.version ?? 0) + 1;
    const released = (tool.release ?? (before || lostEdits ? 'hold' : 'now')) === 'now';
    const stable = old && stableOf(old);
    rows.push({
      tool: name,
      version,
      state: released ? 'stable' : 'held',
      definition: writeJson(toStored(definition)),
      digest,
      summary: summaryOf(definition),
      upstream: upstreamOf(definition),
      steps: definition.workflow?.steps.map((step) => step.tool),
      imported_effect: importedEffect,
      lost_edits: lostEdits && writeJson(lostEdits),
      created_at: new Date(),
      created_by: edit.actor.name,
    });
    edit.changes.push({
      kind: 'tool',
      name,
      action: 'version_created',
      version,
      before: before ?? null,
      after: definition,
    });
    if (!released) continue;
    if (stable) superseded.push({ tool: name, version: stable.version });
    edit.changes.push({
      kind: 'tool',
      name,
      action: 'released',
      version,
      before: { stable: stable?.version ?? null },
      after: { stable: version },
    });
  }
  await setStates(edit.db, superseded, 'superseded');
  // Prisma's createMany takes several times as long, all of it on the event loop.
  await edit.db.$executeRaw`
    INSERT INTO tool_versions
    SELECT * FROM json_populate_recordset(NULL::tool_versions, ${JSON.stringify(rows)}::text::json)`;
}
