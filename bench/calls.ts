import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '#platform';
import { table } from '../apps/cli/src/client/table.js';
import { freePort } from '../apps/cli/src/postgres/free-port.js';
import { argumentsOf, benchmark, Governed, overMcp, type Round } from './governed.js';
import { post, type Target } from './load.js';
import { echoProgram, machine, megabytesOf, startEcho, startProgram } from './processes.js';
import { median } from './server.js';

// What governance costs: the same echo through each gateway, in turns.

const [rounds = 5, seconds = 10] = process.argv.slice(2).map(Number);
const toolgate = new Governed();
let governedCalls = 0;

interface Entrant {
  readonly name: string;
  readonly target: Target;
  readonly pid: number;
}

async function startMcpProxy(): Promise<Entrant> {
  const port = await freePort();
  const program = packageFile('bench/peers/node_modules/.bin/mcp-proxy');
  const { pid, stdout } = startProgram([
    program,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--',
    process.execPath,
    echoProgram,
    'stdio',
  ]);
  stdout?.resume();
  for (let tries = 0; tries < 100; tries++) {
    const target = await overMcp(port, 'echo').catch(() => sleep(200));
    if (target) return { name: 'mcp-proxy', target, pid };
  }
  throw new Error('mcp-proxy did not start.');
}

async function measure({ target, pid }: Entrant, connections: number, duration: number): Promise<Round> {
  const round = await toolgate.measure(target, connections, duration, pid);
  if (pid === toolgate.pid) governedCalls += round.calls;
  return round;
}

/** The median time for the smallest durable insert. */
async function commitMs(): Promise<number> {
  const times: number[] = [];
  await toolgate.database.query('CREATE TABLE IF NOT EXISTS probe (n int)');
  for (let n = 0; n < 2000; n++) {
    const start = performance.now();
    await toolgate.database.query({ name: 'probe', text: 'INSERT INTO probe VALUES ($1)', values: [n] });
    times.push(performance.now() - start);
  }
  return median(times);
}

await benchmark([toolgate], async () => {
  const upstream = await startEcho('upstream');
  const bare = await startEcho('pass-through', `http://127.0.0.1:${upstream.port}`);
  await (await toolgate.start()).configure(upstream.port);
  const entrants: Entrant[] = [
    {
      name: 'upstream alone',
      ...upstream,
      target: { ...upstream, request: (token) => post('/echo', {}, argumentsOf(token)) },
    },
    {
      name: 'pass-through',
      ...bare,
      target: { ...bare, request: (token) => post('/invoke', {}, `{"arguments":${argumentsOf(token)}}`) },
    },
    await startMcpProxy(),
    { name: 'Toolgate REST', pid: toolgate.pid, target: toolgate.rest() },
    { name: 'Toolgate MCP', pid: toolgate.pid, target: await toolgate.mcp() },
  ];
  const results = entrants.map((entrant) => ({ ...entrant, many: [] as Round[], one: [] as Round[] }));
  const commits: number[] = [];
  for (const entrant of entrants) await measure(entrant, 32, 3);
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const entrant of results) {
      entrant.many.push(await measure(entrant, 32, seconds));
      entrant.one.push(await measure(entrant, 1, seconds / 5));
    }
    commits.push(await commitMs());
  }

  const of = (list: readonly Round[], figure: keyof Round): number =>
    median(list.map((round) => round[figure]));
  console.log(`${machine}. Medians of ${rounds} rounds of ${seconds} s, at 32 connections.`);
  console.log(
    table([
      ['', 'calls/s', 'p50 ms', 'p99 ms', 'CPU µs', "Postgres's", 'peak MB', 'p50 ms, one connection'],
      ...results.map(({ name, pid, many, one }) => [
        name,
        of(many, 'rate').toFixed(0),
        of(many, 'p50').toFixed(1),
        of(many, 'p99').toFixed(1),
        of(many, 'cpu').toFixed(0),
        of(many, 'postgresCpu').toFixed(0),
        megabytesOf(pid, 'VmHWM'),
        of(one, 'p50').toFixed(2),
      ]),
    ]),
  );
  const [alone, passThrough, proxy, rest, mcp] = results;
  const ratio = (a: typeof rest, b: typeof rest): string => {
    const each = (a?.many ?? []).map(({ rate }, round) => rate / (b?.many[round]?.rate ?? NaN));
    return `${a?.name} / ${b?.name}: ${median(each).toFixed(2)} (${Math.min(...each).toFixed(2)} to ${Math.max(...each).toFixed(2)})`;
  };
  const added = (over: typeof rest): string =>
    (of(rest?.one ?? [], 'p50') - of(over?.one ?? [], 'p50')).toFixed(2);
  console.log([ratio(rest, passThrough), ratio(mcp, rest), ratio(mcp, proxy)].join('\n'));
  console.log(
    `At one connection, REST adds ${added(alone)} ms to the upstream, and ${added(passThrough)} ms to the pass-through. A commit takes ${median(commits).toFixed(2)} ms.`,
  );
  await toolgate.expectRecords(governedCalls);
});
