import OpenAI from 'openai';
import type { Client, useToolgate } from './toolgate.js';
import { inTurn, json, Upstream, type Handler } from './upstream.js';

export const openAi = (client: Client, options = {}) =>
  new OpenAI({ baseURL: `${client.server.gateway}/v1`, apiKey: client.key, ...options });

/** Events as a provider streams them. A string is sent as it is. */
export const sse =
  (events: unknown[], ending: 'end' | 'reset' | 'hang' = 'end'): Handler =>
  (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const text = events
      .map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`)
      .join('');
    response.write(text, () =>
      ending === 'end' ? response.end() : ending === 'reset' && response.destroy(),
    );
  };

export const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ delta, finish_reason }],
});

/** A Chat Completions reply, streamed where the request asks for that. */
export const replies =
  (message: object, finish_reason = 'stop'): Handler =>
  (response, seen) => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 2,
      total_tokens: 12,
      prompt_tokens_details: { cached_tokens: 3 },
    };
    const handler = JSON.parse(seen.body).stream
      ? sse([chunk(message), chunk({}, finish_reason), { choices: [], usage }, '[DONE]'])
      : json({ choices: [{ message: { role: 'assistant', ...message }, finish_reason }], usage });
    return handler(response, seen);
  };

export const says = (content: string) => replies({ content });

export const toolCalls = (...asked: [name: string, args: unknown][]) =>
  asked.map(([name, args], index) => ({
    id: `call_${index}`,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }));

export const calls = (...asked: [name: string, args: unknown][]) =>
  replies({ tool_calls: toolCalls(...asked) }, 'tool_calls');

export const providerKey = 'sk-the-providers-key-0123456789';

/** For a test file: a scripted provider behind the upstreams `chat` and `responses`, and a user of every agent and tool. */
export function useModel(world: ReturnType<typeof useToolgate>) {
  let agents = 0;
  const model = {
    provider: undefined as unknown as Upstream,
    user: undefined as unknown as Client,
    script: (...handlers: Handler[]) => void (model.provider.handler = inTurn(...handlers)),
    /** The bodies that the provider got. */
    get asked() {
      return model.provider.requests.map(({ body }) => JSON.parse(body));
    },
    /** What the tools answered, as of the last request. */
    get results() {
      return model.asked
        .at(-1)
        .messages.filter(({ role }) => role === 'tool')
        .map(({ content }) => content);
    },
    async agent(more: object = {}) {
      const name = `agent_${++agents}`;
      await world.owner.apply({ agents: [{ name, upstream: 'chat', model: 'the-model', ...more }] });
      return name;
    },
    chat: (agent: string, more: object = {}, client: Client = model.user, headers = {}) =>
      client.post(
        '/v1/chat/completions',
        { model: agent, messages: [{ role: 'user', content: 'Go' }], ...more },
        headers,
      ),
  };
  beforeAll(async () => {
    model.provider = await Upstream.start();
    const headers = { Authorization: `Bearer ${providerKey}` };
    const url = `${model.provider.url}/v1`;
    await world.owner.apply({
      upstreams: ['chat', 'responses'].map((api) => ({ name: api, kind: 'model', url, api, headers })),
    });
    model.user = await world.owner.withRules('user', [{ decision: 'allow', tools: ['*'], agents: ['*'] }]);
  });
  beforeEach(() => {
    model.provider.reset();
    model.script(says('Done.'));
  });
  afterAll(() => model.provider.close());
  return model;
}

export type Asked = [name: string, args: unknown];

/**
 * A model that keeps no state, so that many runs can share it. The user's message lists the calls to make, one in each
 * turn. Its last reply lists what the tools answered.
 */
export const obedient: Handler = (response, seen) => {
  const { messages, tools } = JSON.parse(seen.body);
  const asked: Asked[] = JSON.parse(messages.find(({ role }) => role === 'user').content);
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  const next = tools && asked[results.length];
  return (next ? calls(next) : says(JSON.stringify(results)))(response, seen);
};

/** Has an agent whose model is `obedient` make these calls. `results` is what its model was told. */
export async function runCalls(client: Client, agent: string, asked: Asked[], headers = {}) {
  const messages = [{ role: 'user', content: JSON.stringify(asked) }];
  const { body } = await client.post('/v1/chat/completions', { model: agent, messages }, headers);
  return {
    error: body.error,
    results: JSON.parse(body.choices?.[0].message.content ?? '[]') as string[],
    ids: (body.toolgate?.invocations ?? []).map(({ id }) => id) as string[],
  };
}
