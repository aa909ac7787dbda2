import pg from 'pg';
import { problemsOf } from '#kernel';
import { Client, httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { json } from '../support/upstream.js';
import { inChinese } from '../support/wording.js';

const world = useToolgate();

const parameters = objectOf(
  { amount: { type: 'integer', maximum: 9 }, unit: { enum: ['kg', 'g'] }, note: { type: 'string' } },
  ['unit'],
);
const withSchema = (more: object) => ({
  tools: [
    httpTool('doubtful', {
      description: 'Weighs a parcel, and returns its weight in the given unit.',
      parameters: objectOf(more),
    }),
  ],
});
const withRule = (rule: object) => ({
  roles: [{ name: 'doubtful', rules: [{ decision: 'allow', ...rule }] }],
});
const withUpstream = (more: object) => ({
  upstreams: [{ name: 'doubtful', url: world.upstream.url, ...more }],
});
const reasonOf = ({ reason, reasonWording }: any) => ({ message: reason, wording: reasonWording });
const noId = '00000000-0000-7000-8000-000000000000';

beforeAll(() => world.owner.apply({ tools: [httpTool('weigh', { parameters })] }));

describe('the admin API words', () => {
  test.each<[string, string, unknown?]>([
    ['GET', '/api/nowhere'],
    ['GET', '/api/%zz'],
    ['GET', '/api/invocations?limit=0&cursor=!&from=soon&status=odd&other=1'],
    ['GET', '/api/invocations?from=2027-01-03&to=2027-01-01'],
    ['GET', `/api/invocations/${noId}`],
    ['GET', `/api/runs/${noId}`],
    ['GET', '/api/tools/weigh/diff?to=9'],
    ['GET', '/api/tools/weigh/rollout'],
    ['POST', '/api/tools/weigh/rollout/pause', {}],
    ['POST', '/api/tools/weigh/rollout', { version: 1.5, steps: [50], margin: 2, minCalls: -1, roles: null }],
    ['POST', '/api/tools/weigh/rollout', { version: 1e20, splitBy: 'day', principals: ['a b'] }],
    ['POST', '/api/principals/nobody/keys', {}],
    ['POST', '/api/principals/everything/keys', { expiresAt: '2020-01-01T00:00:00Z' }],
    ['POST', '/api/explain', { principal: 'nobody', tool: 'weigh' }],
    ['POST', '/api/explain', { tool: 'weigh' }],
    ['POST', '/api/explain', '{"tool": 1,}'],
    ['POST', '/api/explain', '{"tool": 1, "tool": 2}'],
    ['POST', '/api/explain', '{"tool": "a'],
    ['POST', '/api/explain', Buffer.from([0xff])],
    ['POST', '/api/explain', ' '.repeat(20 * 2 ** 20)],
    ['POST', '/api/playground/chat', { agent: 'none', messages: [] }],
    [
      'POST',
      '/api/apply',
      { tools: [{ name: 'a', release: 'soon' }, { name: 'b' }, { name: 'c', release: { steps: [] } }] },
    ],
    ['POST', '/api/apply', { groups: [{ name: 'a' }, { name: 'a' }], principals: [{ name: 1, roles: {} }] }],
    [
      'POST',
      '/api/apply',
      { upstreams: [{ name: 'a', url: 'ftp://a', headers: { host: 'a', b: 'x'.repeat(1e5) } }] },
    ],
    ['POST', '/api/apply', withRule({ tools: ['a'], when: { a: { lt: 'x', in: [], odd: 1 }, b: {} } })],
  ])('the refusal of %s %s (%#)', async (...[method, path, body]) => {
    const { error } = (await world.owner.send(method, path, body)).body;
    expect(() => [error, ...problemsOf(error)].map(inChinese)).not.toThrow();
  });

  test('who may not do what', async () => {
    const admin = await world.owner.principal('ann', ['admin']);
    const answers = [
      await new Client(world.server).get('/api/tools'),
      await new Client(world.server, 'wrong').get('/api/tools'),
      await new Client(world.server).get('/api/tools', { cookie: 'toolgate_session=old' }),
      await world.caller.get('/api/tools'),
      await admin.post('/api/apply', { principals: [{ name: 'ann', roles: ['owner'] }] }),
      await admin.get('/api/invocations?arg.unit=kg'),
    ];
    expect(new Set(answers.map(({ body }) => inChinese(body.error))).size).toBe(answers.length);
  });

  test.each([
    () => withSchema({ a: { type: 'text', pattern: '(?=a)', minLength: -1 }, b: { $ref: '#/none' }, c: 1 }),
    () => withRule({ tools: ['weigh'], when: { unit: { matches: '(?=a)' } } }),
    () => withUpstream({ api: 'chat', sessions: 'shared' }),
    () => ({ tools: [httpTool('doubtful', { http: { upstream: 'up', method: 'GET', path: '/{id}' } })] }),
    () => ({ tools: [httpTool('doubtful', { http: { upstream: 'up', method: 'GET', path: '/{' } })] }),
    () => ({ roles: [{ name: 'owner', rules: [] }] }),
  ])('the problems of a manifest (%#)', async (manifest) => {
    const { problems } = (await world.owner.post('/api/apply', manifest())).body.error.details;
    expect(problems.map(inChinese)).not.toEqual([]);
  });

  test.each([
    withSchema({ a: { type: 'str', nullable: true, required: true, description: 'A unit.', colour: 1 } }),
    withRule({ tools: ['none'], groups: ['none'], agents: ['none'] }),
    withRule({ tools: ['weigh'], when: { note: { matches: 'a' } } }),
  ])('the warnings of a manifest (%#)', async (manifest) => {
    const { warnings } = await world.owner.apply(manifest, '?dryRun=true');
    expect(warnings.map(inChinese)).not.toEqual([]);
  });

  test('a diff', async () => {
    const name = await world.tool({ parameters, effect: 'read', result: { mask: ['pin'] } });
    const changed = objectOf({ amount: { type: ['string', 'null'] }, unit: { enum: ['t'] }, to: {} }, ['to']);
    await world.owner.apply({ tools: [httpTool(name, { parameters: changed, release: 'hold' })] });
    const { changes } = (await world.owner.get(`/api/tools/${name}/diff`)).body;
    expect(changes.map(inChinese)).toEqual(
      expect.arrayContaining(['不再对 pin 脱敏', '不再接受 "kg", "g"', '是新增的必填参数', '移除了 maximum']),
    );
  });

  test('why a rollout is where it is, and shows English where an earlier release wrote that', async () => {
    const name = await world.tool();
    const path = `/api/tools/${name}/rollout`;
    const http = { upstream: 'up', method: 'POST', path: '/new' };
    await world.owner.apply({ tools: [{ name, http, release: { steps: [50, 100], splitBy: 'call' } }] });
    inChinese(reasonOf((await world.owner.get(path)).body));
    inChinese((await world.owner.post(`${path}/resume`)).body.error);

    world.upstream.handler = (response, seen) => json({}, seen.url === '/new' ? 500 : 200)(response, seen);
    const ended = await until(async () => {
      await Promise.all(Array.from({ length: 16 }, () => world.caller.invoke(name)));
      const { body } = await world.owner.get(path);
      return body.state === 'rolled_back' && body;
    });
    const summary = inChinese({ message: ended.evidence.summary, wording: ended.evidence.wording });
    expect(summary).toMatch(/^候选版本的 \d+ 次调用中有 \d+ 次失败，而稳定版本的 \d+ 次调用中有 0 次。$/);
    expect(inChinese(reasonOf(ended))).toBe(`已回滚。${summary}`);

    const db = new pg.Client(world.database);
    await db.connect();
    for (const change of ["reason = 'Older.'", 'reason_sentence = NULL']) {
      await db.query(`UPDATE rollouts SET ${change}`);
      expect(reasonOf((await world.owner.get(path)).body)).toEqual({ message: 'Older.' });
    }
    await db.end();
  });
});

describe('invalid arguments', () => {
  const wrong = [{ amount: 10, Note: 'a', other: 1 }, { amount: 0.5, unit: 't', note: [] }, '{"a": ', '[]'];

  test.each(wrong)('are worded by explain, and for no caller or record: %j', async (args) => {
    const asked = { principal: 'everything', tool: 'weigh', arguments: args };
    const { refusal } = (await world.owner.post('/api/explain', asked)).body;
    for (const sentence of [refusal, ...problemsOf(refusal)]) inChinese(sentence);

    const called = await world.caller.invoke('weigh', args);
    expect(called.body.error.message).toBe(refusal.message);
    const told = [
      called.body,
      await world.owner.record(called.body.id),
      await world.caller.toolCalls([['weigh', args]]),
    ];
    expect(JSON.stringify(told)).not.toContain('wording');
  });
});

test("the gateway's errors have no wording", async () => {
  const mcpCall = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'get_invocation', arguments: {} },
  };
  const answers = [
    await new Client(world.server).get('/v1/tools'),
    await world.caller.get('/v1/nowhere'),
    await world.caller.get('/v1/tools?limit=0'),
    await world.caller.post('/v1/tool-calls', '{'),
    await world.caller.post('/v1/chat/completions', {}),
    await world.caller.post('/v1/chat/completions', {
      model: 'none',
      messages: [{ role: 'user', content: 'a' }],
    }),
    await world.caller.post('/mcp', mcpCall, { accept: 'application/json, text/event-stream' }),
  ];
  for (const { text } of answers) {
    expect(text).toContain('error');
    expect(text).not.toContain('wording');
  }
});
