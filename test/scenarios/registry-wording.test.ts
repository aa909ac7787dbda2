import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { inChinese } from '../support/wording.js';

const world = useToolgate();
const chinese = expect.stringMatching(/\p{sc=Han}/u);
const flow = (name: string, ...steps: object[]) => ({ name, workflow: { steps } });
const applying = (...tools: object[]) => ['POST', '/api/apply', { tools }] as const;

beforeAll(() =>
  world.owner.apply({
    tools: [
      httpTool('work', { parameters: objectOf({ id: { type: 'string' } }) }),
      flow('flow', { id: 'a', tool: 'work' }),
    ],
    roles: [{ name: 'careful', rules: [{ decision: 'deny', tools: ['work'], when: { id: { eq: 'a' } } }] }],
    upstreams: [{ name: 'dead', kind: 'mcp', url: 'http://127.0.0.1:9/mcp' }],
  }),
);

test.each<readonly [string, string, unknown?]>([
  ['GET', '/api/tools/none'],
  ['GET', '/api/agents/none'],
  ['DELETE', '/api/upstreams/up'],
  ['DELETE', '/api/roles/everything'],
  ['DELETE', '/api/tools/work'],
  ['DELETE', '/api/tools/work/versions/1'],
  ['DELETE', '/api/principals/owner'],
  ['POST', '/api/tools/work/restore', {}],
  ['POST', '/api/apply', '{"tools": ['],
  ['POST', '/api/apply', Buffer.from([255])],
  ['POST', '/api/apply?ifRevision=0', {}],
  ['POST', '/api/apply?ifUnchangedSince=0', { tools: [httpTool('work')] }],
  ['POST', '/api/apply', { upstreams: [{ name: 'up', kind: 'mcp', url: 'http://127.0.0.1:9' }] }],
  applying(httpTool('a', { retries: 1, cache: { seconds: 1 }, timeoutMs: 1e6 })),
  applying({ name: 'a', mcp: { upstream: 'up', tool: 'a' } }, flow('b', { id: 'a', tool: 'b' })),
  applying(flow('a', { id: 'a', tool: 'work', arguments: { id: { from: 'steps.b' } } })),
  applying(httpTool('work', { parameters: objectOf({ other: { type: 'string' } }), release: 'now' })),
  ['POST', '/api/upstreams/up/import', { document: 'openapi: 3.0.0\npaths: 007\n---\n' }],
  ['POST', '/api/upstreams/up/import', { document: { openapi: '4' } }],
  ['POST', '/api/upstreams/dead/check', {}],
])('the refusal of %s %s can be said in Chinese (%#)', async (...[method, path, body]) => {
  expect(inChinese((await world.owner.send(method, path, body)).body.error)).toEqual(chinese);
});

test('so can warnings, drift, and what an import skips', async () => {
  const { warnings, drift } = await world.owner.apply({
    tools: [httpTool('Odd', { release: 'hold', parameters: objectOf({ size: { default: 3 } }) })],
  });
  const parameters = [{ name: 'q', in: 'query', schema: { type: 'string', pattern: '(?=a)' } }];
  const paths = { '/a': { trace: {}, get: { parameters }, put: { parameters: [{ $ref: '#/none' }] } } };
  const document = { openapi: '3.0.3', servers: [{ url: '/v1' }], paths };
  const imported = (await world.owner.post('/api/upstreams/up/import', { document })).body;
  const reasons = [...drift, ...imported.skipped].map(({ reason, wording }) => ({
    message: reason,
    wording,
  }));
  expect(reasons).toHaveLength(3);
  for (const said of [...warnings, ...imported.warnings, ...reasons])
    expect(inChinese(said)).toEqual(chinese);
});
