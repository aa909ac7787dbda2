import { mcpClient } from '../support/mcp.js';
import { calls, says, useModel } from '../support/model.js';
import { reported } from '../support/reported.js';
import { faultsIn, shownName } from '../support/shown-schemas.js';
import { httpTool, objectOf, useToolgate, type Client } from '../support/toolgate.js';
import { gate, json } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);
const [text, secret] = [{ type: 'string' }, 'hidden-value-123'];

const rpc = (client: Client, method: string, params = {}, path = '/mcp', headers = {}) =>
  client.post(world.server.gateway + path, { jsonrpc: '2.0', id: 1, method, params }, headers);

async function schemasOf(tool: string): Promise<[mcp: any, openAi: any]> {
  const { tools } = (await rpc(world.caller, 'tools/list')).body.result;
  const functions = (await world.caller.all('/v1/tools?format=openai')).map((item) => item.function);
  const named = ({ name }) => name === tool;
  return [tools.find(named).inputSchema, functions.find(named).parameters];
}

describe('an unsafe name', () => {
  const parameters = objectOf({
    $top: { type: 'integer', maximum: 500 },
    暗号: { ...text, writeOnly: true },
    rows: { type: 'array', items: objectOf({ 城市: text }) },
    extra: { type: 'object' },
  });
  let top: string, pin: string, city: string, clerk: Client;

  beforeAll(async () => {
    await world.owner.apply({
      tools: [httpTool('trips', { parameters }), httpTool('barred', { parameters })],
    });
    clerk = await world.owner.withRules('clerk', [
      { decision: 'allow', tools: ['trips', 'relay'] },
      { decision: 'deny', tools: ['trips'], when: { $top: { exists: true, gt: 100 } } },
    ]);
    const [schema] = await schemasOf('trips');
    [top, pin] = [shownName(schema, '$top'), shownName(schema, '暗号')];
    city = shownName(schema.properties.rows.items, '城市');
  });

  test('of an imported parameter is shown as an alias, and the upstream gets the original', async () => {
    const { document } = reported('schema.property-key-pattern').input;
    const { body } = await world.owner.post('/api/upstreams/up/import', { document, prefix: 'depot_' });
    const [{ name }] = body.tools;
    for (const schema of await schemasOf(name)) {
      expect(faultsIn(schema)).toEqual([]);
      const args = Object.fromEntries(Object.keys(schema.properties).map((key) => [key, 'x']));
      await world.caller.toolCalls([[name, args]]);
      const names = [...new URL(world.upstream.last.url, world.upstream.url).searchParams.keys()];
      expect(names).toEqual(['Left<', 'filter[dock]', '$top']);
    }
  });

  test('is mapped back on every path, at any depth, and that is no repair', async () => {
    const args = { [top]: 5, [pin]: secret, rows: [{ [city]: '上海' }] };
    const { body } = await clerk.invoke('trips', args);
    await clerk.toolCalls([['trips', JSON.stringify(args)]]);
    await (await mcpClient('v2', clerk)).call('trips', args);
    await (
      await mcpClient('v1', clerk, '?tools=routed')
    ).call('call_tool', { name: 'trips', arguments: args });
    await clerk.post('/api/playground/tools/trips/invoke', { arguments: args });
    await clerk.invoke('trips', { ...args, rows: JSON.stringify(args.rows) });
    const real = { $top: 5, 暗号: secret, rows: [{ 城市: '上海' }] };
    expect(world.upstream.requests.map((seen) => JSON.parse(seen.body))).toEqual(Array(6).fill(real));
    const { arguments: recorded, repairs } = await world.owner.record(body.id);
    expect([Object.keys(recorded), recorded.暗号 === secret, repairs]).toEqual([
      Object.keys(real),
      false,
      [],
    ]);
  });

  test('gets past no rule and no mask, and a refusal tells the model its alias', async () => {
    const escaped = `{"${top.replace('_', '\\u005f')}":200,"${pin}":"${secret}"}`;
    for (const [args, code] of [
      [{ [top]: 200 }, 'denied'],
      [escaped, 'denied'],
      [{ [top]: 900 }, 'invalid_arguments'],
      [{ $top: 1, [top]: 200 }, 'invalid_arguments'],
      [{ [top]: 200, $top: 1, 暗号: 'other' }, 'invalid_arguments'],
      [{ [top.toUpperCase()]: 200 }, 'invalid_arguments'],
      [{ extra: { $top: 1, [top]: 200 } }, 'invalid_arguments'],
    ] as const) {
      const written = typeof args === 'string' ? args : { ...args, [pin]: secret };
      const [{ content }] = await clerk.toolCalls([['trips', written]]);
      const { id, error } = JSON.parse(content);
      expect(error).toMatchObject({ code, message: expect.stringContaining(`"$top" is named ${top}`) });
      const record = await world.owner.record(id);
      expect(JSON.stringify(record)).not.toContain(secret);
      expect(record.error.message).not.toContain(top);
    }
    const asked = { principal: 'clerk', tool: 'trips', arguments: { [top]: 200 } };
    expect((await world.owner.post('/api/explain', asked)).body.decision).toBe('deny');
    expect(world.upstream.requests).toEqual([]);
  });

  test("is shown to an agent's model as an alias, and the run's record hides a secret under it", async () => {
    model.script(
      calls(['trips', { [top]: 900, [pin]: secret }]),
      calls(['trips', { [top]: 5 }]),
      says('Done.'),
    );
    const tool_choice = { type: 'function', function: { name: 'trips' } };
    const { headers } = await model.chat(await model.agent(), { tool_choice });
    expect(Object.keys(model.asked[0].tools[0].function.parameters.properties)).toContain(top);
    expect([model.results[0], world.upstream.last.body]).toEqual([
      expect.stringContaining(top),
      '{"$top":5}',
    ]);
    const run = await world.owner.get(`/api/runs/${String(headers['x-toolgate-run-id'])}`);
    expect([run.text.includes('暗号'), run.text.includes(secret)]).toEqual([true, false]);
  });

  test('is masked where the call is refused before any schema', async () => {
    for (const tool of ['barred', 'no_such_tool']) {
      const { body } = await clerk.invoke(tool, { [pin]: secret, note: JSON.stringify({ [pin]: secret }) });
      const record = await world.owner.record(body.id);
      expect(JSON.stringify(record)).not.toContain(secret);
      expect(Object.keys(record.arguments)).toContain(tool === 'barred' ? '暗号' : pin);
    }
  });

  test('is the same call as its real name, for an Idempotency-Key and a cache', async () => {
    const key = { 'idempotency-key': 'once' };
    const keyed = await world.tool({ parameters });
    const { id } = (await world.caller.invoke(keyed, { [top]: 1 }, key)).body;
    expect((await world.caller.invoke(keyed, { $top: 1 }, key)).body.id).toBe(id);
    await world.owner.apply({ tools: [httpTool(keyed, { parameters, enabled: false })] });
    expect((await world.caller.invoke(keyed, { [top]: 1 }, key)).body.id).toBe(id);

    const cached = await world.tool({ parameters, effect: 'read', cache: { seconds: 60 } });
    await world.caller.invoke(cached, { $top: 1 });
    expect((await world.caller.invoke(cached, { [top]: 1 })).body.cached).toBe(true);
  });

  test("of one version is understood by another, so that version's rules and masks hold", async () => {
    const name = await world.tool({ parameters });
    const limited = await world.owner.withRules('limited', [
      { decision: 'allow', tools: [name] },
      { decision: 'deny', tools: [name], when: { $top: { exists: true, gt: 100 } } },
    ]);
    const release = (schema: object, how: unknown) =>
      world.owner.apply({ tools: [httpTool(name, { parameters: schema, release: how })] });
    await release(objectOf({ top: text }), { steps: [0, 100], principals: ['limited'] });
    const { body } = await limited.invoke(name, { [pin]: secret });
    expect([body.version, body.error.code]).toEqual([2, 'invalid_arguments']);
    expect(JSON.stringify(await world.owner.record(body.id))).not.toContain(secret);

    await release({ type: 'object' }, 'now');
    expect((await limited.invoke(name, { [top]: 200 })).body.error.code).toBe('denied');
    expect(world.upstream.requests).toEqual([]);
  });

  test("is not mapped in a workflow's step, behind the back of the workflow's rules", async () => {
    const steps = [{ id: 'go', tool: 'trips', arguments: { extra: { from: 'input.extra' } } }];
    await world.owner.apply({
      tools: [{ name: 'relay', parameters: objectOf({ extra: { type: 'object' } }), workflow: { steps } }],
    });
    await clerk.invoke('relay', { extra: { [top]: 200 } });
    expect(JSON.parse(world.upstream.last.body)).toEqual({ extra: { [top]: 200 } });
  });

  test('can be mirrored in a header', async () => {
    const name = await world.tool({ parameters: objectOf({ 城市: { ...text, 'x-mcp-header': 'City' } }) });
    const client = await mcpClient('v2', world.caller);
    await client.listTools();
    await client.call(name, { [city]: '上海' });
    expect(world.upstream.last.body).toBe('{"城市":"上海"}');
  });
});

