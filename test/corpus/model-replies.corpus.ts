import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { says, sse, useModel } from '../support/model.js';
import { httpTool, useToolgate } from '../support/toolgate.js';
import { json, type Handler } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);

const folder = join(process.env.CORPUS_DIR!, 'model-replies');
const weather = [['weather', { location: 'San Francisco' }]];

// By the longest start of a file's name. Read from the files.
const expected = {
  alibaba: weather,
  anthropic: [['read_file', { path: 'a.txt' }]],
  deepseek: weather,
  groq: [['weather', {}]],
  'mistral-incremental': [['webSearchTool', { query: 'current Berlin weather' }]],
  mistral: weather,
  moonshotai: [['get_weather', { city: 'Paris' }]],
  'openai-reasoning-encrypted-content.1.json': [],
  'openai-reasoning': [
    ['calculator', { a: 12, b: 7, op: 'add' }],
    ['calculator', { a: 19, b: 3, op: 'multiply' }],
    ['calculator', { a: 57, b: 10, op: 'multiply' }],
  ],
  xai: weather,
};

function repliesIn(file: string): Handler[] {
  const text = readFileSync(join(folder, file), 'utf8');
  if (file.endsWith('.json')) return [json(text)];
  if (file.endsWith('.sse'))
    return [(response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(text)];
  return text.split(/^(?=\{"type":"response.created")/m).map((reply) => sse(reply.trim().split('\n')));
}

beforeAll(() => {
  const names = new Set(Object.values(expected).flatMap((calls) => calls.map(([name]) => name as string)));
  return world.owner.apply({ tools: [...names].map((name) => httpTool(name)) });
});

test.each(readdirSync(folder).filter((file) => /\.(json|txt|sse)$/.test(file)))(
  '%s gives the right calls',
  async (file) => {
    const upstream = file.startsWith('openai') ? 'responses' : 'chat';
    model.script(...repliesIn(file), says('Done.'));
    const { text } = await model.chat(await model.agent({ upstream, retries: 0 }), {
      stream: !file.endsWith('.json'),
    });

    const [, calls] = Object.entries(expected).find(([start]) => file.startsWith(start))!;
    expect(world.upstream.requests.map(({ url, body }) => [url.slice(1), JSON.parse(body)])).toEqual(calls);
    expect(text).toContain('"finish_reason":"stop"');
    expect(model.asked).toHaveLength(calls.length + 1);
    if (/^(deepseek|xai)/.test(file))
      expect(model.asked[1].messages.at(-2).reasoning_content).toMatch(/weather|First/);
    if (file.startsWith('openai') && calls.length > 0)
      expect(model.asked[1].input).toContainEqual(
        expect.objectContaining({ type: 'reasoning', encrypted_content: expect.any(String) }),
      );
  },
);
