import type { ImportReport, ImportRequest, ToolEntry } from '#contracts';
import { canonicalJson, ok, type Problem, type Result } from '#kernel';
import { convertOffers, includedBy } from './convert-offers.js';
import { digestsOf, offeredFields, sourceOf, type Memory, type Remembered } from './memory.js';
import { nameTools } from './name-tools.js';
import type { Offer, Offered } from './offer.js';

export interface Situation {
  readonly upstream: string;
  readonly offers: readonly Offer[];
  /** The upstream's live tools, each in its newest version. */
  readonly tools: readonly ToolEntry[];
  /** The names of all live tools. */
  readonly taken: ReadonlySet<string>;
  readonly memory?: Memory;
  /** What an admin asked for. Without it this is a check, which follows the last import and releases nothing. */
  readonly request?: ImportRequest;
}

export interface Plan extends Pick<ImportReport, 'tools' | 'skipped' | 'vanished'> {
  readonly entries: ToolEntry[];
  readonly warnings: Problem[];
  readonly memory: Memory;
}

/** What to apply, for the tools to follow their source. It reads and writes nothing. */
export async function planImport({
  upstream,
  offers,
  tools,
  taken,
  memory,
  request,
}: Situation): Promise<Result<Plan>> {
  const { prefix = `${upstream}_`, group, include } = request ?? memory ?? {};
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const remembered = new Map(memory?.tools.map((known) => [known.tool, known]));
  const own = tools.flatMap((tool) => {
    const source = tool.mcp?.tool ?? remembered.get(tool.name)?.source ?? sourceOf(tool);
    return source ? [{ tool, source }] : [];
  });
  const sources = new Map(
    own
      .filter(({ tool }) => tool.name.startsWith(prefix) && (prefix || !isPrefixed(tool.name, memory)))
      .map(({ tool, source }) => [tool.name, source]),
  );
  const names = nameTools(offers, prefix, { sources, isTaken: (name) => taken.has(name) });

  const included = includedBy(include);
  // The first check of tools that came by a manifest only learns what there is.
  const known = new Set(memory?.sources ?? offers.map(({ source }) => source));
  const wanted = new Map(
    offers
      .filter((offer) => included(offer) && (request || !known.has(offer.source)))
      .map(({ source }) => [names.get(source) ?? '', source]),
  );
  if (!request) for (const { tool, source } of own) if (names.has(source)) wanted.set(tool.name, source);
  const wantedSources = new Set(wanted.values());
  const converted = await convertOffers(offers.filter(({ source }) => wantedSources.has(source)));
  if (!converted.ok) return converted;

  const plan = { entries: [] as ToolEntry[], tools: [] as Plan['tools'] };
  for (const [name, source] of wanted) {
    const offered = converted.value.offered.get(source);
    if (!offered) continue;
    const old = byName.get(name);
    const now: Remembered = { tool: name, source, digests: digestsOf(offered) };
    const before = remembered.get(name)?.digests ?? (request ? undefined : now.digests);
    const entry = old
      ? merged(old, offered, now.digests, before)
      : { name, group: group ?? upstream, keywords: [], examples: [], enabled: true, ...offered };
    if (old && request?.group) entry.group = request.group;
    const state = old ? (canonicalJson(entry) === canonicalJson(old) ? 'unchanged' : 'changed') : 'new';
    if (state !== 'unchanged') plan.entries.push({ ...entry, release: old || !request ? 'hold' : 'now' });
    plan.tools.push({ name, source, state });
    remembered.set(name, now);
  }

  const { skipped, warnings } = converted.value;
  const vanished = own
    .filter(({ tool, source }) => !names.has(source) && !wanted.has(tool.name))
    .map(({ tool }) => tool.name);
  const stillSkipped = new Set(skipped.map(({ source }) => source));
  return ok({
    ...plan,
    skipped,
    warnings,
    vanished,
    memory: {
      prefix,
      group,
      include,
      tools: [...remembered.values()].filter(({ tool }) => byName.has(tool) || wanted.has(tool)),
      sources: [...new Set([...known, ...names.keys()])].filter((source) => !stillSkipped.has(source)),
    },
  });
}

/** Every name starts with the empty prefix, so those of an import under another are set aside. */
const isPrefixed = (name: string, memory: Memory | undefined): boolean =>
  Boolean(memory?.prefix && name.startsWith(memory.prefix));

/** Takes only the fields that the source has changed, so that an admin's own wording and policies stay. */
function merged(
  old: ToolEntry,
  offered: Offered,
  digests: readonly string[],
  before: readonly string[] | undefined,
): ToolEntry {
  const changed = offeredFields.filter((field, index) =>
    before ? before[index] !== digests[index] : field !== 'effect',
  );
  const entry = { ...old, ...Object.fromEntries(changed.map((field) => [field, offered[field]])) };
  if (entry.effect !== 'read') Object.assign(entry, { cache: undefined, fallback: undefined });
  if (entry.effect === 'write') entry.retries = undefined;
  return entry;
}