test('a large schema loses its deepest descriptions, and keeps its names', async () => {
  expect(reported('schema.shown-too-large').input.body).toMatch(/^25 properties .* 30 strings.* 300/);
  const many = (count: number, child: object) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`field_${n}`, child]));
  const $defs = { part: objectOf(many(30, { ...text, description: 'd'.repeat(300) })) };
  const body = objectOf(many(25, { $ref: '#/$defs/part', description: 'A part.' }));
  for (const schema of await schemasOf(await world.tool({ parameters: { ...objectOf({ body }), $defs } }))) {
    expect(faultsIn(schema)).toEqual([]);
    expect(schema.properties.body.properties.field_24).toEqual({
      ...objectOf(many(30, text)),
      description: 'A part.',
    });
  }
});

describe('a notice is in structuredContent too', () => {
  const call = async (name: string, headers = {}) =>
    (await rpc(world.caller, 'tools/call', { name }, '/mcp', headers)).body.result;

  test('of a call that is still running', async () => {
    const held = gate();
    world.upstream.handler = held.handler;
    const { structuredContent } = await call(await world.tool({ execution: 'queued' }), { prefer: 'wait=0' });
    expect(structuredContent.notice).toContain('Do not call the tool again');
    held.open();
    await world.caller.ended(structuredContent.id);
  });

  test('of a write that may have taken effect', async () => {
    world.upstream.handler = json({}, 502);
    const { structuredContent, isError } = await call(await world.tool());
    expect([isError, structuredContent.error.message]).toEqual([
      true,
      expect.stringContaining('Do not repeat'),
    ]);
  });

  test('of a fallback, and of a result that was cut', async () => {
    world.upstream.handler = json({}, 500);
    const stale = await world.tool({ effect: 'read', retries: 0, fallback: { value: { bins: 0 } } });
    expect((await call(stale)).structuredContent).toEqual({
      bins: 0,
      _toolgate: { degraded: true, notice: expect.stringContaining('out of date') },
    });
    world.upstream.handler = json(Array(100).fill('row'));
    expect((await call(await world.tool({ result: { maxBytes: 64 } }))).structuredContent).toEqual({
      result: expect.arrayContaining(['row']),
      _toolgate: { truncated: true },
    });
  });
});

