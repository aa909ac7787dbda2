import { upstreamOf } from '#contracts';
import { currentVersions, entryOfUpstream, loadCatalogue, loadDefinitions } from '#registry';
import { say } from '../sentences.js';
import type { Apply } from './section.js';

// An upstream that is told who is calling may answer each caller differently, so its tools cannot share a cache.

/** Checks the manifest's tools against all upstreams. */
export async function checkSharedCaches({ db, manifest, findings }: Apply): Promise<void> {
  const live = (await db.upstream.findMany({ where: { retired: false } })).map(entryOfUpstream);
  for (const [index, tool] of (manifest.tools ?? []).entries()) {
    const upstream = tool.cache?.shared ? live.find(({ name }) => name === upstreamOf(tool)) : undefined;
    if (upstream?.identity)
      findings.refuse(
        ['tools', index, 'cache', 'shared'],
        say('cache_shared_with_identity', { upstream: upstream.name }),
      );
  }
}

/** Checks the manifest's upstreams against the tools that it does not name. */
export async function checkIdentityUpstreams({ db, manifest, findings }: Apply): Promise<void> {
  const { upstreams = [], tools = [] } = manifest;
  const told = new Map(upstreams.flatMap(({ name, identity }, index) => (identity ? [[name, index]] : [])));
  if (told.size === 0) return;
  const named = new Set(tools.map(({ name }) => name));
  const keys = [...(await loadCatalogue(db)).values()]
    .filter(({ name }) => !named.has(name))
    .flatMap((tool) =>
      currentVersions(tool).flatMap(({ upstream, version }) =>
        told.has(upstream ?? '') ? { tool: tool.name, version } : [],
      ),
    );
  for (const { tool, definition } of await loadDefinitions(db, keys)) {
    const index = told.get(upstreamOf(definition) ?? '');
    if (definition.cache?.shared && index !== undefined)
      findings.refuse(['upstreams', index, 'identity'], say('identity_with_shared_cache', { tool }));
  }
}
