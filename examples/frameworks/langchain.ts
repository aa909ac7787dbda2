// LangChain runs the loop, with your own model, and gets its tools over MCP.
import { MCPAdapter } from '@langchain/mcp-adapters';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent } from 'langchain';

const { TOOLGATE_URL = 'http://127.0.0.1:8080', TOOLGATE_KEY, OPENAI_MODEL } = process.env;
const question = process.argv[2] ?? 'Where is order 202405180001?';

const toolgate = new MCPAdapter({
  servers: { toolgate: { url: `${TOOLGATE_URL}/mcp`, headers: { Authorization: `Bearer ${TOOLGATE_KEY}` } } },
});
const agent = createAgent({
  model: new ChatOpenAI({ model: OPENAI_MODEL }),
  tools: await toolgate.listTools(),
});
const { messages } = await agent.invoke({ messages: [{ role: 'user', content: question }] });
console.log(messages.at(-1)?.text);
await toolgate.close();
