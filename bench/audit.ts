import type pg from 'pg';
import { request } from 'undici';
import type { Verification } from '#contracts';
import { readSettings } from '#platform';
import { table } from '../apps/cli/src/client/table.js';
import { Lifetime } from '../apps/cli/src/server/lifetime.js';
import { openPlatform } from '../apps/cli/src/server/open-platform.js';
import { recordYear } from './audit-data.js';
import { megabytesOf } from './processes.js';
import { BenchServer, median, ownerKey, send } from './server.js';

// Asks the same questions of a year of calls and of ten times as many, in turns.

const small = Number(process.argv[2] ?? 200_000);
const rounds = 21;

interface Site {
  readonly server: BenchServer;
  readonly calls: number;
  readonly runId: string;
}

const questions = ({ calls, runId }: Site): Record<string, string> => ({
  ...Object.fromEntries(
    [
      'limit=100',
      ...[
        'tool=tool_0',
        'tool=rare',
        'principal=service_0',
        'principal=rare',
        'endUser=user_0',
        'endUser=rare',
      ],
      ...['status=failed', 'status=unknown', 'status=running', 'version=1', 'version=9'],
      ...[
        'errorCode=upstream_error',
        'errorCode=timeout',
        'minDurationMs=1000',
        'minDurationMs=1990',
        'minDurationMs=30000',
      ],
      ...['from=200d&to=190d', 'arg.currency=CNY', 'arg.currency=CHF', 'tool=tool_0&status=failed'],
    ].map((filter) => [filter, `invocations?${filter}`]),
  ),
  runId: `invocations?runId=${runId}`,
  'arg.order_id': `invocations?arg.order_id=${202400000000 + calls / 2 + 1}`,
  ...Object.fromEntries(
    [
      'from=24h',
      'from=24h&by=tool',
      'from=24h&by=error',
      'from=30d&by=tool',
      'from=30d&by=version',
      'from=30d&by=principal',
      'from=365d&by=error',
    ].map((query) => [`statistics ${query}`, `statistics?${query}`]),
  ),
});

async function fill(server: BenchServer, calls: number): Promise<Site> {
  await server.start();
  const lifetime = new Lifetime();
  const { keyring, prisma } = await openPlatform(readSettings(server.env), lifetime, 'visit');
  const pool = server.database;
  const { runId } = await recordYear(pool, keyring, calls);
  await server.caughtUp();
  await pool.query('VACUUM ANALYZE');
  console.log(`Bytes for a call, of ${calls}: ${await bytesOf(pool, calls)}`);
  await prisma.$disconnect();
  // So that memory is that of a server which has only just started.
  await server.stop();
  return { server: await server.start(), calls, runId };
}

async function bytesOf(pool: pg.Pool, calls: number): Promise<string> {
  const { rows } = await pool.query<{ name: string; bytes: number }>(
    `SELECT coalesce(pg_partition_root(oid), oid)::regclass::text AS name, round(sum(pg_total_relation_size(oid)) / $1)::int AS bytes
     FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace GROUP BY ROLLUP (1) ORDER BY 2 DESC LIMIT 7`,
    [calls],
  );
  return rows.map(({ name, bytes }) => `${name ?? 'in all'} ${bytes}`).join(', ');
}

async function measureExport({ server, calls }: Site): Promise<void> {
  const [start, before] = [performance.now(), megabytesOf(server.pid)];
  let [peak, lines] = [before, -1];
  const { body } = await request(`${server.admin}/api/audit/export`, {
    headers: { authorization: `Bearer ${ownerKey}` },
  });
  for await (const chunk of body as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
    peak = Math.max(peak, megabytesOf(server.pid));
  }
  if (lines !== calls) throw new Error(`The export has ${lines} records of ${calls}.`);
  console.log(
    `Exported ${calls} in ${secondsSince(start)} s. The server went from ${before} MB to at most ${peak} MB.`,
  );
}

async function measureVerify({ server, calls }: Site): Promise<void> {
  const start = performance.now();
  const { body } = await request(`${server.admin}/api/audit/verify`, {
    method: 'POST',
    headers: { authorization: `Bearer ${ownerKey}` },
    headersTimeout: 0,
  });
  const found = (await body.json()) as Verification;
  if (!found.ok || found.sealed !== calls) throw new Error(JSON.stringify(found).slice(0, 1000));
  console.log(`Verified ${calls} in ${secondsSince(start)} s.`);
}

const secondsSince = (start: number): number => Math.round((performance.now() - start) / 1000);

async function measureQueries(sites: readonly [Site, Site]): Promise<void> {
  const rows: (string | number)[][] = [['query', ...sites.map(({ calls }) => `ms at ${calls}`), 'ratio']];
  for (const name of Object.keys(questions(sites[0]))) {
    const times: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      for (const [index, site] of sites.entries()) {
        const start = performance.now();
        const answer = await send<{ items?: unknown[]; calls?: number }>(
          `${site.server.admin}/api/${questions(site)[name]}`,
          ownerKey,
        );
        times[index]?.push(performance.now() - start);
        if (!(answer.items?.length ?? answer.calls) && name !== 'status=running')
          throw new Error(`${name} found nothing.`);
      }
    }
    const [a, b] = [median(times[0]), median(times[1])];
    rows.push([name, a.toFixed(1), b.toFixed(1), (b / a).toFixed(2)]);
  }
  console.log(table(rows));
}

const servers = [new BenchServer(), new BenchServer()] as const;
try {
  const sites = [await fill(servers[0], small), await fill(servers[1], 10 * small)] as const;
  for (const site of sites) await measureExport(site);
  await measureQueries(sites);
  for (const site of sites) await measureVerify(site);
} finally {
  await Promise.all(servers.map((server) => server.remove()));
}
