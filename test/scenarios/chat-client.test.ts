import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LLMock } from '@copilotkit/aimock';
import { createDatabase } from '../support/database.js';
import { openAi } from '../support/model.js';
import { root, scratchFolder, toolgate } from '../support/process.js';
import { Client, ownerKey, startToolgate, type Server } from '../support/toolgate.js';

// The official client, the demo's tools, and a provider that we did not write.

const mock = new LLMock({ port: 0, chunkSize: 5 });
let server: Server;
let user: Client;

const resultsIn = (request) =>
  request.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
const call = (name: string, args: object) => ({ name, arguments: JSON.stringify(args) });
const order = { order_id: '202405180001' };

const scripts: Record<string, (results: string[], request) => object> = {
  '北京今天天气怎么样？': ([weather]) =>
    weather ? { content: `天气：${weather}` } : { toolCalls: [call('get_weather', { city: '北京' })] },
  'Two sums': (results) =>
    results.length > 0
      ? { content: results.join(' and ') }
      : { toolCalls: [call('calculate', { expression: '1+1' }), call('calculate', { expression: '2+2' })] },
  'Double the total': ([found, doubled]) => {
    if (doubled) return { content: doubled };
    return {
      toolCalls: [
        found
          ? call('calculate', { expression: `${JSON.parse(found).total} * 2` })
          : call('get_order', order),
      ],
    };
  },
  Hello: () => ({ content: 'Hello to you.' }),
  'Refund 250': ([result]) =>
    result
      ? { content: `Sorry: ${JSON.parse(result).error.code}` }
      : { toolCalls: [call('refund_order', { ...order, amount: 250 })] },
  'Count for ever': (results, { tools }) =>
    tools?.length
      ? { toolCalls: [call('calculate', { expression: `${results.length}+1` })] }
      : { content: `Got to ${results.length}.` },
};

beforeAll(async () => {
  for (const [userMessage, script] of Object.entries(scripts))
    mock.on({ userMessage }, (request) => script(resultsIn(request), request));
  mock.on(
    { userMessage: '"name":"get_order"' },
    { content: '```json\n{"keywords":["包裹","ORDER"],"examples":["我的快递到哪了"]}\n```' },
  );
  await mock.start();
  server = await startToolgate(
    await createDatabase(),
    { OPENAI_BASE_URL: `${mock.url}/v1`, OPENAI_MODEL: 'gpt-4o' },
    ['--demo'],
  );
  const apis = ['chat', 'responses'];
  await server.owner.apply({
    upstreams: apis.map((api) => ({ name: api, kind: 'model', url: `${mock.url}/v1`, api })),
    agents: apis.map((api) => ({ name: api, upstream: api, model: 'gpt-4o', maxTurns: 3 })),
    roles: [{ name: 'talker', rules: [{ decision: 'allow', agents: apis }] }],
  });
  user = await server.owner.principal('talker', ['talker', 'support']);
});
afterAll(() => mock.stop());

describe.each([
  ['chat', 'plain'],
  ['chat', 'streamed'],
  ['responses', 'plain'],
  ['responses', 'streamed'],
])('on the %s API, %s', (model, how) => {
  async function ask(content: string) {
    mock.clearRequests();
    const request = { model, messages: [{ role: 'user' as const, content }], user: '张三' };
    const { completions } = openAi(user).chat;
    const reply: any = await (how === 'plain'
      ? completions.create(request)
      : completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion());
    expect(reply.choices).toMatchObject([{ finish_reason: 'stop', message: { role: 'assistant' } }]);
    expect(reply.choices[0].message.tool_calls ?? []).toEqual([]);
    expect(new Set(mock.getRequests().map(({ path }) => path))).toEqual(
      new Set([model === 'chat' ? '/v1/chat/completions' : '/v1/responses']),
    );
    const records = (await server.owner.all(`/api/invocations?runId=${reply.toolgate.runId}`)).reverse();
    const run = (await server.owner.get(`/api/runs/${reply.toolgate.runId}`)).body;
    expect(run.tokens).toEqual({ input: reply.usage.prompt_tokens, output: reply.usage.completion_tokens });
    return { text: reply.choices[0].message.content, records, run };
  }

  test('one call', async () => {
    const { text, records } = await ask('北京今天天气怎么样？');
    expect(records).toMatchObject([
      {
        tool: 'get_weather',
        arguments: { city: '北京' },
        principal: 'talker',
        endUser: '张三',
        protocol: 'chat',
      },
    ]);
    expect(text).toBe(`天气：${JSON.stringify(records[0].result)}`);
  });

  test('parallel calls', async () => {
    const { text, run } = await ask('Two sums');
    expect([text, run.turns.map(({ calls }) => calls.length)]).toEqual([
      '{"value":2} and {"value":4}',
      [2, 0],
    ]);
  });

  test('a second call that depends on the first', async () => {
    const { text, records } = await ask('Double the total');
    expect(records.map(({ tool }) => tool)).toEqual(['get_order', 'calculate']);
    expect(JSON.parse(text).value).toBe(records[0].result.total * 2);
  });

  test('no call', async () => {
    expect(await ask('Hello')).toMatchObject({ text: 'Hello to you.', records: [] });
  });

  test('a denied call, which the model explains', async () => {
    expect(await ask('Refund 250')).toMatchObject({
      text: 'Sorry: denied',
      records: [{ status: 'refused', attempts: 0 }],
    });
  });

  test('a model that never stops', async () => {
    const { text, run } = await ask('Count for ever');
    expect([text, run.turns.map(({ offered }) => offered.length > 0)]).toEqual([
      'Got to 3.',
      [true, true, true, false],
    ]);
  });
});

