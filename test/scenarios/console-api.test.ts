import { httpTool, useToolgate } from '../support/toolgate.js';
import { closedUrl } from '../support/upstream.js';

const world = useToolgate();

test('a trial needs an admin whose rules grant the tool, also when it has waited, and serves nobody else', async () => {
  await world.owner.apply({
    tools: [httpTool('fresh', { release: 'hold', execution: 'queued' })],
    roles: [{ name: 'careful', rules: [{ decision: 'ask', tools: ['fresh'] }] }],
  });
  const trial = '/api/playground/tools/fresh/trial';
  expect((await world.owner.post(trial)).body.error.code).toBe('unknown_tool');
  const tess = await world.owner.principal('tess', ['admin', 'everything', 'careful']);
  expect((await tess.post('/api/playground/tools/fresh/invoke', { version: 1 })).body.error.code).toBe(
    'unknown_tool',
  );
  expect((await tess.post('/v1/tools/fresh/invoke', { version: 1, trial: true })).status).toBe(400);
  const ending = async (id: string) => {
    await world.owner.post(`/api/invocations/${id}/approve`);
    return (await tess.get(`/api/playground/invocations/${id}?wait=30`)).body.status;
  };
  const [first, second] = [(await tess.post(trial)).body.id, (await tess.post(trial)).body.id];
  expect(await ending(first)).toBe('succeeded');
  await world.owner.apply({ principals: [{ name: 'tess', roles: ['everything'] }] });
  expect([await ending(second), world.upstream.requests.length]).toEqual(['refused', 1]);
});

test('tools are searched by words and by state, and no character is a wildcard', async () => {
  await world.owner.apply({
    tools: [
      httpTool('get_stock', { group: '仓库', description: '100% of the Stock' }),
      httpTool('getXstock', { enabled: false, keywords: ['库存'] }),
    ],
  });
  const found = async (query: string) =>
    (await world.owner.all(`/api/tools?limit=1&${query}`)).map(({ name }) => name).join();
  const cases = {
    'q=get_stock': 'get_stock',
    'q=STOCK 仓库': 'get_stock',
    'q=%25': 'get_stock',
    'q=库存': 'getXstock',
    'q=keywords': '',
    'state=disabled': 'getXstock',
    'state=held': 'fresh',
    'state=candidate': '',
  };
  for (const [query, names] of Object.entries(cases))
    expect([query, await found(query)]).toEqual([query, names]);
});

test('grants say who may use a tool, and what a principal may use', async () => {
  await world.owner.apply({
    roles: [{ name: 'no_stock', rules: [{ decision: 'deny', tools: ['get_stock'] }] }],
    principals: [{ name: 'barred', roles: ['everything', 'no_stock'] }],
    ssoMappings: [{ name: 'all', match: {}, roles: ['everything'] }],
  });
  expect(
    (await world.owner.all('/api/grants?tool=get_stock&limit=1')).map(({ principal }) => principal),
  ).toEqual(['everything', 'sso-mapping:all', 'tess']);
  expect((await world.owner.all('/api/grants?principal=barred')).map(({ tool }) => tool)).toEqual([
    'fresh',
    'getXstock',
  ]);
});

test('attention names an upstream that is down and a rollout in progress', async () => {
  const http = { upstream: 'gone', method: 'GET', path: '/' };
  await world.owner.apply({
    upstreams: [{ name: 'gone', url: await closedUrl() }],
    tools: [{ name: 'ping', http, effect: 'read', retries: 0 }],
  });
  await world.owner.post('/api/tools/fresh/rollout', { version: 1 });
  await Promise.all([world.caller.invoke('ping'), world.caller.invoke('get_stock')]);
  await world.owner.get('/api/statistics');
  expect((await world.owner.get('/api/attention')).body).toMatchObject({
    approvals: 0,
    down: [{ upstream: 'gone' }],
    rollouts: [{ tool: 'fresh', percent: 5 }],
    has: { call: true, caller: true },
  });
});

test('ifUnchangedSince refuses only where something that the manifest names has changed', async () => {
  const { revision } = await world.owner.apply({ upstreams: [{ name: 'shared', url: world.upstream.url }] });
  const save = async (headers: object) =>
    (
      await world.owner.post(`/api/apply?ifUnchangedSince=${revision}`, {
        upstreams: [{ name: 'shared', url: world.upstream.url, headers }],
      })
    ).status;
  await world.owner.apply({ roles: [{ name: 'shared' }] });
  expect((await Promise.all([save({ A: '1' }), save({ A: '2' })])).sort((a, b) => a - b)).toEqual([200, 409]);
});
