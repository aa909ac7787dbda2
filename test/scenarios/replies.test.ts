import { mcpClient } from '../support/mcp.js';
import { reported } from '../support/reported.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { inTurn, json } from '../support/upstream.js';

const world = useToolgate();
const forModel = async (tool: string) => (await world.caller.toolCalls([[tool, '{}']]))[0].content;

test('paging and Location headers reach the caller, the model and the record', async () => {
  const { input, expected } = reported('reply.headers-dropped');
  const client = await mcpClient('v2', world.caller);
  for (const [index, { status, headers, body }] of input.replies.entries()) {
    world.upstream.handler = json(body, status, { ...headers, 'set-cookie': 'sid=1', etag: 'x' });
    const tool = await world.tool({ effect: 'read', cache: { seconds: 60 } });
    const fresh = (await world.caller.invoke(tool)).body;
    expect(fresh.headers).toEqual(headers);
    expect((await world.owner.record(fresh.id)).headers).toEqual(headers);
    expect((await world.caller.invoke(tool)).body).toMatchObject({ cached: true, headers });
    const { content, structuredContent = content } = await client.callTool({ name: tool, arguments: {} });
    for (const shown of [await forModel(tool), JSON.stringify(content), JSON.stringify(structuredContent)])
      for (const part of expected.model_text_contains[index]) expect(shown).toContain(part);
  }
});

test('a tool names more headers, Chinese stays readable, and a long one is marked', async () => {
  const location = Buffer.from('/单据/8').toString('latin1');
  const headers = {
    ETag: '"v1"',
    location,
    link: 'x'.repeat(9000),
    'X-WP-TotalPages': '3',
    'x-ms-continuation': 'c',
    'x-page-speed': '1',
  };
  world.upstream.handler = (response) => response.writeHead(200, headers).end(Buffer.from('{}'));
  expect(
    (await world.caller.invoke(await world.tool({ result: { headers: ['ETAG'] } }))).body.headers,
  ).toEqual({
    etag: '"v1"',
    location: '/单据/8',
    link: '[cut: too long]',
    'x-wp-totalpages': '3',
    'x-ms-continuation': 'c',
  });
  await expect(world.tool({ result: { headers: ['Set-Cookie'] } })).rejects.toThrow(
    /session with the upstream/,
  );
});

test("the record hides a caller's secret that a link echoes", async () => {
  world.upstream.handler = json({}, 200, { link: '</x?s=hunter2-hunter2>; rel="next"' });
  const tool = await world.tool({ parameters: objectOf({ password: { type: 'string' } }) });
  const { id } = (await world.caller.invoke(tool, { password: 'hunter2-hunter2' })).body;
  expect((await world.owner.record(id)).headers.link).toBe('</x?s=[masked]>; rel="next"');
});

test('a workflow passes on the headers of a step whose list it returns', async () => {
  world.upstream.handler = json({ id: 1, items: [2] }, 200, { 'x-total-count': '412' });
  const tool = await world.tool({ effect: 'read' });
  const steps = ['one', 'list'].map((id) => ({ id, tool, arguments: {} }));
  const output = { id: { from: 'steps.one.id' }, items: { from: 'steps.list.items' } };
  await world.owner.apply({ tools: [{ name: 'both', workflow: { steps, output } }] });
  expect((await world.caller.invoke('both')).body.headers).toEqual({ 'list.x-total-count': '412' });
});

test('a redirect names its target', async () => {
  world.upstream.handler = json('', 308, { location: 'https://new.example/v2' });
  const { error, headers } = (await world.caller.invoke(await world.tool())).body;
  expect(error.message).toBe(
    "The tool's upstream answered 308, a redirect to https://new.example/v2, which is not followed.",
  );
  expect([headers, world.upstream.requests.length]).toEqual([{ location: 'https://new.example/v2' }, 1]);
});

describe('failsWhen', () => {
  const { body: refusal } = reported('reply.error-in-200').input.reply;
  const toolOf = (more: object = {}) =>
    world.tool({ http: { upstream: 'wecom', method: 'POST', path: '/' }, ...more });
  beforeAll(() =>
    world.owner.apply({
      upstreams: [{ name: 'wecom', url: world.upstream.url, failsWhen: { errcode: { ne: 0 } } }],
    }),
  );

  test('an error in a 200 is a failure, which is neither cached nor repeated', async () => {
    world.upstream.handler = inTurn(json(refusal), json(refusal), json({ errcode: 0, id: 7 }));
    const read = await toolOf({ effect: 'read', cache: { seconds: 60 }, result: { pick: ['id'] } });
    for (const tool of [await toolOf(), read]) {
      const { body } = await world.caller.invoke(tool);
      expect(body).toMatchObject({
        status: 'failed',
        error: {
          code: 'upstream_error',
          message: expect.stringContaining('令牌无效'),
          details: { status: 200, body: refusal },
        },
      });
      expect((await world.owner.record(body.id)).status).toBe('failed');
    }
    expect((await world.caller.invoke(read)).body.result).toEqual({ id: 7 });
    expect(world.upstream.requests).toHaveLength(3);
  });

  test.each([[{ id: 7 }], [{ errcode: null }], [[1]], ['"text"'], ['']])(
    '%j does not surely meet it',
    async (body) => {
      world.upstream.handler = json(body);
      expect((await world.caller.invoke(await toolOf())).body.status).toBe('succeeded');
    },
  );

  test('conditions that no reply could be tested by are refused', async () => {
    for (const failsWhen of [
      { code: { eq: { caller: 'name' } } },
      { msg: { matches: '(' } },
      { errcode: 0 },
    ]) {
      const { status, text } = await world.owner.post('/api/apply', {
        upstreams: [{ name: 'odd', url: world.upstream.url, failsWhen }],
      });
      expect([status, text]).toEqual([400, expect.stringContaining('failsWhen')]);
    }
  });
});

test('without poll, the model is told that a 202 only accepted the work, and no cache keeps that', async () => {
  world.upstream.handler = json({ id: 1 }, 202, { location: '/jobs/1' });
  const tool = await world.tool({ effect: 'read', cache: { seconds: 60 } });
  await world.owner.apply({
    tools: [{ name: 'flow', workflow: { steps: [{ id: 'start', tool, arguments: {} }] } }],
  });
  expect(await forModel(tool)).toMatch(/only accepted the work.*\/jobs\/1/);
  expect(await forModel('flow')).toMatch(/Step start: The upstream only accepted/);
  expect(world.upstream.requests).toHaveLength(2);
  const poll = { doneWhen: { done: { eq: true } } };
  await expect(world.tool({ http: { ...httpTool('x').http, poll } })).rejects.toThrow(
    /needs execution: queued/,
  );
});
