import type { Edit } from '#audit';
import { upstreamOf, type Definition, type ToolSettings } from '#contracts';
import { fail, ok, paced, storable, writeJson, type Findings, type Result } from '#kernel';
import {
  loadCatalogue,
  newestOf,
  setStates,
  stableOf,
  type Catalogue,
  type ToolHead,
  type VersionKey,
} from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { draftVersions, type Draft } from './draft-versions.js';
import { explainLostEdits } from './lost-edits.js';

const summaryChars = 500;

const summaryOf = ({ description }: Definition): string => storable(description.slice(0, summaryChars));

/** Creates and updates tools. A changed definition becomes a new version. */
export async function putTools(
  edit: Edit,
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
  findings: Findings,
): Promise<void> {
  const touched = new Map<string, ToolSettings>();
  const drafts = await draftVersions(edit.db, catalogue, tools, findings);

  for await (const tool of paced(tools)) {
    const { name, settings } = tool;
    const old = catalogue.get(name);
    const newest = old && newestOf(old);
    const draft = drafts.get(name);
    const lostEdits = (draft ?? newest)?.lostEdits;
    const isToServe = (tool.release ?? 'hold') !== 'hold';
    if (!old || old.retired)
      edit.changes.push({ kind: 'tool', name, action: 'created', before: null, after: settings });
    else if (writeJson(old.settings) !== writeJson(settings)) {
      edit.changes.push({ kind: 'tool', name, action: 'updated', before: old.settings, after: settings });
      touched.set(name, settings);
    }
    if (lostEdits && isToServe)
      findings.refuse([...tool.at, 'release'], explainLostEdits(name, newest?.version ?? 1, lostEdits));
    if (draft) touched.set(name, settings);
    else if (newest && isToServe && newest.state !== 'stable' && newest.state !== 'candidate') {
      findings.warn(
        [...tool.at, 'release'],
        `applies only to a version that this apply creates. Version ${newest.version} of ${name} is ${newest.state}, and stays so until you release it`,
      );
    }
  }
  await writeSettings(edit, touched);
  await addVersions(edit, [...drafts.values()]);
}

async function addVersions(edit: Edit, drafts: readonly Draft[]): Promise<void> {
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
      definition: writeJson(definition),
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

async function writeSettings(
  { db, revision }: Edit,
  tools: ReadonlyMap<string, ToolSettings>,
): Promise<void> {
  await db.$executeRaw`
    INSERT INTO tools (name, settings, retired, revision)
    SELECT name, settings, false, ${revision} FROM unnest(${[...tools.keys()]}::text[], ${[...tools.values()].map(writeJson)}::text[]) AS t (name, settings)
    ON CONFLICT (name) DO UPDATE SET settings = excluded.settings, retired = false, revision = excluded.revision`;
}

export async function findLiveTool({ db }: Edit, name: string): Promise<Result<ToolHead>> {
  const tool = (await loadCatalogue(db, name)).get(name);
  return tool && !tool.retired
    ? ok(tool)
    : fail('not_found', tool ? `The tool ${name} is retired.` : `There is no tool ${name}.`);
}

export async function setEnabled(edit: Edit, name: string, enabled: boolean): Promise<Result<void>> {
  const tool = await findLiveTool(edit, name);
  if (!tool.ok) return tool;
  const before = tool.value.settings;
  if (before.enabled !== enabled) {
    await writeSettings(edit, new Map([[name, { ...before, enabled }]]));
    edit.changes.push({ kind: 'tool', name, action: 'updated', before, after: { ...before, enabled } });
  }
  return ok(undefined);
}
