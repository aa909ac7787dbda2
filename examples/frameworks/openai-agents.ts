// The OpenAI Agents SDK runs the loop, with your own model, and gets its tools over MCP.
import { Agent, MCPServerStreamableHttp, run, setTracingDisabled } from '@openai/agents';

const { TOOLGATE_URL = 'http://127.0.0.1:8080', TOOLGATE_KEY, OPENAI_MODEL } = process.env;
const question = process.argv[2] ?? 'Where is order 202405180001?';

// Its traces would take your tools' arguments and results to OpenAI.
setTracingDisabled(true);
const toolgate = new MCPServerStreamableHttp({
  name: 'toolgate',
  url: `${TOOLGATE_URL}/mcp`,
  requestInit: { headers: { Authorization: `Bearer ${TOOLGATE_KEY}` } },
});
await toolgate.connect();
const { finalOutput } = await run(
  new Agent({ name: 'Support', model: OPENAI_MODEL, mcpServers: [toolgate] }),
  question,
);
console.log(finalOutput);
await toolgate.close();
