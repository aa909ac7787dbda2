import { HttpUpstream, Identity, McpUpstream, ModelUpstream } from '#connectors';
import { limits } from '#kernel';
import type { Platform, Prisma } from '#platform';
import { entryOfUpstream, openSecrets } from '#registry';
import type { ServedUpstream } from './served.js';

/** Undefined where its credentials cannot be read. */
export function serveUpstream(
  { keyring, log }: Platform,
  row: Prisma.UpstreamModel,
): ServedUpstream | undefined {
  const secrets = openSecrets(keyring, row);
  if (!secrets) {
    log.error({ upstream: row.name }, 'upstream_headers_unreadable');
    return undefined;
  }
  const {
    name,
    kind,
    url,
    api = 'chat',
    oauth,
    identity,
    sessions,
    checkSeconds = kind === 'mcp' ? limits.driftCheckSecondsDefault : 0,
    maxConcurrent = limits.upstreamConcurrencyDefault,
    nothingRanOn = [],
  } = entryOfUpstream(row);
  const access = { url, oauth, ...secrets, identity: identity ? new Identity(keyring) : undefined };
  const clients = {
    http: () => new HttpUpstream(access),
    mcp: () => new McpUpstream(access, { name, revision: row.revision, shared: sessions === 'shared' }),
    model: () => new ModelUpstream(url, secrets.headers, api),
  };
  return {
    name,
    client: clients[kind](),
    identity,
    checkSeconds,
    maxConcurrent,
    nothingRanOn,
    revision: row.revision,
  };
}
