import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { benchmark } from './governed.js';
import { machine, megabytesOf } from './processes.js';
import { BenchServer, ownerKey, send } from './server.js';

// Measures the most memory that large replies and conversations take, each in a new process.

const megabytes = 2 ** 20;
const listOf = (item: string, bytes: number): Buffer =>
  Buffer.from(`[${`${item},`.repeat(bytes / (Buffer.byteLength(item) + 1))}${item}]`);
const rows = listOf('{"id":1234567,"name":"a customer of long standing","city":"杭州"}', 15 * megabytes);
const bodies: Record<string, Buffer> = {
  '/rows': rows,
  '/zipped': gzipSync(rows),
  '/empty': listOf('{}', 15 * megabytes),
  '/v1/chat/completions': Buffer.from('{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]}'),
};

const upstream = createServer((request, response) => {
  const { url = '' } = request.resume();
  response.writeHead(200, {
    'content-type': 'application/json',
    ...(url === '/zipped' && { 'content-encoding': 'gzip' }),
  });
  if (url === '/stalled') response.write(rows);
  else setTimeout(() => response.end(bodies[url]), url.startsWith('/v1') ? 3000 : 0);
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${(upstream.address() as AddressInfo).port}`;

const tools = ['stalled', 'rows', 'zipped', 'empty'];
const manifest = {
  upstreams: [
    { name: 'up', url },
    { name: 'model', kind: 'model', url: `${url}/v1` },
  ],
  tools: tools.map((name) => ({
    name,
    timeoutMs: name === 'stalled' ? 8000 : 120_000,
    http: { upstream: 'up', method: 'GET', path: `/${name}` },
  })),
  agents: [{ name: 'agent', upstream: 'model', model: 'any' }],
  roles: [{ name: 'all', rules: [{ decision: 'allow', tools: ['*'], agents: ['*'] }] }],
  principals: [0, 1, 2, 3].map((n) => ({ name: `caller_${n}`, roles: ['all'] })),
};

const conversation = JSON.stringify({
  model: 'agent',
  messages: Array.from({ length: 30 }, () => ({ role: 'user', content: `你好${' word'.repeat(200_000)}` })),
});
const cases: [name: string, count: number, path: string, body: string][] = [
  ['100 replies that stall at 15 MB', 100, 'tools/stalled/invoke', '{}'],
  ['20 whole replies of 15 MB', 20, 'tools/rows/invoke', '{}'],
  ['The same, compressed', 20, 'tools/zipped/invoke', '{}'],
  ['20 replies of five million empty objects', 20, 'tools/empty/invoke', '{}'],
  ['Four conversations of 30 MB', 4, 'chat/completions', conversation],
];

const servers: BenchServer[] = [];
await benchmark(servers, async () => {
  console.log(machine);
  for (const [name, count, path, body] of cases) {
    const server = new BenchServer();
    servers.push(server);
    await send(`${(await server.start()).admin}/api/apply`, ownerKey, manifest);
    const keys = await Promise.all(
      manifest.principals.map(({ name: principal }) =>
        send<{ key: string }>(`${server.admin}/api/principals/${principal}/keys`, ownerKey, {}),
      ),
    );
    const before = megabytesOf(server.pid);
    const statuses = new Map<number, number>();
    await Promise.all(
      Array.from({ length: count }, async (_, n) => {
        const headers = { authorization: `Bearer ${keys[n % keys.length]?.key}` };
        const response = await fetch(`${server.gateway}/v1/${path}`, { method: 'POST', headers, body });
        await response.arrayBuffer();
        statuses.set(response.status, (statuses.get(response.status) ?? 0) + 1);
      }),
    );
    const answers = [...statuses].map(([status, times]) => `${times} × ${status}`).join(', ');
    console.log(`${name}: from ${before} MB to ${megabytesOf(server.pid, 'VmHWM')} MB. ${answers}`);
    await servers.pop()?.remove();
  }
});
