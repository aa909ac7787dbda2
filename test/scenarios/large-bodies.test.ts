import { gzipSync } from 'node:zlib';
import { Network } from '#connectors';
import { readSettings } from '#platform';
import { Stopper } from '#kernel';
import { readInTurn } from '../../libs/connectors/src/large-replies.js';
import { Endpoint } from '../../libs/connectors/src/mcp/endpoint.js';
import { connect, StreamableChannel } from '../../libs/connectors/src/mcp/handshake.js';
import { Credentials } from '../../libs/connectors/src/outbound/credentials.js';
import { ScriptedServer } from '../support/mcp.js';
import { useModel } from '../support/model.js';
import { useToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { json } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);

// Past the size from which a reply is read in slices, with ids that a double would round.
const rows = Array.from(
  { length: 30_000 },
  (_, n) => `{"id":${10n ** 19n + BigInt(n)},"name":"订单 ${n}","price":${n}.5,"tags":["a]","\\"b"]}`,
);
const reply = `{"rows":[${rows.join()}],"password":"hunter2-large","total":30000}`;

describe.each(['an API', 'an MCP server, as structured content', 'an MCP server, as text'])(
  'a large reply of %s',
  (kind) => {
    let count = 0;
    async function toolWith(more: object) {
      if (kind === 'an API') {
        const tool = await world.tool(more);
        world.upstream.handler = json(reply);
        return tool;
      }
      const name = `${kind.endsWith('text') ? 'text' : 'structured'}_${count++}`;
      const server = await ScriptedServer.start();
      server.answers(
        kind.endsWith('text')
          ? { content: [{ type: 'text', text: reply }] }
          : `{"content":[],"structuredContent":${reply}}`,
      );
      await world.owner.apply({
        upstreams: [{ name, kind: 'mcp', url: `${server.http.url}/mcp`, checkSeconds: 0 }],
        tools: [{ name, mcp: { upstream: name, tool: 'work' }, ...more }],
      });
      return name;
    }

    test('reaches several callers at once exactly, and its record is masked', async () => {
      const tool = await toolWith({ result: { maxBytes: 2 ** 23 }, timeoutMs: 60_000 });
      const answers = await Promise.all([1, 2, 3].map(() => world.caller.invoke(tool)));
      expect(answers.map(({ text }) => text.includes(`"result":${reply}`))).toEqual([true, true, true]);
      const { text } = await world.owner.get(`/api/invocations/${answers[0].body.id}`);
      expect([text.includes(rows[0]), text.includes('hunter2-large')]).toEqual([true, false]);
    });

    test('is cut to whole rows by default, and keeps what follows them', async () => {
      const { body, text } = await world.caller.invoke(await toolWith({}));
      const kept = body.result.rows.length;
      expect([body.truncated, body.result.total, kept > 500]).toEqual([true, 30_000, true]);
      expect(text).toContain(`"rows":[${rows.slice(0, kept).join()}]`);
    });
  },
);

test("an MCP answer that came in time stands, though its call is stopped while it waits behind another's", async () => {
  const server = await ScriptedServer.start();
  const text = 'a'.repeat(1.5 * 2 ** 20);
  server.answers({ content: [{ type: 'text', text }] });
  const [url, network] = [`${server.http.url}/mcp`, new Network(readSettings({}))];
  const channel = new StreamableChannel(
    new Endpoint(new URL(url), new Credentials({ url, headers: {} }), network),
  );
  const connection = ((await connect({ newChannel: () => channel, known: {}, timeout: 30_000 })) as any)
    .value;
  let endOther = () => {};
  void readInTurn(text.length, () => new Promise<void>((resolve) => (endOther = resolve)));
  // Replies of other sizes do not wait for it.
  await Promise.all(
    [text.length / 2, text.length * 2].map((size) => readInTurn(size, async () => undefined)),
  );

  const errand: any = { signal: new Stopper(), sent: false };
  const asked = connection.request('tools/call', { name: 'work', arguments: {} }, errand);
  await until(() => (channel as any).reading.size > 0);
  errand.signal.abort();
  await sleep(50);
  endOther();
  await asked;
  expect(errand.answer?.result.content[0].text.length).toBe(text.length);
  await network.close();
});

test('an object with very many members is cut, and keeps small ones at either end', async () => {
  const tool = await world.tool({ result: { maxBytes: 1000 } });
  const members = Array.from({ length: 5000 }, (_, n) => `"key_${n}":"value ${n}"`);
  world.upstream.handler = json(`{"a":1,${members.join()},"n":5000}`);
  expect((await world.caller.invoke(tool)).body).toMatchObject({
    truncated: true,
    result: { a: 1, key_0: 'value 0', n: 5000 },
  });
});

test("a model's status stands where its body cannot be unpacked", async () => {
  const agent = await model.agent();
  for (const body of ['', 'not packed']) {
    model.script((response) => response.writeHead(401, { 'content-encoding': 'br' }).end(body));
    expect((await model.chat(agent)).body.error.message).toContain('answered 401');
  }
});

test("a model's reply may be compressed, and is bounded after that", async () => {
  const agent = await model.agent();
  const compressed = (content: string) => (response) =>
    response
      .writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip' })
      .end(gzipSync(JSON.stringify({ choices: [{ message: { content }, finish_reason: 'stop' }] })));
  model.script(compressed('好的。'));
  expect((await model.chat(agent)).body.choices[0].message.content).toBe('好的。');
  model.script(compressed('a'.repeat(65 * 2 ** 20)));
  expect((await model.chat(agent)).body.error.message).toContain('large');
});

test('a call with as many values as are indexed, or more, is found by its last one', async () => {
  const tool = await world.tool();
  for (const length of [1000, 1001]) {
    const items = Array.from({ length }, (_, n) => ({ sku: `${length}-${n}` }));
    const { id } = (await world.caller.invoke(tool, { items })).body;
    const found = await world.owner.all(`/api/invocations?arg.items.sku=${length}-${length - 1}`);
    expect(found.map((record) => record.id)).toEqual([id]);
  }
});
