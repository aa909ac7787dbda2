import { clientKinds, mcpClient, ScriptedServer } from '../support/mcp.js';
import { objectOf, useToolgate } from '../support/toolgate.js';
import { json } from '../support/upstream.js';

const world = useToolgate();
let server: ScriptedServer;

beforeAll(async () => {
  server = await ScriptedServer.start();
  await world.owner.apply({
    upstreams: [
      { name: 'odd', kind: 'mcp', url: server.http.url, headers: { Authorization: 'Bearer sample-token' } },
    ],
    tools: [
      { name: 'work', mcp: { upstream: 'odd', tool: 'work' } },
      { name: 'names', mcp: { upstream: 'odd', tool: 'work' }, result: { pick: ['name'] } },
    ],
  });
});

test.each(clientKinds)('the %s client reads blocks that a server wrote loosely', async (kind) => {
  const client = await mcpClient(kind, world.caller);
  const text = { type: 'text', text: 'hello' };
  const image = { type: 'image', mimeType: 'image/png' };
  const resource = { uri: 'file:///a', text: 'a' };
  for (const [content, read] of [
    ['hello', text],
    [{ ...text, annotations: null, _meta: null }, text],
    [
      [{ ...text, annotations: { audience: ['user'], priority: null } }],
      { ...text, annotations: { audience: ['user'] } },
    ],
    [[{ ...text, annotations: { priority: 5 }, _meta: 'x' }], text],
    [[{ type: 'resource', resource: { ...resource, mimeType: null } }], { type: 'resource', resource }],
    [[{ ...image, data: 'data:image/png;base64,aGk=' }], { ...image, data: 'aGk=' }],
  ]) {
    server.answers({ content });
    expect((await client.callTool({ name: 'work', arguments: {} })).content).toEqual([read]);
  }
});

test("the first revision's toolResult and an error's data are not lost", async () => {
  server.answers({ toolResult: { left: 7 } });
  expect((await world.caller.invoke('work')).body.result).toEqual({ left: 7 });
  const error = { code: -32602, message: 'Invalid params', data: { field: 'x must be y' } };
  server.onCall = (id) => json({ jsonrpc: '2.0', id, error });
  expect((await world.caller.invoke('work')).body.error.message).toContain('x must be y');
});

const textBlock = (text: string) => ({ type: 'text', text });

async function readByModel(name: string): Promise<string> {
  const tool_calls = [{ id: 'c', type: 'function', function: { name, arguments: '{}' } }];
  return (await world.caller.post('/v1/tool-calls', { tool_calls })).body.messages[0].content;
}

test('pick holds for each block of JSON, in a resource, and on each line', async () => {
  const rows = ['张一', '张二'].map((name) => ({ name, salary: 987 }));
  const blocks = rows.map((row) => textBlock(JSON.stringify(row, null, 2)));
  const picked = '{"name":"张一"}\n{"name":"张二"}';
  server.answers({
    content: [...blocks, { type: 'resource', resource: { uri: 'db:/1', text: blocks[0].text } }],
  });
  const { body } = await world.caller.invoke('names');
  expect([body.result, body.content[2].resource.text]).toEqual([picked, '{"name":"张一"}']);
  expect(JSON.stringify(body)).not.toContain('salary');
  const lines = rows.map((row) => JSON.stringify(row)).join('\n');
  world.upstream.handler = (response) =>
    response.setHeader('content-type', 'application/x-ndjson').end(lines);
  expect((await world.caller.invoke(await world.tool({ result: { pick: ['name'] } }))).body.result).toBe(
    picked,
  );
});

test.each([30_000, 270_000])(
  'an image of %d bytes that structuredContent repeats is not read as text',
  async (size) => {
    const image = {
      type: 'image',
      mimeType: 'image/png',
      data: Buffer.alloc(size, 'png').toString('base64'),
    };
    for (const said of [[], [textBlock('A chart.')]]) {
      server.answers({ content: [...said, image], structuredContent: { content: [image] } });
      const { body } = await world.caller.invoke('work');
      expect([body.content.at(-1), body.result.content[0].data]).toEqual([
        image,
        body.truncated ? '…[cut]' : image.data,
      ]);
      expect((await readByModel('work')).length).toBeLessThan(300);
    }
  },
);

test("a server's own words survive when its structured content is cut, and a copy of that does not", async () => {
  const structuredContent = { rows: Array.from({ length: 20_000 }, (_, id) => ({ id })) };
  const [warning, copy] = ['Stale replica. Next cursor: abc', JSON.stringify(structuredContent)].map(
    textBlock,
  );
  for (const content of [[warning], [warning, copy]]) {
    server.answers({ content, structuredContent });
    const [first, second, ...more] = (await readByModel('work')).split('\n');
    expect([first, JSON.parse(second).truncated, more]).toEqual([warning.text, true, []]);
  }
});

test('half an emoji reaches no MCP client and no model', async () => {
  const client = await mcpClient(clientKinds[0], world.caller);
  server.answers({
    content: [textBlock('你好\ud83d 😀 \\ud83d')],
    structuredContent: { '\udc00': ['\ud83d'] },
  });
  const { content, structuredContent } = await client.callTool({ name: 'work', arguments: {} });
  expect([content[0].text, structuredContent]).toEqual(['你好\ufffd 😀 \\ud83d', { '\ufffd': ['\ufffd'] }]);
  expect((await readByModel('work')).isWellFormed()).toBe(true);
});

test("an import does not take the name of the tool that fetches a call's result", async () => {
  server.tools = [{ name: 'get_invocation', inputSchema: { type: 'object' } }];
  const { tools } = (await world.owner.post('/api/upstreams/odd/import', { prefix: '' })).body;
  expect(tools).toMatchObject([{ name: expect.stringMatching(/^get_invocation_\w{8}$/) }]);
});

test('a secret that a workflow passes on under its alias is masked', async () => {
  const tool = await world.tool({
    parameters: objectOf({ body: objectOf({ 暗号: { type: 'string', writeOnly: true } }) }),
  });
  const { items } = (await world.caller.get('/v1/tools?format=openai')).body;
  const [alias] = /AnHao__\w{6}/.exec(JSON.stringify(items))!;
  const steps = [{ id: 'send', tool, arguments: { body: { from: 'input.raw' } } }];
  await world.owner.apply({
    tools: [{ name: 'relay', parameters: objectOf({ raw: { type: 'object' } }), workflow: { steps } }],
  });
  const { body } = await world.caller.invoke('relay', { raw: { [alias]: 'lion-two' } });
  for (const id of [body.id, body.steps[0].invocationId])
    expect(JSON.stringify((await world.owner.record(id)).arguments)).toContain(`"${alias}":"[masked]"`);
});
