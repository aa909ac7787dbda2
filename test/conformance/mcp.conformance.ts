import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { root, scratchFolder } from '../support/process.js';
import { useToolgate } from '../support/toolgate.js';
import { startFixture } from './fixture.js';

const world = useToolgate();
const servers: Server[] = [];
const urlOf = (server: Server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;

beforeAll(async () => {
  servers.push(await startFixture());
  await world.owner.apply({ upstreams: [{ name: 'fixture', kind: 'mcp', url: urlOf(servers[0]) }] });
  await world.owner.post('/api/upstreams/fixture/import', { prefix: '' });

  // The suite sends no credential. This adds one, and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${world.caller.key}` };
    const passed = request(
      world.server.gateway + incoming.url,
      { method: incoming.method, headers },
      (reply) => {
        outgoing.writeHead(reply.statusCode!, reply.headers).flushHeaders();
        reply.pipe(outgoing);
      },
    );
    incoming.pipe(passed.on('error', () => outgoing.destroy()));
    outgoing.on('close', () => passed.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  servers.push(proxy);
});
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

test.each(
  ['2026-07-28', '2025-11-25'].flatMap((revision) => [
    [revision, ''],
    [revision, '?schemas=exact'],
  ]),
)(
  'the official suite for %s at /mcp%s finds only what is listed as not offered',
  async (revision, query) => {
    const suite = join(root, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
    const options = [
      '--url',
      urlOf(servers[1]) + query,
      '--requirements',
      revision,
      '--expected-failures',
      join(import.meta.dirname, `not-offered-${revision}.yaml`),
    ];
    const [failure, output] = await new Promise<[unknown, string]>((resolve) =>
      execFile(
        process.env.NODE_24 ?? process.execPath,
        [suite, 'server', ...options],
        { cwd: scratchFolder(), maxBuffer: 2 ** 26 },
        (error, stdout, stderr) => resolve([error, stdout + stderr]),
      ),
    );
    process.stderr.write(failure ? output : output.slice(output.indexOf('=== SUMMARY')));
    expect(failure).toBeNull();
    // The suite runs these without counting them.
    const unscored =
      revision === '2026-07-28' ? ['http-header-validation', 'http-custom-header-server-validation'] : [];
    // It wants an allOf at the root of a schema, over which Anthropic refuses a whole request.
    if (query) unscored.push('json-schema-2020-12');
    for (const scenario of unscored)
      expect(output).toMatch(new RegExp(`${scenario}: [1-9]\\d* passed, 0 failed`));
  },
  300_000,
);
