import type { ToolEntry } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Db } from '#platform';
import {
  baseOf,
  exportedOf,
  loadCatalogue,
  loadDefinitions,
  type ToolHead,
  type VersionHead,
} from './catalogue.js';
import { asServed, loadDistrust } from './imported-effects.js';
import { say } from './sentences.js';
import { hasRolledBackDefinition, versionsToRestore } from './version-history.js';

type ChooseVersion = (tool: ToolHead) => VersionHead | undefined;

/** Each of `tools` for which a version is chosen, by name, as a manifest would give it. */
export async function entriesOf(
  db: Db,
  tools: readonly ToolHead[],
  choose: ChooseVersion,
): Promise<ToolEntry[]> {
  const chosen = tools
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((tool) => {
      const head = choose(tool);
      return head ? { ...head, tool: tool.name, settings: tool.settings } : [];
    });
  const definitions = new Map((await loadDefinitions(db, chosen)).map((row) => [row.tool, row.definition]));
  const isDistrusted = await loadDistrust(db);
  return chosen.map((head) => {
    const definition = definitions.get(head.tool);
    return {
      name: head.tool,
      ...head.settings,
      // Written out, `true` would enable a tool that someone has disabled since.
      enabled: head.settings.enabled ? undefined : false,
      ...(definition && asServed(definition, head, isDistrusted)),
      lostEdits: head.lostEdits,
      // What is not released here must not go live where the manifest is applied next.
      release: head.state === 'stable' ? undefined : 'hold',
    };
  });
}

/** A tool whose versions were all rolled back is left out, unless a workflow could not be applied without it. */
export async function exportTools(db: Db): Promise<ToolEntry[]> {
  const catalogue = await loadCatalogue(db);
  const tools = [...catalogue.values()];
  const steps = new Set(tools.flatMap((tool) => exportedOf(tool)?.steps ?? []));
  for (const name of steps) {
    const tool = catalogue.get(name);
    for (const inner of (tool && shownOf(tool)?.steps) ?? []) steps.add(inner);
  }
  return entriesOf(db, tools, (tool) => (steps.has(tool.name) ? shownOf(tool) : exportedOf(tool)));
}

/** As `exportedOf`, but every live tool has one. */
export const shownOf: ChooseVersion = (tool) => exportedOf(tool) ?? baseOf(tool);

export async function exportTool(db: Db, name: string, choose = shownOf): Promise<Result<ToolEntry>> {
  const [tool] = await entriesOf(db, [...(await loadCatalogue(db, name)).values()], choose);
  return tool ? ok(tool) : fail('not_found', say('tool_missing', { name }));
}

/** A retired tool, with the definition that a restore gives it. */
export async function exportRetiredTool(
  db: Db,
  name: string,
): Promise<Result<{ entry: ToolEntry; isRolledBack: boolean }>> {
  const tool = (await loadCatalogue(db, name)).get(name);
  if (tool?.retired === false) return fail('conflict', say('tool_not_retired', { name }));
  const head = tool && (await versionsToRestore(db, [tool])).get(name);
  if (!head) return fail('not_found', say('tool_missing', { name }));
  const entry = await exportTool(db, name, () => head);
  return entry.ok ? ok({ entry: entry.value, isRolledBack: hasRolledBackDefinition(tool, head) }) : entry;
}
