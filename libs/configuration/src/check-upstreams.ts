import type { Edit } from '#audit';
import { modelsOf, type Manifest, type UpstreamKind, type UpstreamView } from '#contracts';
import { shorten, type Findings, type Path } from '#kernel';
import { loadUsers } from '#registry';

/** Checks that each tool and agent has an upstream of the kind that it needs. */
export async function checkUpstreams(
  { db, changes }: Edit,
  manifest: Manifest,
  findings: Findings,
): Promise<void> {
  const { upstreams = [], tools = [], agents = [] } = manifest;
  const live = await db.upstream.findMany({ where: { retired: false }, select: { name: true, kind: true } });
  const kinds = new Map(live.map(({ name, kind }) => [name, kind]));
  const need = (name: string, kind: UpstreamKind, at: Path): void => {
    if (!kinds.has(name)) findings.refuse([...at, 'upstream'], `there is no upstream ${name}`);
    else if (kinds.get(name) !== kind)
      findings.refuse(
        [...at, 'upstream'],
        `${name} has kind: ${kinds.get(name)}, and this needs kind: ${kind}`,
      );
  };

  for (const [index, { http }] of tools.entries())
    if (http) need(http.upstream, 'http', ['tools', index, 'http']);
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
