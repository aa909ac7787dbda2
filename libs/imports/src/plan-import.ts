import type { ImportReport, ImportRequest } from '#contracts';
import { ok, paced, snakeCase, type JsonObject, type Problem, type Result, type Sentence } from '#kernel';
import type { Catalogue } from '#registry';
import { chooseOffers } from './choose-offers.js';
import { convertOffers } from './convert-offers.js';
import { sourceOf, type Memory, type Seen } from './memory.js';
import { nameTools, stemOf } from './name-tools.js';
import type { Offer } from './offer.js';
import { planTool, type ToolPlan } from './plan-tool.js';
import type { Base } from './seen-for-base.js';
import { say } from './sentences.js';

export interface Situation {
  readonly upstream: string;
  readonly offers: readonly Offer[];
  readonly bases: ReadonlyMap<string, Base>;
  readonly catalogue: Catalogue;
  readonly memory?: Memory;
  /** The schema that the source had for a tool. */
  readonly parametersOf: (tool: string, seen: Seen) => Promise<JsonObject | undefined>;
  /** What an admin asked for. Without it this is a check, which follows the last import and releases nothing. */
  readonly request?: ImportRequest;
}

export interface Plan extends Pick<
  ImportReport,
  'prefix' | 'group' | 'include' | 'skipped' | 'leftOut' | 'vanished'
> {
  readonly plans: ToolPlan[];
  readonly warnings: Problem[];
  /** Of each tool whose source has become something that cannot be imported. */
  readonly outdated: Sentence[];
  readonly memory: Memory;
}

/** What to apply, for the tools to follow their source. It writes nothing. */
export async function planImport({
  upstream,
  offers,
  bases,
  catalogue,
  memory,
  parametersOf,
  request,
}: Situation): Promise<Result<Plan>> {
  const prefix =
    request?.prefix ??
    memory?.prefix ??
    defaultPrefix(upstream, [...bases.keys(), ...(memory?.tools ?? []).map(({ tool }) => tool)]);
  const lastGroup = memory && (memory.group ?? upstream);
  const group = request?.group ?? lastGroup ?? upstream;
  const include = request?.include ?? memory?.include ?? {};
  const isTaken = (name: string): boolean => catalogue.get(name)?.retired === false;
  const tools = [...bases.values()].flatMap(({ tool, entry }) => (tool.retired ? [] : entry));
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const remembered = new Map(memory?.tools.map((known) => [known.tool, known]));
  const own = tools.flatMap((tool) => {
    const source = tool.mcp?.tool ?? remembered.get(tool.name)?.source ?? sourceOf(tool);
    return source ? [{ tool, source }] : [];
  });
  const underPrefix = (entries: [name: string, source: string][]): Map<string, string> =>
    new Map(
      entries.filter(([name]) => name.startsWith(stemOf(prefix)) && (prefix || !isPrefixed(name, memory))),
    );
  const sources = underPrefix(own.map(({ tool, source }) => [tool.name, source]));
  const retired = underPrefix(
    [...bases.keys(), ...remembered.keys()].flatMap((name): [string, string][] => {
      const entry = bases.get(name)?.entry;
      const source = remembered.get(name)?.source ?? (entry && sourceOf(entry));
      return source && !isTaken(name) ? [[name, source]] : [];
    }),
  );
  const names = nameTools(offers, prefix, { sources, retired, isTaken });
  const nameOf = (source: string): string => names.get(source) ?? '';

  const wasImported = (source: string): boolean =>
    sources.has(nameOf(source)) || remembered.has(nameOf(source));
  const wanted = new Map(
    chooseOffers(offers, request, memory, wasImported).map(({ source }) => [nameOf(source), source]),
  );
  if (!request) for (const { tool, source } of own) if (names.has(source)) wanted.set(tool.name, source);
  const chosen = new Set(wanted.values());
  const leftRetired = [...wanted].filter(
    ([name]) => remembered.has(name) && !isTaken(name) && !request?.restore,
  );
  for (const [name] of leftRetired) wanted.delete(name);
  const wantedSources = new Set(wanted.values());
  const converted = await convertOffers(offers.filter(({ source }) => wantedSources.has(source)));
  if (!converted.ok) return converted;
  const { skipped, warnings } = converted.value;

  // Once an upstream has tools, roles may match them by a wildcard, and would get a new one unseen.
  const isFirst = request && own.length === 0 && remembered.size === 0;
  const twins = new Map(own.map(({ tool, source }) => [source, tool.name]));
  const plans: ToolPlan[] = [];
  for await (const [name, source] of paced(wanted)) {
    const offered = converted.value.offered.get(source);
    if (!offered) continue;
    const base = bases.get(name);
    const plan = await planTool({
      name,
      source,
      offered,
      base,
      last: base && remembered.get(name),
      parametersOf: (seen) => parametersOf(name, seen),
      request,
      release: request?.release ?? (isFirst && !base ? 'now' : 'hold'),
      group,
      isMoved: request?.group !== undefined && group !== lastGroup,
    });
    plans.push(plan);
    remembered.set(name, plan.known);
    if (plan.warning) warnings.unshift({ path: name, ...plan.warning });
    const twin = twins.get(source);
    if (twin && !byName.has(name)) warnings.unshift({ path: name, ...say('import_twin', { twin }) });
  }

  const vanished = own
    .filter(({ tool, source }) => !names.has(source) && !wanted.has(tool.name))
    // Another prefix may stand for another document.
    .filter(({ tool }) => tool.mcp ?? sources.has(tool.name))
    .map(({ tool }) => tool.name);
  const stillSkipped = new Set(skipped.map(({ source }) => source));
  return ok({
    plans,
    prefix,
    group,
    include,
    skipped: [
      ...skipped,
      ...leftRetired.map(([name, source]) => ({ source, reason: say('skipped_retired', { name }) })),
    ].map(({ source, reason }) => ({ source, reason: reason.message, wording: reason.wording })),
    leftOut: [...names.keys()].filter((source) => !chosen.has(source)),
    warnings,
    vanished,
    outdated: skipped.flatMap(({ source, reason }) => {
      const tool = twins.get(source);
      return tool ? say('import_outdated', { tool, reason }) : [];
    }),
    memory: {
      prefix,
      group,
      include,
      tools: [...remembered.values()].filter(({ tool }) => byName.has(tool) || !isTaken(tool)),
      sources: [...new Set([...(memory?.sources ?? []), ...names.keys()])].filter(
        (source) => !stillSkipped.has(source),
      ),
    },
  });
}

/** Tools that begin with the upstream's name as it is written keep that prefix. */
const defaultPrefix = (upstream: string, tools: readonly string[]): string =>
  `${tools.some((name) => name.startsWith(stemOf(`${upstream}_`))) ? upstream : snakeCase(upstream)}_`;

/** Every name starts with the empty prefix, so those of an import under another are set aside. */
const isPrefixed = (name: string, memory: Memory | undefined): boolean =>
  Boolean(memory?.prefix && name.startsWith(memory.prefix));
