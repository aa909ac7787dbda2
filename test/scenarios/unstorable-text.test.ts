import { allSealed } from '../support/database.js';
import { mcpClient, ScriptedServer } from '../support/mcp.js';
import { calls, says, useModel } from '../support/model.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { json } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);

/** Postgres's text holds neither. */
const characters = ['\0', '\ud800'];

/** One copy of `value` for each string and each key in it, with `bad` added to that one. */
function spoilt(value: unknown, bad: string): unknown[] {
  if (typeof value === 'string') return [value + bad];
  if (Array.isArray(value))
    return value.flatMap((item, index) => spoilt(item, bad).map((copy) => value.with(index, copy)));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => {
    const { [key]: _, ...rest } = value as Record<string, unknown>;
    return [{ ...rest, [key + bad]: item }, ...spoilt(item, bad).map((copy) => ({ ...rest, [key]: copy }))];
  });
}

/** The sound body must pass, or its spoilt copies would be refused for another reason. */
async function faultsOf(path: string, body: object, client = world.owner, headers = {}) {
  const sound = await client.post(path, body, headers);
  expect([path, sound.status < 300 || sound.text]).toEqual([path, true]);
  const faults = [];
  for (const copy of characters.flatMap((bad) => spoilt(body, bad))) {
    const { status, text } = await client.post(path, copy, headers);
    if (status >= 500 || /audit_unavailable|internal_error/.test(text))
      faults.push(`${status} ${path} ${JSON.stringify(copy)}`);
  }
  return faults;
}

/** Sealing and indexing read all of it again, and the evidence must be what was signed. */
async function expectSoundEvidence() {
  await allSealed(world.database);
  expect((await world.owner.post('/api/audit/verify')).body.problems).toEqual([]);
  expect(world.server.command.logs.filter(({ err }) => err)).toEqual([]);
}
afterEach(expectSoundEvidence);

test.each(characters)('a chat whose user holds %j is refused, and reaches no model', async (bad) => {
  const { status, body } = await model.chat(await model.agent(), { user: `a${bad}` });
  expect([status, body.error.code, body.error.param, model.asked]).toEqual([
    400,
    'invalid_request',
    'user',
    [],
  ]);
  expect(body.error.message).toContain('NUL');
});

test('no text in a call fails its record, on any protocol', async () => {
  const [tool, queued] = [await world.tool(), await world.tool({ execution: 'queued' })];
  const agent = await model.agent();
  model.script((response, seen) =>
    (seen.body.includes('"role":"tool"') ? says('Done.') : calls([queued, {}]))(response, seen),
  );
  const args = { text: 'a' };
  const messages = [{ role: 'user', content: 'Go', name: 'n' }];
  const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 'i', method, params });
  const bodies: [string, object, object?][] = [
    [`/v1/tools/${tool}/invoke`, { arguments: args }],
    [`/v1/tools/${queued}/invoke`, { arguments: args }, { prefer: 'wait=30' }],
    [`/api/playground/tools/${tool}/invoke`, { arguments: args }],
    ['/v1/tool-calls', { tool_calls: [{ id: 'c', function: { name: queued, arguments: '{"text":"a"}' } }] }],
    ['/v1/route', { query: 'stock', groups: ['g'] }],
    ['/v1/chat/completions', { model: agent, user: '张三😀', messages, metadata: args }],
    ['/api/playground/chat', { agent, messages }],
    ['/mcp', rpc('tools/call', { name: queued, arguments: args, _meta: { progressToken: 'p' } })],
    ['/mcp', rpc('tools/list', { cursor: 'a' })],
    [
      '/mcp',
      { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 'i' } },
      { 'mcp-session-id': 's' },
    ],
  ];
  const faults = [];
  for (const [path, body, headers] of bodies)
    faults.push(...(await faultsOf(path, body, model.user, headers)));
  expect(faults).toEqual([]);

  const client = await mcpClient('v2, old revision', world.caller);
  for (const bad of characters) {
    const text = `a${bad}`;
    world.upstream.handler = json({ [text]: text });
    const { id } = (await world.caller.invoke(queued, { text }, { prefer: 'wait=30' })).body;
    expect(await world.owner.record(id)).toMatchObject({ arguments: { text }, result: { [text]: text } });
    expect((await client.call(tool, { text })).isError).toBeFalsy();
    model.script(calls([text, { text }], [tool, { [text]: text }]), says(text));
    expect((await model.chat(agent)).body.choices[0].message.content).toBe(text);
  }
});

