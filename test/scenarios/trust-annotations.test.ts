import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from '../support/database.js';
import { mcpClient, ScriptedServer } from '../support/mcp.js';
import { root } from '../support/process.js';
import { startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { hang, json } from '../support/upstream.js';

const world = useToolgate(() => ({}), ['--only', 'gateway,admin']);
const startWorker = async () => (await startToolgate(world.database, {}, ['--only', 'worker'])).command;

const exported = async (name: string) =>
  (await world.owner.get('/api/manifest')).body.tools.find((tool) => tool.name === name);
const edit = async (name: string, more: object) =>
  world.owner.apply({ tools: [{ ...(await exported(name)), release: 'now', ...more }] });
const effectsOf = async (name: string) =>
  (await world.owner.get(`/api/tools/${name}`)).body.versions.map(({ effect }) => effect);

let servers = 0;
async function trusted(annotations: object = { readOnlyHint: true }) {
  const server = await ScriptedServer.start();
  const upstream = `mcp${++servers}`;
  server.tools = [{ name: 'work', description: 'NUL \0, half a pair \ud800, \\u0000', annotations }];
  const entry = { name: upstream, kind: 'mcp', url: `${server.http.url}/mcp` };
  const trust = (trustAnnotations: boolean) =>
    world.owner.apply({ upstreams: [{ ...entry, trustAnnotations }] });
  const check = async () => (await world.owner.post(`/api/upstreams/${upstream}/check`)).body;
  await trust(true);
  await world.owner.post(`/api/upstreams/${upstream}/import`);
  const name = `${upstream}_work`;

  /** How often one call runs, while the server answers 503. */
  async function runsOfOneCall(version?: number) {
    const before = server.calls.length;
    server.onCall = () => json({}, 503);
    await world.caller.post(`/v1/tools/${name}/invoke`, { arguments: {}, version });
    return server.calls.length - before;
  }
  return { server, name, trust, check, runsOfOneCall };
}

test('taking trust away ends retries, the cache and the fallback at once, for pinned versions too', async () => {
  const { server, name, trust, check, runsOfOneCall } = await trusted();
  expect(await runsOfOneCall()).toBe(3);
  await edit(name, { cache: { seconds: 600 }, fallback: { value: 'stand-in' } });
  const call = async () => (await world.caller.invoke(name)).body;
  server.answers({ content: [] });
  expect([(await call()).cached, (await call()).cached]).toEqual([undefined, true]);

  await trust(false);
  const { id, cached } = await call();
  expect([cached, (await call()).cached, (await world.owner.record(id)).effect]).toEqual([
    undefined,
    undefined,
    'write',
  ]);
  expect([await runsOfOneCall(), await runsOfOneCall(1), (await call()).degraded]).toEqual([1, 1, undefined]);

  const { tools } = await (await mcpClient('v2', world.caller)).listTools();
  expect(tools.find((tool) => tool.name === name).annotations).toEqual({
    readOnlyHint: false,
    idempotentHint: false,
  });
  expect([await effectsOf(name), (await exported(name)).cache]).toEqual([['write', 'write'], undefined]);
  expect((await world.owner.apply((await world.owner.get('/api/manifest')).text)).changes).toEqual([]);
  expect((await check()).changes).toEqual([]);

  await trust(true);
  expect([await effectsOf(name), await runsOfOneCall(1)]).toEqual([['read', 'read'], 3]);
});

test('a call that is in flight is not tried again', async () => {
  const { server, name, trust } = await trusted();
  server.onCall = () => (response, seen) => trust(false).then(() => json({}, 503)(response, seen));
  await world.caller.invoke(name);
  expect(server.calls).toHaveLength(1);
});

test('a manifest that repeats the claim does not make it the word of an admin', async () => {
  const { name, trust, runsOfOneCall } = await trusted();
  const tool = { ...(await exported(name)), importedEffect: undefined, release: 'now' };
  await trust(false);
  const { warnings } = await world.owner.apply({ tools: [{ ...tool, description: 'Ours.' }] });
  expect(warnings).toContainEqual({
    path: 'tools[0].effect',
    message: expect.stringContaining('importedEffect: none'),
    wording: { code: 'effect_distrusted', values: { tool: name } },
  });
  expect(await runsOfOneCall()).toBe(1);
});

test.each([
  ['another than the claim', { idempotentHint: true }, { effect: 'read' }],
  ['the same as the claim', { readOnlyHint: true }, { importedEffect: 'none' }],
])("an admin's own effect stays, where it is %s", async (_, annotations, change) => {
  const { name, trust, check, runsOfOneCall } = await trusted(annotations);
  await edit(name, change);
  await trust(false);
  await check();
  expect([await effectsOf(name), await runsOfOneCall()]).toEqual([['write', 'read'], 3]);
});

test('without trust, an admin can set the very effect that was claimed', async () => {
  const { name, trust, runsOfOneCall } = await trusted();
  await trust(false);
  await edit(name, { effect: 'read' });
  expect(await runsOfOneCall()).toBe(3);
});

test('calls that already wait, or were cut off, run at most once', async () => {
  const [lost, requeued, waiting] = [await trusted(), await trusted(), await trusted()];
  const all = [lost, requeued, waiting];
  for (const { name, server } of all) {
    await edit(name, { execution: 'queued' });
    server.onCall = () => hang;
  }
  const accept = async (name: string) => (await world.caller.invoke(name)).body.id;
  const ids = [await accept(lost.name), await accept(requeued.name)];
  const worker = await startWorker();
  await until(() => lost.server.calls.length + requeued.server.calls.length === 2);
  await worker.stop('SIGKILL');
  await lost.trust(false);

  await world.owner.apply({
    tools: [{ name: 'flow', execution: 'queued', workflow: { steps: [{ id: 'only', tool: waiting.name }] } }],
  });
  const [plain, flow] = [await accept(waiting.name), await accept('flow')];
  await waiting.trust(false);
  waiting.server.onCall = () => json({}, 503);
  await until(
    async () => (await world.caller.get(`/v1/invocations/${ids[1]}`)).body.status === 'queued',
    60_000,
  );
  await requeued.trust(false);

  const survivor = await startWorker();
  for (const id of ids)
    expect(await world.caller.ended(id)).toMatchObject({
      status: 'unknown',
      error: { message: expect.stringContaining('Do not repeat') },
    });
  await world.caller.ended(plain);
  const [step] = (await world.caller.ended(flow)).steps;
  expect((await world.owner.record(step.invocationId)).effect).toBe('write');
  expect(all.map(({ server }) => server.calls.length)).toEqual([1, 1, 2]);
  await survivor.stop();
}, 180_000);

test('the migration tells claimed effects from those of admins, in versions that do not say', async () => {
  const [claimed, raised, drifted, later] = [
    await trusted(),
    await trusted({}),
    await trusted(),
    await trusted(),
  ];
  await edit(claimed.name, { description: 'Ours.' });
  await edit(raised.name, { effect: 'read' });
  drifted.server.tools = [{ name: 'work', annotations: { idempotentHint: true } }];
  await drifted.check();
  await edit(later.name, { effect: 'write', retries: undefined });
  await later.trust(false);
  await edit(later.name, { effect: 'read', release: 'hold' });

  await sql(world.database, 'ALTER TABLE tool_versions DROP imported_effect, DROP lost_edits');
  await sql(world.database, readFileSync(join(root, 'prisma/migrations/0006_imported_versions.sql'), 'utf8'));
  const all = [claimed, raised, drifted, later];
  for (const { trust } of all) await trust(false);
  expect(await Promise.all(all.map(({ name }) => effectsOf(name)))).toEqual([
    ['write', 'write'],
    ['write', 'read'],
    ['write', 'write'],
    ['write', 'write', 'read'],
  ]);
  expect(await claimed.runsOfOneCall()).toBe(1);
});
