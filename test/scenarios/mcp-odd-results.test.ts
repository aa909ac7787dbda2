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
    tools: [{ name: 'work', mcp: { upstream: 'odd', tool: 'work' } }],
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
