import { clientKinds, mcpClient } from '../support/mcp.js';
import { Client, httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, hang, json } from '../support/upstream.js';

const world = useToolgate();
let clerk: Client;

beforeAll(async () => {
  const parameters = objectOf({ amount: { type: 'number' }, note: true });
  await world.owner.apply({
    tools: [
      httpTool('refund', { description: 'Gives money back.', parameters }),
      httpTool('stock', { effect: 'read' }),
      httpTool('payroll'),
    ],
  });
  clerk = await world.owner.withRules('clerk', [
    { decision: 'allow', tools: ['stock'] },
    { decision: 'allow', tools: ['refund'], when: { amount: { lte: 100 } } },
  ]);
});

const said = (result) => JSON.parse(result.content[0].text);
const rpc = (client: Client, method: string, params: object | string, headers = {}, query = '') =>
  client.post(
    `/mcp${query}`,
    `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${typeof params === 'string' ? params : JSON.stringify(params)}}`,
    headers,
  );

describe.each(clientKinds)('the %s client', (kind) => {
  test("sees only its caller's tools, and calls through the pipeline", async () => {
    const client = await mcpClient(kind, clerk);
    expect((await client.listTools()).tools).toMatchObject([
      { name: 'refund', annotations: { readOnlyHint: false } },
      { name: 'stock', annotations: { readOnlyHint: true } },
    ]);
    const done = await client.call('refund', { amount: '5' });
    expect([done.structuredContent, said(done), world.upstream.last.body]).toEqual([
      { ok: true },
      { ok: true },
      '{"amount":5}',
    ]);
    expect(await world.owner.record(done._meta['toolgate/invocationId'])).toMatchObject({
      protocol: 'mcp',
      principal: 'clerk',
    });

    world.upstream.reset();
    for (const [amount, code] of [
      [500, 'denied'],
      ['many', 'invalid_arguments'],
    ]) {
      const refused = await client.call('refund', { amount });
      expect([refused.isError, said(refused).error.code]).toEqual([true, code]);
    }
    for (const name of ['payroll', 'nothing'])
      await expect(client.call(name)).rejects.toMatchObject({ code: -32602 });
    expect(world.upstream.requests).toEqual([]);
  });

  test('cancels its own call, and not that of another client with the same key', async () => {
    world.upstream.handler = hang;
    const stops = [new AbortController(), new AbortController()];
    for (const [n, { signal }] of stops.entries()) {
      void (await mcpClient(kind, clerk)).call('stock', { n }, { signal }).catch(() => undefined);
      await until(() => world.upstream.requests.length > n);
    }
    stops[0].abort();
    const records = () => world.owner.get('/api/invocations?tool=stock&limit=2');
    await until(async () => (await records()).body.items[1].status === 'cancelled');
    expect(world.upstream.requests.map(({ aborted }) => aborted)).toEqual([true, false]);
    stops[1].abort();
  });

  test('finds and calls any tool through three', async () => {
    const client = await mcpClient(kind, clerk, '?tools=routed');
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      'search_tools',
      'call_tool',
      'get_invocation',
    ]);
    expect(said(await client.call('search_tools', { query: 'money back, and payroll' })).tools).toMatchObject(
      [{ name: 'refund', inputSchema: { properties: { amount: {} } } }],
    );
    expect(said(await client.call('call_tool', { name: 'refund', arguments: { amount: 5 } }))).toEqual({
      ok: true,
    });
    expect(said(await client.call('call_tool', { name: 'payroll' })).error.code).toBe('unknown_tool');
    expect(said(await client.call('call_tool', {})).error.code).toBe('invalid_arguments');
  });
});

test.each([
  ['', '{"name":"stock","arguments":{"id":1844674407370955161}}'],
  [
    '?tools=routed',
    '{"name":"call_tool","arguments":{"name":"stock","arguments":{"id":1844674407370955161}}}',
  ],
])('numbers keep their digits both ways at /mcp%s, with no handshake', async (query, params) => {
  world.upstream.handler = (response, seen) => json(seen.body)(response, seen);
  expect((await rpc(clerk, 'tools/call', params, {}, query)).text).toContain(
    '"structuredContent":{"id":1844674407370955161}',
  );
});

test('a call that outlasts the wait answers with an id, which get_invocation fetches', async () => {
  const [tool, held] = [await world.tool({ execution: 'queued' }), gate()];
  world.upstream.handler = held.handler;
  const { id, status } = said(
    (await rpc(world.caller, 'tools/call', { name: tool, arguments: { n: 1 } }, { prefer: 'wait=1' })).body
      .result,
  );
  expect(status).toBe('running');
  held.open();
  const client = await mcpClient('v1', world.caller);
  expect((await client.listTools()).tools.at(-1).name).toBe('get_invocation');
  expect(said(await client.call('get_invocation', { id }))).toEqual({ n: 1 });
  expect(said(await (await mcpClient('v1', clerk)).call('get_invocation', { id })).error.code).toBe(
    'not_found',
  );
});

test('a cancellation that reaches another replica still ends a queued call', async () => {
  const [other, tool] = [
    await startToolgate(world.database),
    await world.tool({ execution: 'queued', effect: 'read' }),
  ];
  world.upstream.handler = hang;
  const session = {
    'mcp-session-id': (await rpc(world.caller.on(other), 'initialize', { protocolVersion: '2025-06-18' }))
      .headers['mcp-session-id'] as string,
  };
  const calling = rpc(world.caller, 'tools/call', { name: tool }, session);
  await until(() => world.upstream.requests.length === 1);
  await world.caller
    .on(other)
    .post('/mcp', { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } }, session);
  expect(said((await calling).body.result).status).toBe('cancelled');
  await other.command.stop();
});

test('a long list comes in pages', async () => {
  await world.owner.apply({ tools: Array.from({ length: 1200 }, (_, n) => httpTool(`many_${n}`)) });
  const reader = await world.owner.withRules('reader', [{ decision: 'allow', tools: ['many_*'] }]);
  expect((await rpc(reader, 'tools/list', {})).body.result.tools).toHaveLength(1000);
  expect(
    new Set((await (await mcpClient('v2', reader)).listTools()).tools.map(({ name }) => name)).size,
  ).toBe(1200);
  expect((await rpc(reader, 'tools/list', { cursor: 'mine' })).body.error.code).toBe(-32602);
});

test('headers that disagree with the body, or come from a foreign page, run nothing', async () => {
  const name = await world.tool({
    parameters: objectOf({ region: { type: 'string', 'x-mcp-header': 'Region' } }),
  });
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const good = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': name,
    'mcp-param-region': 'north',
  };
  const call = (headers = {}, args: object = { region: 'north' }) =>
    rpc(world.caller, 'tools/call', { name, arguments: args, _meta }, { ...good, ...headers });
  for (const header of ['mcp-method', 'mcp-name', 'mcp-param-region']) {
    for (const value of ['other', undefined])
      expect(await call({ [header]: value })).toMatchObject({
        status: 400,
        body: { error: { code: -32020 } },
      });
  }
  expect((await call({}, {})).status).toBe(400);
  for (const headers of [{ origin: 'https://evil.example' }, { origin: 'null' }, { host: 'evil.example' }])
    expect((await call(headers)).status).toBe(403);
  expect(world.upstream.requests).toEqual([]);
  expect((await call({ origin: 'http://localhost:6274' })).body.result).toMatchObject({
    resultType: 'complete',
    structuredContent: { ok: true },
  });
});
