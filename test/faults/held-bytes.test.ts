import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { ScriptedServer } from '../support/mcp.js';
import { says, useModel } from '../support/model.js';
import { useToolgate, type Client } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, json, type Handler } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);
const megabytes = (count: number) => 'a'.repeat(count * 2 ** 20);
let other: Client;
beforeAll(async () => void (other = await world.owner.principal('other', ['everything'])));

/** Sends 15 MB of each reply, and its end only when told to. */
function stalling() {
  const filler = Buffer.from(megabytes(15));
  const [ends, read] = [[] as (() => void)[], [] as ServerResponse[]];
  const reply =
    (start: string, end: string): Handler =>
    (response) => {
      response.writeHead(200, { 'content-type': 'application/json' }).write(start);
      response.write(filler, () => read.push(response));
      ends.push(() => response.end(end));
    };
  return { reply, ends, read };
}

const kinds = {
  async 'an API'(reply: (start: string, end: string) => Handler) {
    const tool = await world.tool({ timeoutMs: 150_000 });
    const others = world.upstream.handler;
    world.upstream.handler = (response, seen) =>
      (seen.url === `/${tool}` ? reply('"', '"') : others)(response, seen);
    return () => model.user.invoke(tool);
  },
  async 'an MCP server'(reply) {
    const server = await ScriptedServer.start();
    server.onCall = (id) =>
      reply(`{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"`, '"}]}}');
    await world.owner.apply({
      upstreams: [{ name: 'wiki', kind: 'mcp', url: `${server.http.url}/mcp`, checkSeconds: 0 }],
      tools: [{ name: 'wiki_work', timeoutMs: 150_000, mcp: { upstream: 'wiki', tool: 'work' } }],
    });
    return () => model.user.invoke('wiki_work');
  },
  async 'a model'(reply) {
    const agent = await model.agent();
    model.script(
      reply('{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}],"extra":"', '"}'),
    );
    return () => model.chat(agent);
  },
};

test.each(Object.keys(kinds))(
  'replies of %s are read only as far as there is room, and none is lost',
  async (kind) => {
    const { reply, ends, read } = stalling();
    world.upstream.handler = json({ text: megabytes(2) });
    const [call, large] = [await kinds[kind](reply), await world.tool()];
    const calls = Array.from({ length: 30 }, call);
    await until(() => ends.length === 30 && read.length > 0);
    await sleep(2000);
    expect((await other.invoke(large)).status).toBe(200);
    const text = JSON.stringify({ text: megabytes(5) });
    for (const handler of [
      json({ text: megabytes(0.25) }),
      json(text, 200, { 'content-length': text.length }),
      (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(text)),
    ]) {
      world.upstream.handler = handler;
      const { status, body } = await model.user.invoke(large);
      expect([status, body.error]).toEqual([200, undefined]);
    }
    // One principal's share is 96 MiB, and the kernel's buffers take some more.
    expect(read.length).toBeLessThan(15);

    for (const end of ends) end();
    expect((await Promise.all(calls)).map(({ status }) => status)).toEqual(Array(30).fill(200));
  },
  180_000,
);

test.each(Object.keys(kinds))(
  'a small call is served after late replies of %s have stalled behind its principal’s share',
  async (kind) => {
    const { reply, ends, read } = stalling();
    world.upstream.handler = json({});
    const [call, small] = [await kinds[kind](reply), await world.tool()];
    const calls: ReturnType<typeof call>[] = [];
    // The first six fill its share. Each later one still reads a little, which takes it past half of the bound.
    for (let count = 1; count <= 48; count++) {
      calls.push(call());
      await Promise.race([until(() => (count <= 6 ? read : ends).length === count), calls.at(-1)]);
    }
    await until(async () => (await model.user.invoke(small, { text: megabytes(0.125) })).status === 503);
    expect((await model.user.invoke(small)).status).toBe(200);
    expect((await model.user.invoke(small, { text: 'a'.repeat(16_000) })).status).toBe(200);
    expect((await other.invoke(small)).status).toBe(200);
    for (const end of ends) end();
    expect((await Promise.all(calls)).map(({ status }) => status)).toEqual(Array(48).fill(200));
  },
  180_000,
);

test('a reply that times out while it waits gives its room back', async () => {
  const { reply } = stalling();
  const tool = await world.tool({ timeoutMs: 2000 });
  world.upstream.handler = reply('"', '"');
  const calls = await Promise.all(Array.from({ length: 30 }, () => world.caller.invoke(tool)));
  expect(new Set(calls.map(({ body }) => body.status))).toEqual(new Set(['unknown']));
  expect(calls.some(({ text }) => text.includes('the gateway had no memory free'))).toBe(true);
  world.upstream.handler = json({ text: megabytes(15) });
  expect((await world.caller.invoke(await world.tool({ timeoutMs: 60_000 }))).status).toBe(200);
});

test('a reply that would not fit once parsed is cut as text, and pick shows none of it', async () => {
  world.upstream.handler = json(`[{"hidden":1}${',{}'.repeat(5_000_000)}]`);
  const invoke = async (more = {}) =>
    (await world.caller.invoke(await world.tool({ timeoutMs: 60_000, ...more }))).body;
  expect(await invoke()).toMatchObject({ truncated: true, result: expect.stringMatching(/^\[\{"hidden/) });
  expect(await invoke({ result: { pick: ['id'] } })).toMatchObject({
    result: expect.stringMatching(/^\[cut: /),
  });
});

test('a body counts for what it parses to', async () => {
  const tool = await world.tool({ timeoutMs: 60_000 });
  const { handler, open } = gate();
  world.upstream.handler = handler;
  // 300 kB, and 8 MB once parsed.
  const args = { rows: Array.from({ length: 100_000 }, () => ({})) };
  let shed = 0;
  const calls = Array.from({ length: 30 }, async () => {
    if ((await world.caller.invoke(tool, args)).status === 503) shed++;
  });
  await until(() => shed + world.upstream.requests.length === 30);
  expect([world.upstream.requests.length > 5, world.upstream.requests.length < 17]).toEqual([true, true]);
  expect((await other.invoke('none', args)).status).toBe(404);
  open();
  await Promise.all(calls);
});

test('of the largest conversations one is served at a time, and the others are told to come back', async () => {
  const agent = await model.agent();
  const messages = Array.from({ length: 30 }, () => ({ role: 'user', content: megabytes(1) }));
  const statuses: number[] = [];
  model.script((response, seen) =>
    until(() => statuses.length >= 3).then(() => says('Done.')(response, seen)),
  );
  const chats = Array.from({ length: 4 }, async () =>
    statuses.push((await model.chat(agent, { messages })).status),
  );
  await Promise.all(chats);
  expect(statuses).toEqual([503, 503, 503, 200]);
  expect((await model.chat(agent, { messages })).status).toBe(200);
}, 180_000);
