// The gateway picks the tools, calls the model and runs the calls.
// After npm start: TOOLGATE_KEY=... node dist/examples/openai/gateway-loop.js 'Where is order 202405180001?'
import OpenAI from 'openai';

const { TOOLGATE_URL = 'http://127.0.0.1:8080', TOOLGATE_KEY } = process.env;
const client = new OpenAI({ baseURL: `${TOOLGATE_URL}/v1`, apiKey: TOOLGATE_KEY ?? '' });

const stream = client.chat.completions.stream({
  model: 'helpdesk',
  messages: [{ role: 'user', content: process.argv[2] ?? '北京今天天气怎么样？' }],
});
await stream.on('content', (text) => process.stdout.write(text)).done();
console.log();
