import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LLMock } from '@copilotkit/aimock';
import { createDatabase } from '../support/database.js';
import { root } from '../support/process.js';
import { startToolgate, type Server } from '../support/toolgate.js';

const mock = new LLMock({ port: 0 });
let server: Server;
let env: Record<string, string>;

beforeAll(async () => {
  // Calls the workflow by the name that it was offered under, and then repeats what came back.
  mock.addFixture({
    match: { predicate: () => true },
    response: ({ messages, tools }: any) => {
      const result = messages.find(({ role }) => role === 'tool');
      const { name } = tools.find((tool) => tool.function.name.endsWith('order_overview')).function;
      return result
        ? { content: `Found: ${JSON.stringify(result.content)}` }
        : { toolCalls: [{ name, arguments: '{"order_id":"202405180001"}' }] };
    },
  });
  await mock.start();
  const model = { OPENAI_BASE_URL: `${mock.url}/v1`, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'gpt-4o' };
  server = await startToolgate(await createDatabase(), model, ['--demo']);
  env = { ...model, TOOLGATE_URL: server.gateway, TOOLGATE_KEY: server.demoKeys['demo-support'] };
});
afterAll(() => mock.stop());

test.each([
  ['langchain.ts', 'mcp'],
  ['langgraph.ts', 'chat'],
  ['ai-sdk.ts', 'mcp'],
  ['openai-agents.ts', 'mcp'],
])('%s answers from a governed call', async (program, protocol) => {
  const from = new Date().toISOString();
  const { stdout } = await promisify(execFile)(
    process.env.NODE_24 ?? process.execPath,
    [join(root, 'examples/frameworks', program)],
    { env },
  );
  expect(stdout).toMatch(/^Found: .*电热水壶.*sunny/s);
  expect(await server.owner.all(`/api/invocations?tool=order_overview&from=${from}`)).toMatchObject([
    { principal: 'demo-support', protocol, status: 'succeeded' },
  ]);
});
