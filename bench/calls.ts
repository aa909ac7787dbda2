import { spawn, spawnSync } from 'node:child_process';
import { table } from '../apps/cli/src/client/table.js';
import { freePort } from '../apps/cli/src/postgres/free-port.js';
import {
  configureKinds,
  invoking,
  kindsOfCall,
  passingThrough,
  startMcpProxy,
  type Entrant,
} from './entrants.js';
import { benchmark, Governed } from './governed.js';
import { compareLargeBodies, largeBodies, waitBesideLargeReplies } from './large-bodies.js';
import { machine, megabytesOf, startEcho } from './processes.js';
import { inTurns, measure, medianOf, ratioOf } from './rounds.js';

// What governance costs: each kind of call and each size of body, in turns with programs that check and record nothing.

const [rounds = 3, seconds = 5] = process.argv.slice(2).map(Number);
const [toolgate, onRedis] = [new Governed(), new Governed()];

async function queuedOnRedis(upstreamPort: number, modelPort: number): Promise<Entrant[]> {
  if (spawnSync('redis-server', ['--version']).error) {
    console.error('redis-server is not on the PATH, so the queue is measured on Postgres alone.');
    return [];
  }
  const port = String(await freePort());
  const redis = spawn('redis-server', ['--bind', '127.0.0.1', '--port', port, '--save', ''], {
    stdio: 'ignore',
  });
  process.once('exit', () => redis.kill());
  await (await onRedis.start({ REDIS_URL: `redis://127.0.0.1:${port}` })).configure(upstreamPort);
  const target = invoking(onRedis, await configureKinds(onRedis, modelPort), 'queued');
  return [{ name: 'Queued and awaited, on Redis', target, pid: onRedis.pid, toolgate: onRedis }];
}

async function compareRates(entrants: readonly Entrant[]): Promise<void> {
  const results = await inTurns(entrants, rounds, 32, seconds);
  const [bare, proxy, , mcp] = results;
  const rows = results.map((each, index) => [
    entrants[index]?.name ?? '',
    ratioOf(each, bare, 'rate', 3),
    medianOf(each, 'rate'),
    medianOf(each, 'p50', 1),
    medianOf(each, 'p99', 1),
    medianOf(each, 'cpu'),
    medianOf(each, 'postgresCpu'),
  ]);
  console.log(
    table([['', 'of the pass-through', 'calls/s', 'p50 ms', 'p99 ms', 'CPU µs', "Postgres's"], ...rows]),
  );
  console.log(`MCP against mcp-proxy: ${ratioOf(mcp, proxy, 'rate', 2)}.`);
  const alone = await inTurns(entrants.slice(0, 4), rounds, 1, seconds / 5);
  for (const [index, { name, pid }] of entrants.slice(0, 4).entries())
    console.log(
      `${name}: p50 of ${medianOf(alone[index], 'p50', 2)} ms at one connection, and ${megabytesOf(pid, 'VmHWM')} MB at most.`,
    );
}

await benchmark([toolgate, onRedis], async () => {
  const [upstream, model] = [await startEcho('upstream'), await startEcho('model')];
  const bare = await startEcho('pass-through', `http://127.0.0.1:${upstream.port}`);
  await (await toolgate.start()).configure(upstream.port);
  const authorization = await configureKinds(toolgate, model.port);
  console.log(`${machine}. Medians of ${rounds} rounds of ${seconds} s.`);

  const empty = await toolgate.storedBytes();
  const { calls } = await measure({ target: toolgate.rest(), pid: toolgate.pid, toolgate }, 32, 2 * seconds);
  console.log(
    `A plain call takes ${(((await toolgate.storedBytes()) - empty) / calls).toFixed(0)} bytes to store.`,
  );

  const redis = await queuedOnRedis(upstream.port, model.port);
  await compareRates([
    { name: 'The pass-through', pid: bare.pid, target: passingThrough(bare.port, '/echo') },
    await startMcpProxy(),
    ...(await kindsOfCall(toolgate, authorization)),
    ...redis,
  ]);
  if (redis.length > 0) await onRedis.expectRecords();
  await onRedis.stop();
  await compareLargeBodies(largeBodies(toolgate, authorization, bare), rounds, seconds / 2);
  await waitBesideLargeReplies(toolgate, authorization, rounds);
  await toolgate.expectRecords();
});
