import type { ImportReport, ImportRequest, ToolEntry } from '#contracts';
import { canonicalJson, ok, paced, type JsonObject, type Problem, type Result } from '#kernel';
import { convertOffers, includedBy } from './convert-offers.js';
import { digestsOf, sourceOf, type Memory, type Remembered } from './memory.js';
import { mergeOffered } from './merge-offered.js';
import { nameTools, stemOf } from './name-tools.js';
import type { Offer } from './offer.js';

export interface Situation {
  readonly upstream: string;
  readonly offers: readonly Offer[];
  /** The upstream's live tools, each in its newest version. */
  readonly tools: readonly ToolEntry[];
  /** The names of all live tools. */
  readonly taken: ReadonlySet<string>;
  readonly memory?: Memory;
  /** The schema that the source last had for a tool. */
  readonly parametersOf: (known: Remembered) => Promise<JsonObject | undefined>;
  /** What an admin asked for. Without it this is a check, which follows the last import and releases nothing. */
  readonly request?: ImportRequest;
}

export interface Plan extends Pick<ImportReport, 'tools' | 'skipped' | 'vanished'> {
  readonly entries: ToolEntry[];
  readonly warnings: Problem[];
  /** Of each tool whose source has become something that cannot be imported. */
  readonly outdated: string[];
  readonly memory: Memory;
}

/** What to apply, for the tools to follow their source. It writes nothing. */
export async function planImport({
  upstream,
  offers,
  tools,
  taken,
  memory,
  parametersOf,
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
      .filter(
        ({ tool }) => tool.name.startsWith(stemOf(prefix)) && (prefix || !isPrefixed(tool.name, memory)),
      )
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
  const leftRetired = [...wanted].filter(
    ([name]) => remembered.has(name) && !taken.has(name) && !request?.restore,
  );
  for (const [name] of leftRetired) wanted.delete(name);
  const wantedSources = new Set(wanted.values());
  const converted = await convertOffers(offers.filter(({ source }) => wantedSources.has(source)));
  if (!converted.ok) return converted;

  const plan = { entries: [] as ToolEntry[], tools: [] as Plan['tools'] };
  for await (const [name, source] of paced(wanted)) {
    const offered = converted.value.offered.get(source);
    if (!offered) continue;
    const old = byName.get(name);
    const digests = digestsOf(offered);
    const last = remembered.get(name);
    const { lostEdits, ...entry }: ToolEntry = old
      ? await mergeOffered(old, offered, {
          digests: last?.digests ?? (request ? undefined : digests),
          parameters: async () => last && parametersOf(last),
        })
      : {
          name,
          group: group ?? upstream,
          keywords: [],
          examples: [],
          enabled: true,
          ...offered,
          importedEffect: offered.mcp && offered.effect,
        };
    if (old && request?.group) entry.group = request.group;
    const lost = lostEdits?.length ? lostEdits : undefined;
    const state = old
      ? canonicalJson({ ...entry, lostEdits: old.lostEdits }) === canonicalJson(old) && !lost
        ? 'unchanged'
        : 'changed'
      : 'new';
    if (state !== 'unchanged')
      plan.entries.push({ ...entry, lostEdits, release: old || !request ? 'hold' : 'now' });
    plan.tools.push({ name, source, state, lostEdits: lost });
    const isEdited = canonicalJson(entry.parameters) !== canonicalJson(offered.parameters);
    remembered.set(name, {
      tool: name,
      source,
      digests,
      parameters: isEdited ? offered.parameters : undefined,
    });
  }

  const { skipped, warnings } = converted.value;
  const twins = new Map(own.map(({ tool, source }) => [source, tool.name]));
  for (const { name, source, state } of plan.tools) {
    if (state === 'new' && twins.has(source))
      warnings.unshift({
        path: name,
        message: `${twins.get(source)} does the same, and its rules and policies do not cover this one`,
      });
  }
  const vanished = own
    .filter(({ tool, source }) => !names.has(source) && !wanted.has(tool.name))
    // Another prefix may stand for another document.
    .filter(({ tool }) => tool.mcp ?? sources.has(tool.name))
    .map(({ tool }) => tool.name);
  const stillSkipped = new Set(skipped.map(({ source }) => source));
  return ok({
    ...plan,
    skipped: [
      ...skipped,
      ...leftRetired.map(([name, source]) => ({
        source,
        reason: `its tool ${name} was retired. Import with restore to bring it back`,
      })),
    ],
    warnings,
    vanished,
    outdated: skipped.flatMap(({ source, reason }) =>
      twins.has(source) ? `${twins.get(source)} can no longer follow its source, since ${reason}.` : [],
    ),
    memory: {
      prefix,
      group,
      include,
      tools: [...remembered.values()].filter(({ tool }) => byName.has(tool) || !taken.has(tool)),
      sources: [...new Set([...known, ...names.keys()])].filter((source) => !stillSkipped.has(source)),
    },
  });
}

/** Every name starts with the empty prefix, so those of an import under another are set aside. */
const isPrefixed = (name: string, memory: Memory | undefined): boolean =>
  Boolean(memory?.prefix && name.startsWith(memory.prefix));
