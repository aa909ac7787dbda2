import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientKinds, mcpClient } from '../support/mcp.js';
import { root, scratchFolder, toolgate } from '../support/process.js';
import { pidOf, testServer } from '../support/stdio.js';
import { serverEnv, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

const file = join(scratchFolder(), 'servers.json');
const mcpServers = {
  // Not confined, since the checkout may be closed to other users.
  everything: {
    command: process.execPath,
    args: [join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')],
    sandbox: false,
  },
  stubborn: testServer([], {
    env: { COLOUR: 'red', API_TOKEN: 'its-own-token-1', STORE: 'postgres://u:its-own-password@db/a' },
    sandbox: false,
  }),
  missing: { command: '/no/such/program' },
};
writeFileSync(file, JSON.stringify({ mcpServers }));

const world = useToolgate(() => ({ TOOLGATE_STDIO_FILE: file }));
const importOf = async (name: string) =>
  (await world.owner.post(`/api/upstreams/${name}/import`, { prefix: '' })).body;

beforeAll(async () => {
  await world.owner.apply({
    upstreams: [...Object.keys(mcpServers), 'unlisted'].map((name) => ({
      name,
      kind: 'mcp',
      url: `stdio:${name}`,
    })),
  });
  for (const name of ['everything', 'stubborn']) await importOf(name);
});

test.each(clientKinds)("the %s client lists and calls the reference server's tools", async (kind) => {
  const client = await mcpClient(kind, world.caller);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['echo', 'get-sum', 'get-tiny-image']),
  );
  expect((await client.call('echo', { message: '你好' })).content).toEqual([
    { type: 'text', text: 'Echo: 你好' },
  ]);
  const typesOf = async (name: string, args = {}) =>
    (await client.call(name, args)).content.map(({ type }) => type);
  expect(await typesOf('get-tiny-image')).toEqual(['text', 'image', 'text']);
  expect(await typesOf('get-resource-reference')).toContain('resource');
  expect(await typesOf('get-resource-links', { count: 1 })).toContain('resource_link');
  expect(
    (await client.call('get-annotated-message', { messageType: 'error' })).content[0].annotations.priority,
  ).toBe(1);
  expect(
    (await client.call('get-structured-content', { location: 'Chicago' })).structuredContent,
  ).toHaveProperty('humidity');

  const steps: number[] = [];
  await client.call(
    'trigger-long-running-operation',
    { duration: 0.3, steps: 3 },
    { onprogress: ({ progress }) => steps.push(progress) },
  );
  expect(steps.slice(0, 2)).toEqual([1, 2]);
});

test("a caller's calls share a child, which gets none of the gateway's settings", async () => {
  const [first, second] = await Promise.all(
    [1, 2].map(async () => (await world.caller.invoke('about')).body.result),
  );
  expect(first.self).toBe(second.self);
  expect(first.env).toEqual({
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    COLOUR: 'red',
    STORE: 'postgres://u:[masked]@db/a',
    API_TOKEN: '[masked]',
  });
});

test('a crash leaves a write unknown, and restarts come ever more slowly', async () => {
  const before = (await world.caller.invoke('about')).body.result.self;
  expect((await world.caller.invoke('crash')).body).toMatchObject({
    status: 'unknown',
    error: { message: expect.stringContaining('ended with 3') },
  });
  await until(
    async () => ![undefined, before].includes((await world.caller.invoke('about')).body.result?.self),
  );
  await until(async () => /started again in/.test((await world.caller.invoke('crash')).body.error.message));
  expect((await world.caller.invoke('echo', { message: 'still here' })).status).toBe(200);
});

test.each(['SIGTERM', 'SIGKILL'] as const)('a child dies with its gateway, on %s', async (signal) => {
  const other = await startToolgate(world.database, { TOOLGATE_STDIO_FILE: file });
  const { self } = (await world.caller.on(other).invoke('about')).body.result;
  expect(pidOf(self)).toBeDefined();
  await other.command.stop(signal);
  await until(() => !pidOf(self));
});

test("only the operator's file starts a program", async () => {
  expect((await importOf('unlisted')).error.message).toMatch(/not in this process's TOOLGATE_STDIO_FILE/);
  expect((await importOf('missing')).error.message).toMatch(/could not be started \(ENOENT\)/);
  for (const entry of [
    { url: 'stdio:/bin/sh' },
    { url: 'stdio:stubborn', command: 'sh' },
    { url: 'stdio:stubborn', headers: {} },
  ])
    expect(
      (await world.owner.post('/api/apply', { upstreams: [{ name: 'x', kind: 'mcp', ...entry }] })).status,
    ).toBe(400);
});

test('a bad file stops the start, and names the fault', async () => {
  const bad = join(scratchFolder(), 'servers.yaml');
  writeFileSync(bad, 'mcpServers:\n  files: { args: [a] }');
  expect(await toolgate(['start'], { ...serverEnv(world.database), TOOLGATE_STDIO_FILE: bad })).toMatchObject(
    { code: 1, stderr: expect.stringContaining('mcpServers.files.command') },
  );
});
