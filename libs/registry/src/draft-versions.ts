import { createHash } from 'node:crypto';
import type { Definition, LostEdit } from '#contracts';
import { canonicalJson, paced, type Findings } from '#kernel';
import type { Db } from '#platform';
import { loadDefinitions, newestOf, type Catalogue, type ToolHead, type VersionHead } from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { asWrite, loadDistrust } from './imported-effects.js';
import { stillLost } from './still-lost.js';
import { toStored } from './stored-definition.js';

/** A version that an apply is about to add. */
export interface Draft extends Pick<VersionHead, 'digest' | 'importedEffect' | 'lostEdits'> {
  readonly tool: DefinedTool;
  readonly old?: ToolHead;
  /** The definition of the newest version so far. */
  readonly before?: Definition;
}

type Newest = VersionHead & { readonly definition: Definition };

// Key order does not count: editors and other languages' libraries change it freely.
const digestOf = (definition: Definition): string =>
  createHash('sha256')
    .update(canonicalJson(toStored(definition)))
    .digest('hex');

/** By name, a draft for each tool that differs from its newest version. */
export async function draftVersions(
  db: Db,
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
  findings: Findings,
): Promise<Map<string, Draft>> {
  const open: { tool: DefinedTool; digest: string; old?: ToolHead; head?: VersionHead }[] = [];
  for await (const tool of paced(tools)) {
    const old = catalogue.get(tool.name);
    const [head, digest] = [old && newestOf(old), digestOf(tool.definition)];
    if (head?.digest !== digest || head.importedEffect || tool.importedEffect || tool.lostEdits?.length)
      open.push({ tool, digest, old, head });
  }
  const keys = open.flatMap(({ tool, head }) => (head ? { tool: tool.name, version: head.version } : []));
  const definitions = new Map((await loadDefinitions(db, keys)).map((row) => [row.tool, row.definition]));
  const isDistrusted = await loadDistrust(db);

  const drafts = new Map<string, Draft>();
  for await (const { tool, digest, old, head } of paced(open)) {
    const { definition } = tool;
    const before = definitions.get(tool.name);
    const newest = head && before && { ...head, definition: before };
    const importedEffect = hasImportedEffect(tool, newest);
    const distrusted = isDistrusted({ importedEffect, upstream: definition.mcp?.upstream ?? null });
    if (distrusted && definition.effect !== 'write')
      findings.warn(
        [...tool.at, 'effect'],
        `is only the server's claim, which is not trusted, so ${tool.name} runs as a write. To make it your own, say importedEffect: none`,
      );
    // An export shows a distrusted version as a write, and applying an export changes nothing.
    const isSame =
      newest?.digest === digest || (distrusted && before && digestOf(asWrite(before)) === digest);
    const lostEdits = lostEditsOf(tool, newest);
    const losesMore = (lostEdits?.length ?? 0) > (head?.lostEdits?.length ?? 0);
    if (isSame && importedEffect === (head?.importedEffect ?? false) && !losesMore) continue;
    drafts.set(tool.name, { tool, digest, old, before, importedEffect, lostEdits });
  }
  return drafts;
}

/** An edit of something else does not make a claimed effect the admin's own. */
function hasImportedEffect({ definition, importedEffect }: DefinedTool, newest: Newest | undefined): boolean {
  if (!definition.mcp) return false;
  const inherited = newest?.importedEffect ? newest.definition.effect : undefined;
  return definition.effect === (importedEffect ?? inherited);
}

/** Edits stay lost through later imports and applies, until they are made again. */
function lostEditsOf(
  { definition, lostEdits = [] }: DefinedTool,
  newest: Newest | undefined,
): LostEdit[] | undefined {
  const all = [...(newest?.lostEdits ?? []), ...lostEdits];
  const lost = all.length > 0 ? stillLost(all, definition.parameters, newest?.definition.parameters) : [];
  return lost.length > 0 ? lost : undefined;
}
