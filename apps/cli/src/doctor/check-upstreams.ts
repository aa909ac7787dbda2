import type pg from 'pg';
import { McpSessions, Network, StdioServers, type StdioServer } from '#connectors';
import { stdioNameOf } from '#contracts';
import { batchesOf, limits } from '#kernel';
import { createLog, Keyring, type Prisma, type Settings } from '#platform';
import { serveUpstream } from '#snapshot';
import { guardedPaths } from '../server/guarded-paths.js';
import { secretKeyOf } from '../server/open-platform.js';
import { readStdioFile } from '../server/stdio-file.js';
import { check, fine, type Finding, type Verdict } from './finding.js';

// As JSON, so that a column of a migration that is still to come reads as null.
// The demo's own shop runs inside a server, and only while that does.
const liveUpstreams = `
  SELECT name, kind, url, settings, revision, sealed_headers AS "sealedHeaders", sealed_secret AS "sealedSecret",
         to_jsonb(upstreams) ->> 'sealed_access' AS "sealedAccess"
  FROM upstreams WHERE NOT retired AND (name <> 'demo-shop' OR EXISTS (
    SELECT FROM change_events WHERE name = 'demo-shop' AND kind = 'upstream' AND actor <> 'system:demo'))
  ORDER BY name`;

/** Makes a handshake with each upstream, as a server with these settings would. It calls no tool. */
export async function checkUpstreams(database: pg.Client, settings: Settings): Promise<Finding[]> {
  const { rows } = await database.query<Prisma.UpstreamModel>(liveUpstreams);
  const log = createLog('silent');
  // A bad file has its own finding.
  const servers = await readStdioFile(settings.stdioFile).catch(() => new Map<string, StdioServer>());
  const outbound = {
    network: new Network(settings),
    stdio: new StdioServers(servers, guardedPaths(settings), log),
    sessions: new McpSessions(() => true),
  };

  async function handshake(row: Prisma.UpstreamModel): Promise<Verdict> {
    const stdioName = stdioNameOf(row.url);
    if (stdioName && !servers.has(stdioName))
      throw new Error(`TOOLGATE_STDIO_FILE has no server ${stdioName}.`);
    const served = serveUpstream({ keyring: new Keyring(secretKeyOf(settings, false)), log }, row);
    if (!served) throw new Error('Its credentials cannot be read with this secret key.');
    const made = await served.client.handshake(outbound, AbortSignal.timeout(limits.mcpListMsMax));
    const place = stdioName ? row.url : new URL(row.url).origin;
    if (!made.ok) throw new Error(`${place} cannot be reached: ${made.error}.`);
    return fine(served.client.listTools ? `${place} lists its tools.` : `${place} takes connections.`);
  }

  const findings: Finding[] = [];
  for (const batch of batchesOf(rows, limits.upstreamsCheckedTogetherMax, () => 1))
    findings.push(
      ...(await Promise.all(batch.map((row) => check(`Upstream ${row.name}`, () => handshake(row))))),
    );
  await outbound.sessions.close();
  await Promise.all([outbound.stdio.close(), outbound.network.close()]);
  return findings;
}