describe('the URL of /mcp', () => {
  const list = (path: string) => rpc(world.caller, 'tools/list', {}, path);

  test.each([
    ...['/mcp/', '//mcp//', '/MCP', '/mcp?', '/mcp/?transportType=streamable-http&a=1&a=2&%zz'].map(
      (path) => [path, 'barred'],
    ),
    ...['?tools=routed&tools=routed&client=x', '/?tools=routed/', '?tools=routed?sessionId=1'].map((rest) => [
      `/mcp${rest}`,
      'search_tools',
    ]),
  ])('%s is served', async (path, first) => {
    expect((await list(path)).body.result.tools[0].name).toBe(first);
  });

  test.each([
    'tool=routed',
    'Tools=routed',
    'tolls=routed',
    'routed',
    'tools=route',
    'tools=routed&tools=all',
    'toolsets=trips',
    'read_only=true',
  ])('?%s is refused, since it would not narrow the list', async (query) => {
    const { status, body } = await list(`/mcp?${query}`);
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(query.split('=')[0])]);
  });

  test('?schemas=exact lists a schema as it was registered', async () => {
    const parameters = { ...objectOf({ $top: text }), anyOf: [{ required: ['$top'] }] };
    const name = await world.tool({ parameters });
    const { tools } = (await list('/mcp?schemas=exact')).body.result;
    expect(tools.find((tool) => tool.name === name).inputSchema).toEqual(parameters);
  });
});
