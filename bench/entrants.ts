import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '#platform';
import { freePort } from '../apps/cli/src/postgres/free-port.js';
import { argumentsOf, Governed, overMcp } from './governed.js';
import { post, type Target } from './load.js';
import { echoProgram, startProgram } from './processes.js';
import { ownerKey, send } from './server.js';

export interface Entrant {
  readonly name: string;
  readonly target: Target;
  /** The process whose CPU is counted. */
  readonly pid: number;
  readonly toolgate?: Governed;
  /** How many calls are recorded for one request. */
  readonly records?: number;
}

export async function startMcpProxy(): Promise<Entrant> {
  const port = await freePort();
  const program = packageFile('bench/peers/node_modules/.bin/mcp-proxy');
  const address = ['--host', '127.0.0.1', '--port', String(port)];
  const { pid, stdout } = startProgram([program, ...address, '--', process.execPath, echoProgram, 'stdio']);
  stdout?.resume();
  for (let tries = 0; tries < 100; tries++) {
    const target = await overMcp(port, 'echo').catch(() => sleep(200));
    if (target) return { name: 'mcp-proxy', target, pid };
  }
  throw new Error('mcp-proxy did not start.');
}

/** Adds a tool for each kind of call, and an agent. Returns the header of a caller who may use them. */
export async function configureKinds(toolgate: Governed, modelPort: number): Promise<string> {
  const properties = { text: { type: 'string' }, amount: { type: 'number' } };
  const tool = (name: string, more: object = {}, path = '/echo'): object => ({
    name,
    group: 'kinds',
    parameters: { type: 'object', properties },
    http: { upstream: 'echo', method: 'POST', path },
    ...more,
  });
  const object = (members: object): object => ({ type: 'object', properties: members });
  const [string, number] = [{ type: 'string' }, { type: 'number' }];
  const order = object({
    id: { type: 'integer' },
    status: { enum: ['paid', 'shipped', 'refunded'] },
    customer: object({ id: number, email: string, vip: { type: 'boolean' } }),
    lines: { type: 'array', items: object({ sku: string, quantity: number, price: number }) },
    note: string,
  });
  const steps = ['a', 'b', 'c'].map((id) => ({ id, tool: 'plain', arguments: { from: 'input' } }));
  await send(`${toolgate.admin}/api/apply`, ownerKey, {
    upstreams: [{ name: 'model', kind: 'model', url: `http://127.0.0.1:${modelPort}` }],
    tools: [
      tool('plain'),
      tool('limited', { rateLimit: { calls: 1_000_000, perSeconds: 60 } }),
      tool('bounded', { maxConcurrent: 64 }),
      tool('queued', { execution: 'queued' }),
      tool('flow', { http: undefined, workflow: { steps, output: { from: 'steps.c' } } }),
      tool('list', {}, '/list'),
      tool('list_all', { result: { maxBytes: 2 ** 23 } }, '/list'),
      tool(
        'save',
        { parameters: object({ ...properties, orders: { type: 'array', items: order } }) },
        '/save',
      ),
    ],
    agents: [{ name: 'agent', upstream: 'model', model: 'instant' }],
    roles: [
      {
        name: 'kinds',
        rules: [
          { decision: 'allow', groups: ['kinds'], when: { amount: { gte: 0 } } },
          { decision: 'allow', agents: ['agent'] },
        ],
      },
    ],
    principals: [{ name: 'caller', roles: ['kinds'] }],
  });
  const { key } = await send<{ key: string }>(`${toolgate.admin}/api/principals/caller/keys`, ownerKey, {});
  return `Bearer ${key}`;
}

export const invoking = (
  { port }: Governed,
  authorization: string,
  tool: string,
  args: (token: string) => string = argumentsOf,
  keyed = false,
): Target => ({
  port,
  request: (token) =>
    post(
      `/v1/tools/${tool}/invoke`,
      { authorization, prefer: 'wait=60', ...(keyed && { 'idempotency-key': token }) },
      `{"arguments":${args(token)}}`,
    ),
});

export const passingThrough = (
  port: number,
  path: string,
  args: (token: string) => string = argumentsOf,
): Target => ({ port, request: (token) => post(path, {}, `{"arguments":${args(token)}}`) });

export async function kindsOfCall(toolgate: Governed, authorization: string): Promise<Entrant[]> {
  const rest = (tool: string, keyed = false): Target =>
    invoking(toolgate, authorization, tool, argumentsOf, keyed);
  const chat = (token: string): string =>
    JSON.stringify({ model: 'agent', messages: [{ role: 'user', content: argumentsOf(token) }] });
  const { port, pid } = toolgate;
  return [
    { name: 'Plain, REST', target: toolgate.rest() },
    { name: 'Plain, MCP', target: await toolgate.mcp() },
    { name: 'With a rateLimit', target: rest('limited') },
    { name: 'With an Idempotency-Key', target: rest('plain', true) },
    { name: 'With maxConcurrent', target: rest('bounded') },
    { name: 'Queued and awaited', target: rest('queued') },
    { name: 'A three-step workflow', target: rest('flow'), records: 4 },
    {
      name: 'An agent run with one call',
      target: {
        port,
        request: (token: string) => post('/v1/chat/completions', { authorization }, chat(token)),
      },
    },
  ].map((entrant) => ({ ...entrant, pid, toolgate }));
}