test('models are the agents that the roles grant', async () => {
  const { models } = openAi(user);
  expect((await models.list()).data.map(({ id }) => id)).toEqual(['chat', 'helpdesk', 'responses']);
  expect((await models.retrieve('chat')).id).toBe('chat');
  expect((await openAi(server.owner).models.list()).data).toEqual([]);
});

const demoEnv = () => ({ TOOLGATE_URL: server.gateway, TOOLGATE_KEY: server.demoKeys['demo-support'] });

test.each(['gateway-loop', 'own-loop'])('the example %s answers from the demo', async (name) => {
  const env = {
    ...demoEnv(),
    OPENAI_BASE_URL: `${mock.url}/v1`,
    OPENAI_API_KEY: 'none',
    OPENAI_MODEL: 'gpt-4o',
  };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [join(root, `dist/examples/openai/${name}.js`)],
    { env },
  );
  expect(stdout).toMatch(/^天气：\{"city":.*\}\n$/);
});

test('toolgate chat shows calls and keeps the conversation', async () => {
  const once = await toolgate(['chat', 'Refund', '250'], demoEnv());
  expect([once.code, once.stdout]).toEqual([0, 'Sorry: denied\n']);
  expect(once.stderr).toContain('→ refund_order {"order_id":"202405180001","amount":250}: denied');

  const twice = await toolgate(['chat'], demoEnv(), 'Hello\n\nTwo sums\n');
  expect(twice.stdout).toBe('Hello to you.\n{"value":2} and {"value":4}\n');
  expect((mock.getLastRequest()!.body as any).messages[2]).toEqual({
    role: 'assistant',
    content: 'Hello to you.',
  });

  const unknown = await toolgate(['chat', '--agent', 'chat', 'Hello'], demoEnv());
  expect([unknown.code, unknown.stderr]).toEqual([1, expect.stringContaining('not_found')]);
});

test('toolgate suggest prints a patch that changes only keywords and examples', async () => {
  const env = { TOOLGATE_ADMIN_URL: server.admin, TOOLGATE_KEY: ownerKey };
  const [tool] = (await server.owner.get('/api/manifest')).body.tools.filter(
    ({ name }) => name === 'get_order',
  );
  tool.parameters.properties.line = { type: 'integer', maximum: 'BIG' };
  await server.owner.apply(
    JSON.stringify({ tools: [{ ...tool, release: 'now' }] }).replace('"BIG"', '9223372036854775807'),
  );

  const file = join(scratchFolder(), 'patch.yaml');
  writeFileSync(file, (await toolgate(['suggest', 'get_order', '--agent', 'responses'], env)).stdout);
  expect((await server.owner.get('/api/tools/get_order')).body.keywords).toEqual(tool.keywords);
  expect((await toolgate(['apply', file], env)).stdout).toMatch(
    /^~ tool get_order: updated \(keywords, examples\)\n/,
  );
  expect((await server.owner.get('/api/tools/get_order')).body).toMatchObject({
    keywords: [...tool.keywords, '包裹'],
    examples: [...tool.examples, '我的快递到哪了'],
  });
});

test('a demo without a model says how to add one', async () => {
  const bare = await startToolgate(await createDatabase(), {}, ['--demo']);
  const asking = openAi(new Client(bare, bare.demoKeys['demo-support'])).chat.completions.create({
    model: 'helpdesk',
    messages: [{ role: 'user', content: 'Hello' }],
  });
  await expect(asking).rejects.toMatchObject({
    status: 404,
    message: expect.stringContaining('OPENAI_MODEL'),
  });
});
