import { connectors, Identity } from '#connectors';
import { limits } from '#kernel';
import type { Platform, Prisma } from '#platform';
import { decryptSecrets, entryOfUpstream, withSecrets } from '#registry';
import type { ServedUpstream } from './served.js';

/** Undefined where its credentials cannot be read. */
export function serveUpstream(
  { keyring, log }: Pick<Platform, 'keyring' | 'log'>,
  row: Prisma.UpstreamModel,
): ServedUpstream | undefined {
  const secrets = decryptSecrets(keyring, row);
  if (!secrets) {
    log.error({ upstream: row.name }, 'upstream_headers_unreadable');
    return undefined;
  }
  const entry = entryOfUpstream(row);
  const { name, identity } = entry;
  const access = { ...withSecrets(entry, secrets), identity: identity ? new Identity(keyring) : undefined };
  const client = connectors[entry.kind].connect(access, entry, row.revision);
  const {
    checkSeconds = client.listTools ? limits.driftCheckSecondsDefault : 0,
    maxConcurrent = limits.upstreamConcurrencyDefault,
    nothingRanOn = [],
  } = entry;
  return { name, client, identity, checkSeconds, maxConcurrent, nothingRanOn, revision: row.revision };
}
