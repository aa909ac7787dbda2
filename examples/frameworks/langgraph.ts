// A graph whose one node is a Toolgate agent: the gateway picks the tools and runs the loop.
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';

const { TOOLGATE_URL = 'http://127.0.0.1:8080', TOOLGATE_KEY } = process.env;
const question = process.argv[2] ?? 'Where is order 202405180001?';

// LangChain's own retries would send a failed conversation again, with any writes that it had made.
const helpdesk = new ChatOpenAI({
  model: 'helpdesk',
  apiKey: TOOLGATE_KEY,
  configuration: { baseURL: `${TOOLGATE_URL}/v1` },
  maxRetries: 0,
});
const graph = new StateGraph(MessagesAnnotation)
  .addNode('helpdesk', async (state) => ({ messages: [await helpdesk.invoke(state.messages)] }))
  .addEdge(START, 'helpdesk')
  .compile();
const { messages } = await graph.invoke({ messages: [{ role: 'user', content: question }] });
console.log(messages.at(-1)?.text);
