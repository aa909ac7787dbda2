import { table } from '../apps/cli/src/client/table.js';
import { argumentsOf, benchmark, Governed, overMcp, type Round } from './governed.js';
import { post, type Target } from './load.js';
import { machine, startEcho } from './processes.js';
import { median, ownerKey, send } from './server.js';

// What each kind of call costs beside a plain one, in turns.

const [rounds = 3, seconds = 5, paddingBytes = 0] = process.argv.slice(2).map(Number);
const padding = 'word '.repeat(paddingBytes / 5);
const toolgate = new Governed();

async function configure(upstreamPort: number, modelPort: number): Promise<string> {
  const parameters = { type: 'object', properties: { text: { type: 'string' }, amount: { type: 'number' } } };
  const tool = (name: string, more: object = {}): object => ({
    name,
    parameters,
    result: { maxBytes: 2 ** 20 },
    http: { upstream: 'echo', method: 'POST', path: '/echo' },
    ...more,
  });
  const steps = ['a', 'b', 'c'].map((id) => ({ id, tool: 'plain', arguments: { from: 'input' } }));
  await send(`${toolgate.admin}/api/apply`, ownerKey, {
    upstreams: [
      { name: 'echo', url: `http://127.0.0.1:${upstreamPort}` },
      { name: 'model', kind: 'model', url: `http://127.0.0.1:${modelPort}` },
    ],
    tools: [
      tool('plain'),
      tool('limited', { rateLimit: { calls: 1_000_000, perSeconds: 60 } }),
      tool('bounded', { maxConcurrent: 64 }),
      tool('queued', { execution: 'queued' }),
      tool('flow', { http: undefined, workflow: { steps, output: { from: 'steps.c' } } }),
    ],
    agents: [{ name: 'agent', upstream: 'model', model: 'instant' }],
    roles: [{ name: 'all', rules: [{ decision: 'allow', tools: ['*'], agents: ['*'] }] }],
    principals: [{ name: 'caller', roles: ['all'] }],
  });
  return (await send<{ key: string }>(`${toolgate.admin}/api/principals/caller/keys`, ownerKey, {})).key;
}

await benchmark([toolgate], async () => {
  const [upstream, model] = [await startEcho('upstream'), await startEcho('model')];
  const { port } = await toolgate.start();
  const authorization = `Bearer ${await configure(upstream.port, model.port)}`;
  const rest = (tool: string, keyed = false): Target => ({
    port,
    request: (token) =>
      post(
        `/v1/tools/${tool}/invoke`,
        { authorization, prefer: 'wait=60', ...(keyed && { 'idempotency-key': token }) },
        `{"arguments":${argumentsOf(token, padding)}}`,
      ),
  });
  const chat = (token: string): string =>
    JSON.stringify({ model: 'agent', messages: [{ role: 'user', content: argumentsOf(token, padding) }] });
  // With how many calls are recorded for one request.
  const kinds: [name: string, target: Target, records: number][] = [
    ['Plain', rest('plain'), 1],
    ['With a rateLimit', rest('limited'), 1],
    ['With an Idempotency-Key', rest('plain', true), 1],
    ['With maxConcurrent', rest('bounded'), 1],
    ['Queued and awaited', rest('queued'), 1],
    ['The same over MCP', await overMcp(port, 'queued', { authorization }, padding), 1],
    ['A three-step workflow', rest('flow'), 4],
    [
      'An agent run with one call',
      { port, request: (token) => post('/v1/chat/completions', { authorization }, chat(token)) },
      1,
    ],
  ];

  let recorded = 0;
  const results = kinds.map(() => [] as Round[]);
  // The first round only warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const [index, [, target, records]] of kinds.entries()) {
      const measured = await toolgate.measure(target, 32, round === 0 ? 2 : seconds);
      recorded += measured.calls * records;
      if (round > 0) results[index]?.push(measured);
    }
  }

  console.log(`${machine}. Medians of ${rounds} rounds of ${seconds} s, at 32 connections.`);
  const rows = results.map((each, index) => [
    kinds[index]?.[0] ?? '',
    median(each.map(({ rate }, round) => rate / (results[0]?.[round]?.rate ?? NaN))).toFixed(2),
    ...(['rate', 'cpu', 'postgresCpu'] as const).map((figure) =>
      median(each.map((one) => one[figure])).toFixed(0),
    ),
  ]);
  console.log(table([['', 'of plain', 'calls/s', 'CPU µs', "Postgres's"], ...rows]));
  await toolgate.expectRecords(recorded);
});
