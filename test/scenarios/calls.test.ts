import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { json } from '../support/upstream.js';

const world = useToolgate();

beforeAll(() =>
  world.owner.apply({
    tools: [
      { name: 'calculate', builtin: 'calculate', group: 'general' },
      { name: 'clock', builtin: 'get_current_time', group: 'general' },
      httpTool('payroll', { description: 'Pays.', parameters: objectOf({ month: { type: 'integer' } }) }),
    ],
  }),
);

test('a caller lists its own tools, page by page and in both formats', async () => {
  const clerk = await world.owner.withRules('clerk', [{ decision: 'allow', tools: ['payroll', 'clock'] }]);
  const payroll = {
    name: 'payroll',
    description: 'Pays.',
    parameters: objectOf({ month: { type: 'integer' } }),
  };
  expect(await clerk.all('/v1/tools?limit=1')).toEqual([
    expect.objectContaining({ name: 'clock', group: 'general' }),
    { ...payroll, version: 1, group: null },
  ]);
  expect((await clerk.all('/v1/tools?format=openai'))[1]).toEqual({ type: 'function', function: payroll });
  expect((await clerk.get('/v1/tools?limit=1001')).status).toBe(400);
});

test('tool calls run concurrently, and answer in order', async () => {
  const waiting: (() => void)[] = [];
  // None is answered until all three have arrived, and then the last is first.
  world.upstream.handler = (response, seen) => {
    waiting.unshift(() => json(seen.body)(response, seen));
    if (waiting.length === 3) for (const answer of waiting) answer();
  };
  const messages = await world.caller.toolCalls([
    ['payroll', '{"month":1}'],
    ['nothing', '{}'],
    ['payroll', { month: 2 }],
    ['payroll', '{"month":'],
    ['payroll', '{"month":3}'],
  ]);
  expect(messages.map(({ role, tool_call_id }) => `${role} ${tool_call_id}`)).toEqual(
    [0, 1, 2, 3, 4].map((n) => `tool call_${n}`),
  );
  expect(messages.map(({ content }) => JSON.parse(content))).toMatchObject([
    { month: 1 },
    { error: { code: 'unknown_tool' } },
    { month: 2 },
    { error: { code: 'invalid_arguments' } },
    { month: 3 },
  ]);
});

test("a provider's extra fields and a nameless call do not fail the batch", async () => {
  const calls = [
    { index: 0, id: 'a', extra_content: {}, function: { name: 'clock', arguments: null } },
    { id: 'b', type: 'custom' },
  ];
  const { status, body } = await world.caller.post('/v1/tool-calls', { tool_calls: calls });
  expect(status).toBe(200);
  expect(body.messages.map(({ content }) => JSON.parse(content))).toMatchObject([
    { timezone: 'UTC' },
    { error: { code: 'unknown_tool' } },
  ]);
  expect(
    (await world.caller.post('/v1/tool-calls', { tool_calls: Array(129).fill(calls[0]) })).body.error.message,
  ).toContain('more than 128');
});

test.each([
  ['0.1 + 0.2', '0.3'],
  ['（19.99＋5）× 3', '74.97'],
  ['-2^2 + 2**3**2', '508'],
  ['2^-1 - 7 % 4 / 2', '-1'],
  ['2^64 + 1', '18446744073709551617'],
  ['1/3*3', '1'],
  ['floor(100/3*3) + ceil(sqrt(2)^2) + (1/3*3) % 1', '102'],
  ['sqrt(2)^2 - 2', '0'],
  ['round(1.5, 1e15)', '1.5'],
  ['10/3', '3.333333333333333'],
  ['round(2.675, 2) + max(1, sqrt(16)) + floor(pi)', '9.68'],
])('calculate: %s', async (expression, value) => {
  expect((await world.caller.invoke('calculate', { expression })).text).toContain(
    `"result":{"value":${value}}`,
  );
});

test.each([
  '1/0',
  Array(31).fill('2^e').join('+'),
  '9^9^9',
  '1e999',
  '0.5^9999',
  'sqrt(-1)',
  'process.exit(1)',
  'constructor',
  '1,000 + 1',
  '2³',
  '2 +',
  '(1',
  '',
  'pow(2)',
  '('.repeat(1001),
])('calculate refuses %j', async (expression) => {
  const { status, body } = await world.caller.invoke('calculate', { expression });
  expect([status, body.error?.details.problems[0].path]).toEqual([422, 'expression']);
});

test('get_current_time gives one instant in any zone', async () => {
  const before = Math.floor(Date.now() / 1000);
  const { result } = (await world.caller.invoke('clock', { timezone: 'Asia/Shanghai' })).body;
  expect(result.time).toMatch(/\+08:00$/);
  expect(Date.parse(result.time) / 1000).toBe(result.unix);
  expect(result.unix).toBeGreaterThanOrEqual(before);
  expect((await world.caller.invoke('clock', { timezone: 'Mars/Base' })).body.error.message).toContain(
    'timezone: must be an IANA time zone',
  );
});
