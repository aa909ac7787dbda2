import { createHash } from 'node:crypto';
import type { Definition, LostEdit, VersionState } from '#contracts';
import { canonicalJson, limits, paced, type Findings } from '#kernel';
import type { Db } from '#platform';
import {
  baseOf,
  loadCatalogue,
  loadDefinitions,
  stableOf,
  type ToolHead,
  type VersionHead,
} from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { asWrite, loadDistrust, type IsDistrusted } from './imported-effects.js';
import { say } from './sentences.js';
import { stillLost } from './still-lost.js';
import { toStored } from './stored-definition.js';

/** A version that an apply is about to add. */
export interface Draft extends Pick<VersionHead, 'digest' | 'importedEffect' | 'lostEdits'> {
  /** The definition that is served, or else that of the version that it follows. */
  readonly before?: Definition;
}

/** A manifest's tool, with the version that already has its definition, or else a new one. */
export type Match = { readonly tool: DefinedTool; readonly old?: ToolHead } & (
  | { readonly same: VersionHead; readonly draft?: undefined }
  | { readonly same?: undefined; readonly draft: Draft }
);

type Loaded = VersionHead & { readonly definition: Definition };

// Key order does not count: editors and other languages' libraries change it freely.
const digestOf = (definition: Definition): string =>
  createHash('sha256')
    .update(canonicalJson(toStored(definition)))
    .digest('hex');

/**
 * Of the versions that equal a definition, oldest first, the one that stands for it. Without one, a new version is made.
 * That is so for a revert, since releasing the superseded version itself would roll back all that came after it.
 */
function chooseAmong(equal: readonly VersionHead[], again: boolean): VersionHead | undefined {
  const newestIn = (wanted: VersionState): VersionHead | undefined =>
    equal.findLast(({ state }) => state === wanted);
  const refused = again ? undefined : equal.findLast(({ rolledBack }) => rolledBack);
  return newestIn('stable') ?? newestIn('candidate') ?? newestIn('held') ?? refused;
}

export async function matchVersions(
  db: Db,
  tools: readonly DefinedTool[],
  { findings, again }: { findings: Findings; again: boolean },
): Promise<Match[]> {
  const few = tools.length <= limits.pageItemsMax ? { in: tools.map(({ name }) => name) } : undefined;
  const catalogue = await loadCatalogue(db, few);
  const matches = new Map<DefinedTool, Match>();
  const open: { tool: DefinedTool; digest: string; old?: ToolHead; heads: VersionHead[] }[] = [];
  for await (const tool of paced(tools)) {
    const [old, digest] = [catalogue.get(tool.name), digestOf(tool.definition)];
    const known = old?.versions.filter(({ state, rolledBack }) => state !== 'retired' || rolledBack) ?? [];
    const mayEqual = known.filter((head) => head.digest === digest || head.importedEffect);
    // For most tools the digest decides, and no definition is loaded.
    const isPlain =
      !tool.importedEffect && !tool.lostEdits?.length && !mayEqual.some((head) => head.importedEffect);
    const same = isPlain ? chooseAmong(mayEqual, again) : undefined;
    const needed = new Set(old ? [...mayEqual, baseOf(old), stableOf(old)] : []);
    if (same) matches.set(tool, { tool, old, same });
    else open.push({ tool, digest, old, heads: known.filter((head) => needed.has(head)) });
  }
  const keys = open.flatMap(({ tool, heads }) => heads.map(({ version }) => ({ tool: tool.name, version })));
  const definitions = new Map(
    (await loadDefinitions(db, keys)).map((row) => [`${row.tool} ${row.version}`, row.definition]),
  );
  const isDistrusted = await loadDistrust(db);

  for await (const { tool, digest, old, heads } of paced(open)) {
    const loaded = heads.flatMap((head) => {
      const definition = definitions.get(`${tool.name} ${head.version}`);
      return definition ? { ...head, definition } : [];
    });
    const same = chooseAmong(
      loaded.filter((version) => isSame(tool, digest, version, isDistrusted)),
      again,
    );
    const [base, stable] = [old && baseOf(old), old && stableOf(old)].map((head) =>
      loaded.find(({ version }) => version === head?.version),
    );
    const match: Match = same
      ? { tool, old, same }
      : { tool, old, draft: draftOf(tool, digest, base, stable) };
    const { effect, mcp } = tool.definition;
    const { importedEffect } = match.same ?? match.draft;
    if (effect !== 'write' && isDistrusted({ importedEffect, upstream: mcp?.upstream ?? null }))
      findings.warn([...tool.at, 'effect'], say('effect_distrusted', { tool: tool.name }));
    matches.set(tool, match);
  }
  return tools.flatMap((tool) => matches.get(tool) ?? []);
}

function isSame(tool: DefinedTool, digest: string, version: Loaded, isDistrusted: IsDistrusted): boolean {
  // An export shows a distrusted version as a write, and applying an export changes nothing.
  const readsAlike =
    version.digest === digest || (isDistrusted(version) && digestOf(asWrite(version.definition)) === digest);
  return (
    readsAlike &&
    hasImportedEffect(tool, version) === (version.importedEffect ?? false) &&
    (lostEditsOf(tool, version)?.length ?? 0) <= (version.lostEdits?.length ?? 0)
  );
}

/** The entry may be an edit of the stable version, as from an export, while another version is held. */
function draftOf(tool: DefinedTool, digest: string, base?: Loaded, stable?: Loaded): Draft {
  const { effect, parameters } = tool.definition;
  const keepsParameters =
    base?.lostEdits && stable && canonicalJson(parameters) === canonicalJson(stable.definition.parameters);
  return {
    digest,
    before: (stable ?? base)?.definition,
    importedEffect: hasImportedEffect(tool, base?.definition.effect === effect ? base : stable),
    lostEdits: lostEditsOf(tool, keepsParameters ? stable : base),
  };
}

/** An edit of something else does not make a claimed effect the admin's own. */
function hasImportedEffect(
  { definition, importedEffect }: DefinedTool,
  earlier: Loaded | undefined,
): boolean {
  if (!definition.mcp) return false;
  const inherited = earlier?.importedEffect ? earlier.definition.effect : undefined;
  return definition.effect === (importedEffect ?? inherited);
}

/** Edits stay lost through later imports and applies, until they are made again. */
function lostEditsOf(
  { definition, lostEdits = [] }: DefinedTool,
  earlier: Loaded | undefined,
): LostEdit[] | undefined {
  const all = [...(earlier?.lostEdits ?? []), ...lostEdits];
  const lost = all.length > 0 ? stillLost(all, definition.parameters, earlier?.definition.parameters) : [];
  return lost.length > 0 ? lost : undefined;
}