test('no text in a manifest or an admin request fails', async () => {
  const { url } = world.upstream;
  const when = { text: { in: ['a'] } };
  const parameters = objectOf({ text: { type: 'string', description: 'd' } });
  const operation = {
    operationId: 'op',
    summary: 's',
    tags: ['t'],
    parameters: [{ name: 'q', in: 'query', schema: { type: 'string' } }],
  };
  const oauth = { tokenUrl: url, clientId: 'c', clientSecret: 's', scope: 's' };
  const flow = {
    steps: [{ id: 'a', tool: 'full', arguments: { text: 'a' }, when: { 'input.text': when.text } }],
    output: 'o',
  };
  const manifests = [
    { upstreams: [{ name: 'other', url, headers: { a: 'b' }, oauth }] },
    { groups: [{ name: 'g', description: 'd' }] },
    {
      tools: [
        httpTool('full', {
          description: 'd',
          group: 'g',
          keywords: ['k'],
          examples: ['e'],
          parameters,
          result: { mask: ['m'] },
          fallback: { value: 'v' },
          effect: 'read',
        }),
      ],
    },
    { tools: [{ name: 'flow', parameters, workflow: flow }] },
    {
      roles: [
        {
          name: 'r',
          description: 'd',
          rules: [
            { decision: 'ask', tools: ['full'], when },
            { decision: 'allow', tools: ['full'] },
          ],
        },
      ],
    },
    { principals: [{ name: 'p', roles: ['r'], attributes: { a: 'b', c: ['d'] } }] },
    { ssoMappings: [{ name: 'm', match: { a: 'b' }, attributes: { c: { claim: 'd' } } }] },
    { agents: [{ name: 'a', upstream: 'chat', model: 'm', instructions: 'i', refusePatterns: ['p'] }] },
  ];
  const bodies: [string, object][] = [
    ...manifests.flatMap((body) =>
      ['/api/apply', '/api/preview'].map((path): [string, object] => [path, body]),
    ),
    ['/api/principals/p/keys', { label: 'l' }],
    ['/api/explain', { principal: 'p', tool: 'full', endUser: 'e', arguments: { text: 'a' } }],
    ['/api/route', { query: 'q', principal: 'p', endUser: 'e' }],
    ['/api/audit/erase', { endUser: 'e' }],
    [
      '/api/upstreams/up/import',
      { document: { openapi: '3.1.0', paths: { '/a': { get: operation } } }, include: { tags: ['t'] } },
    ],
  ];
  const faults = [];
  for (const [path, body] of bodies) faults.push(...(await faultsOf(path, body)));
  expect(faults).toEqual([]);

  const held = await world.tool();
  const asker = await world.owner.withRules(
    'asker',
    ['allow', 'ask'].map((decision) => ({ decision, tools: [held] })),
  );
  const server = await ScriptedServer.start();
  await world.owner.apply({ upstreams: [{ name: 'mcp', kind: 'mcp', url: server.http.url }] });
  for (const bad of characters) {
    for (const action of ['approve', 'reject']) {
      const { id } = (await asker.invoke(held)).body;
      expect((await world.owner.post(`/api/invocations/${id}/${action}`, { reason: bad })).status).toBe(200);
    }
    server.tools = [{ name: `a${bad}`, description: bad, inputSchema: objectOf({ [bad]: {} }) }];
    expect((await world.owner.post('/api/upstreams/mcp/import')).status).toBe(200);
    expect((await world.owner.post('/auth/link', { token: bad })).status).toBe(401);
  }
  for (const path of ['/api/manifest', '/api/tools?q=d', '/api/changes', '/api/attention'])
    expect([path, (await world.owner.get(path)).status]).toEqual([path, 200]);
});

test('no path or query parameter of any route fails', async () => {
  const tool = await world.tool();
  const client = await world.owner.principal('both', ['owner', 'user']);
  // The reference lists no parameters for the searches of calls.
  const filters = ['tool', 'principal', 'endUser', 'cursor', 'arg.a', 'arg.%00'];
  const faults = [];
  let queried = 0;
  for (const base of [world.server.gateway, world.server.admin]) {
    const { paths } = (await client.get(`${base}/openapi.json`)).body;
    for (const [path, methods] of Object.entries<object>(paths))
      for (const [method, { parameters = [] }] of Object.entries(methods)) {
        const names = parameters.filter((found) => found.in === 'query').map(({ name }) => name);
        queried += names.length;
        const sound = path.replace('{name}', tool);
        const urls = ['a%00', 'a%ED%A0%80'].flatMap((bad) => [
          ...(path.includes('{') ? [path.replace(/\{\w+\}/g, bad)] : []),
          ...(method === 'get' ? [...new Set([...names, ...filters])] : []).map(
            (name) => `${sound}?${name}=${bad}`,
          ),
        ]);
        for (const url of /^\/(healthz|readyz|auth|\.well)/.test(path) ? [] : urls) {
          const { status } = await client.send(
            method.toUpperCase(),
            base + url,
            method === 'post' ? {} : undefined,
          );
          if (status >= 500) faults.push(`${status} ${method} ${url}`);
        }
      }
  }
  expect([faults, queried > 50]).toEqual([[], true]);
});
