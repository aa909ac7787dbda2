// You call your own model. The gateway picks the tools and runs the calls.
// After npm start: TOOLGATE_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... node dist/examples/openai/own-loop.js '...'
import OpenAI from 'openai';

const { TOOLGATE_URL = 'http://127.0.0.1:8080', TOOLGATE_KEY, OPENAI_MODEL = '' } = process.env;
const question = process.argv[2] ?? '北京今天天气怎么样？';
const model = new OpenAI();

async function gateway<T>(path: string, body: object): Promise<T> {
  const headers = { authorization: `Bearer ${TOOLGATE_KEY}` };
  const response = await fetch(`${TOOLGATE_URL}/v1/${path}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

const { items } = await gateway<{ items: OpenAI.ChatCompletionTool[] }>('route', {
  query: question,
  format: 'openai',
});
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }];

for (let turn = 1; ; turn++) {
  // The last turn has no tools, so the model must answer.
  const tools = turn <= 8 && items.length > 0 ? items : undefined;
  const message = (await model.chat.completions.create({ model: OPENAI_MODEL, messages, tools })).choices[0]
    ?.message;
  if (!tools || !message?.tool_calls?.length) {
    console.log(message?.content);
    break;
  }
  const results = await gateway<{ messages: typeof messages }>('tool-calls', {
    tool_calls: message.tool_calls,
  });
  messages.push(message, ...results.messages);
}
