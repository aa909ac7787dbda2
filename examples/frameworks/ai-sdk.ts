// The Vercel AI SDK runs the loop, with your own model, and gets its tools over MCP.
import { createMCPClient } from '@ai-sdk/mcp';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs } from 'ai';

const {
  TOOLGATE_URL = 'http://127.0.0.1:8080',
  TOOLGATE_KEY,
  OPENAI_BASE_URL = 'https://api.openai.com/v1',
  OPENAI_API_KEY,
  OPENAI_MODEL = '',
} = process.env;
const question = process.argv[2] ?? 'Where is order 202405180001?';

const toolgate = await createMCPClient({
  transport: {
    type: 'http',
    url: `${TOOLGATE_URL}/mcp`,
    headers: { Authorization: `Bearer ${TOOLGATE_KEY}` },
  },
});
const provider = createOpenAICompatible({
  name: 'provider',
  baseURL: OPENAI_BASE_URL,
  apiKey: OPENAI_API_KEY,
});
const { text } = await generateText({
  model: provider(OPENAI_MODEL),
  tools: await toolgate.tools(),
  stopWhen: stepCountIs(8),
  prompt: question,
});
console.log(text);
await toolgate.close();
