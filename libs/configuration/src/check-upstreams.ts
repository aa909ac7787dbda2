import type { Edit } from '#audit';
import {
  modelsOf,
  type Manifest,
  upstreamOf,
  type UpstreamEntry,
  type UpstreamKind,
  type UpstreamView,
} from '#contracts';
import { shorten, type Findings, type Path } from '#kernel';
import type { Db } from '#platform';
import { currentVersions, entryOfUpstream, loadCatalogue, loadDefinitions, loadUsers } from '#registry';

/** Checks that each tool and agent has an upstream of the kind that it needs. */
export async function checkUpstreams(
  { db, changes }: Edit,
  manifest: Manifest,
  findings: Findings,
): Promise<void> {
  const { upstreams = [], tools = [], agents = [] } = manifest;
  const live = await db.upstream.findMany({ where: { retired: false } });
  const kinds = new Map(live.map(({ name, kind }) => [name, kind]));
  const need = (name: string, kind: UpstreamKind, at: Path): void => {
    if (!kinds.has(name)) findings.refuse([...at, 'upstream'], `there is no upstream ${name}`);
    else if (kinds.get(name) !== kind)
      findings.refuse(
        [...at, 'upstream'],
        `${name} has kind: ${kinds.get(name)}, and this needs kind: ${kind}`,
      );
  };

  for (const [index, { http, mcp }] of tools.entries()) {
    if (http) need(http.upstream, 'http', ['tools', index, 'http']);
    if (mcp) need(mcp.upstream, 'mcp', ['tools', index, 'mcp']);
  }
  await checkSharedCaches(db, live.map(entryOfUpstream), manifest, findings);
  for (const [index, agent] of agents.entries()) {
    for (const [place, { upstream }] of modelsOf(agent).entries())
      need(upstream, 'model', ['agents', index, ...(place === 0 ? [] : ['fallbacks', place - 1])]);
  }

  const named = new Set([
    ...tools.map(({ name }) => `the tool ${name}`),
    ...agents.map(({ name }) => `the agent ${name}`),
  ]);
  for (const { kind, name, before } of changes) {
    if (kind !== 'upstream' || !before || (before as UpstreamView).kind === kinds.get(name)) continue;
    const users = (await loadUsers(db))(name).filter((user) => !named.has(user));
    const at = ['upstreams', upstreams.findIndex((entry) => entry.name === name), 'kind'];
    if (users.length > 0) findings.refuse(at, `cannot change under ${shorten(users.join(', '), 300)}`);
  }
}

/** An upstream that is told who is calling may answer each caller differently. */
async function checkSharedCaches(
  db: Db,
  live: readonly UpstreamEntry[],
  { upstreams = [], tools = [] }: Manifest,
  findings: Findings,
): Promise<void> {
  const told = new Set<string | null | undefined>(
    live.filter(({ identity }) => identity).map(({ name }) => name),
  );
  for (const [index, tool] of tools.entries()) {
    if (tool.cache?.shared && told.has(upstreamOf(tool)))
      findings.refuse(
        ['tools', index, 'cache', 'shared'],
        `cannot be true, since ${upstreamOf(tool)} is told who is calling`,
      );
  }
  if (!upstreams.some(({ identity }) => identity)) return;
  const named = new Set(tools.map(({ name }) => name));
  const keys = [...(await loadCatalogue(db)).values()]
    .filter(({ name }) => !named.has(name))
    .flatMap((tool) =>
      currentVersions(tool).flatMap(({ upstream, version }) =>
        told.has(upstream) ? [{ tool: tool.name, version }] : [],
      ),
    );
  for (const { tool, definition } of await loadDefinitions(db, keys)) {
    const index = upstreams.findIndex(({ name }) => name === upstreamOf(definition));
    if (definition.cache?.shared && index >= 0)
      findings.refuse(['upstreams', index, 'identity'], `cannot be true while ${tool} has a shared cache`);
  }
}
