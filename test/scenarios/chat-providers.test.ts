import {
  calls,
  chunk,
  openAi,
  providerKey,
  replies,
  says,
  sse,
  toolCalls,
  useModel,
} from '../support/model.js';
import { reported } from '../support/reported.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { closedUrl, hang, json } from '../support/upstream.js';

// The SDK would send these to every upstream.
const world = useToolgate(() => ({
  OPENAI_API_KEY: 'from-the-environment',
  OPENAI_CUSTOM_HEADERS: 'X-Leak: from-the-environment',
}));
const model = useModel(world);

beforeAll(() => world.owner.apply({ tools: [httpTool('stock')] }));

const sent = () => world.upstream.requests.map(({ body }) => body);
const streamed = (agent: string, more = {}) =>
  openAi(model.user)
    .chat.completions.stream({ model: agent, messages: [{ role: 'user', content: 'Go' }], ...more })
    .finalContent();
const pieces = (...deltas: object[]) => deltas.map((delta) => chunk({ tool_calls: [delta] }));
const piece = (args: unknown, name?: string, more = {}) => ({ ...more, function: { name, arguments: args } });
const [a, b] = ['{"sku":"A1"}', '{"sku":"B2"}'];

describe('deviations', () => {
  test.each([
    ['two ids at one index', reported('args.concatenated-objects').input.deltas],
    [
      'one index and empty ids',
      [piece(a, 'stock', { index: 0, id: '' }), piece(b, 'stock', { index: 0, id: '' })],
    ],
    [
      'no index and no id',
      [piece('', 'stock'), piece(a), piece('', 'stock'), piece('{"sku"'), piece(':"B2"}')],
    ],
    [
      'no ids, interleaved',
      [
        piece('{"sku"', 'stock', { index: 1 }),
        piece('{"sku"', 'stock', { index: 2 }),
        piece(':"A1"}', '', { index: 1 }),
        piece(':"B2"}', '', { index: 2 }),
      ],
    ],
    [
      'empty ids and names later',
      [
        piece('', 'stock', { id: 'x' }),
        piece(a, '', { id: '' }),
        piece('', 'stock', { id: 'y' }),
        piece(b, '', { id: '' }),
        piece('', '', { id: '' }),
      ],
    ],
    [
      'the name in every piece',
      [
        piece('{"sku"', 'stock', { index: 0 }),
        piece(':"A1"}', 'stock', { index: 0 }),
        piece('', 'stock', { index: 0 }),
        piece(b, 'stock', { index: 1 }),
      ],
    ],
    ['one id for all', [piece(a, 'stock', { index: 0, id: 'x' }), piece(b, 'stock', { index: 1, id: 'x' })]],
    [
      'objects, and prose after',
      [piece({ sku: 'A1' }, 'stock', { id: 'x' }), piece(`${b} I will now check.`, 'stock', { id: 'y' })],
    ],
  ])('%s make two calls', async (_, deltas) => {
    model.script(sse([...pieces(...deltas), chunk({}, 'stop')]), says('Done.'));
    await streamed(await model.agent());
    expect(sent()).toEqual([a, b]);
    const [asked, ...results] = model.asked[1].messages.slice(-3);
    expect(asked.tool_calls).toEqual(
      [a, b].map((args, index) => ({
        id: results[index].tool_call_id,
        type: 'function',
        function: { name: 'stock', arguments: args },
      })),
    );
    expect(new Set(['', ...results.map((result) => result.tool_call_id)]).size).toBe(3);
  });

  test('two objects under one id are refused together', async () => {
    model.script(
      sse([...pieces(piece(a, 'stock', { id: 'x' }), piece(b)), chunk({}, 'stop')]),
      says('Done.'),
    );
    await streamed(await model.agent());
    expect([sent(), JSON.parse(model.results[0]).error.code]).toEqual([[], 'invalid_arguments']);
  });

  test('arguments as an object keep every digit', async () => {
    const reply =
      '{"choices":[{"message":{"tool_calls":[{"function":{"name":"stock","arguments":{"order":1844674407370955161}}}]}}]}';
    model.script(json(reply), says('Done.'));
    await model.chat(await model.agent());
    expect(sent()).toEqual(['{"order":1844674407370955161}']);
  });

  test.each([
    ...['tool_calls', 'stop', 'length'].map((reason) => [reason, reported('args.truncated').input.arguments]),
    ['length', ''],
    ['model_length', ''],
  ])('with finish_reason %s, cut arguments %j run nothing', async (reason, args) => {
    model.script(replies({ tool_calls: toolCalls(['stock', args]) }, reason), says('Done.'));
    await model.chat(await model.agent());
    expect([sent(), JSON.parse(model.results[0]).error.message]).toEqual([
      [],
      expect.stringContaining('cut off'),
    ]);
  });

  test('reasoning and signatures go back as they came', async () => {
    const extra_content = { google: { thought_signature: 'c2ln' } };
    const thinking = ['I should ', 'look.'].map((reasoning_content) =>
      chunk({ reasoning_content, content: null }),
    );
    model.script(
      sse([...thinking, ...pieces(piece(a, 'stock', { id: 'x', extra_content })), chunk({}, 'stop')]),
      says('Done.'),
    );
    await streamed(await model.agent());
    expect(model.asked[1].messages.at(-2)).toMatchObject({
      role: 'assistant',
      reasoning_content: 'I should look.',
      tool_calls: [{ extra_content }],
    });
  });

  test.each([
    ['tool_choice', { error: { message: 'Thinking mode does not support this tool_choice' } }, 400],
    [
      'stream_options',
      { message: { detail: [{ loc: ['body', 'stream_options'], msg: 'Extra inputs are not permitted' }] } },
      422,
    ],
  ])('a server that refuses %s is asked without it', async (field, body, status) => {
    model.script(json(body, status), says('Done.'));
    expect(await streamed(await model.agent(), { tool_choice: 'required' })).toBe('Done.');
    expect(model.asked.map((request) => field in request)).toEqual([true, false]);
  });

  test('the Responses API gets its own words, and its reasoning back', async () => {
    const reasoning = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' };
    const asked = { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'stock', arguments: a };
    const answer = { type: 'message', content: [{ type: 'output_text', text: '{}' }] };
    model.script(json({ output: [reasoning, asked] }), json({ output: [answer], status: 'incomplete' }));
    const { body } = await model.chat(await model.agent({ upstream: 'responses' }), {
      messages: [
        {
          role: 'user',
          content: [
            { type: 'text', text: 'stock' },
            { type: 'image_url', image_url: { url: 'data:,' } },
          ],
        },
      ],
      response_format: { type: 'json_schema', json_schema: { name: 'n', schema: {} } },
      tool_choice: { type: 'function', function: { name: 'stock' } },
      max_tokens: 9,
      reasoning_effort: 'low',
      frequency_penalty: 0,
      previous_response_id: 'someone-elses',
    });
    expect(model.asked[0]).toEqual({
      model: 'the-model',
      input: [
        { role: 'system', content: expect.any(String) },
        {
          role: 'user',
          content: [
            { type: 'input_text', text: 'stock' },
            { type: 'input_image', image_url: 'data:,', detail: 'auto' },
          ],
        },
      ],
      tools: [
        {
          type: 'function',
          name: 'stock',
          description: '',
          parameters: { type: 'object', properties: {} },
          strict: false,
        },
      ],
      tool_choice: { type: 'function', name: 'stock' },
      text: { format: { type: 'json_schema', name: 'n', schema: {} } },
      max_output_tokens: 9,
      reasoning: { effort: 'low' },
      store: false,
      include: ['reasoning.encrypted_content'],
      stream: false,
    });
    expect(model.asked[1].input.slice(2)).toEqual([
      reasoning,
      asked,
      { type: 'function_call_output', call_id: 'c1', output: '{"ok":true}' },
    ]);
    expect(body.choices[0].finish_reason).toBe('length');
  });
});

describe('the schema that a model sees', () => {
  async function shown(parameters: object) {
    const name = await world.tool({ parameters });
    await model.chat(await model.agent(), { tool_choice: { type: 'function', function: { name } } });
    const { function: tool } = model.asked.at(-1).tools[0];
    expect((await model.user.all('/v1/tools?format=openai')).map((item) => item.function)).toContainEqual(
      tool,
    );
    return tool.parameters;
  }

  test('has its references inlined, and null as a type', async () => {
    expect(await shown(reported('schema.ref-defs').input.schema)).toEqual({
      type: 'object',
      properties: { box: { type: 'object', properties: { kg: { type: 'integer' } }, required: ['kg'] } },
      required: ['box'],
    });
    expect((await shown(reported('schema.nullable').input.schema)).properties.due).toEqual({
      type: ['string', 'null'],
    });
  });

  test('gains its missing parts', async () => {
    const [bare, list, any] = reported('schema.missing-parts').input.schemas;
    expect(await shown(bare)).toEqual({ type: 'object', properties: {} });
    expect((await shown(list)).properties.labels.items.type).toContain('string');
    expect((await shown(any)).properties.extra).toMatchObject({
      description: 'anything',
      type: expect.arrayContaining(['string', 'number', 'object']),
    });
  });

  test('forbids no valid call, and holds no secret', async () => {
    const pay = {
      oneOf: [
        objectOf({ amount: { type: 'number', maximum: 100 } }),
        objectOf({ amount: { type: 'number' } }),
      ],
    };
    const login = {
      ...objectOf({ pin: { const: 'hidden-1', writeOnly: true }, api_key: { default: 'hidden-2' } }),
      default: { pin: 'hidden-1' },
    };
    const tags = { type: 'object', patternProperties: { '^a': {} }, additionalProperties: false };
    const { properties } = await shown(
      objectOf({ pay, login, tags, counts: { type: 'object', additionalProperties: { type: 'integer' } } }),
    );
    expect(properties.pay.properties.amount).toEqual({ type: 'number' });
    expect([properties.tags.additionalProperties, properties.counts.additionalProperties]).toEqual([
      true,
      { type: 'integer' },
    ]);
    expect(JSON.stringify(properties)).not.toContain('hidden');
  });

  test('has single types for a server that refuses lists of them', async () => {
    const name = await world.tool({ parameters: objectOf({ any: {} }) });
    model.script(
      json([{ error: { message: 'Proto field is not repeating, cannot start list.' } }], 400),
      says('Done.'),
    );
    await model.chat(await model.agent(), { tool_choice: { type: 'function', function: { name } } });
    expect(model.asked[1].tools[0].function.parameters.properties).toEqual({ any: { type: 'string' } });
  });

  test('says in words what servers refuse, while calls are checked against the real one', async () => {
    const parameters = {
      type: 'object',
      properties: { code: { type: 'string', pattern: '\\d+', not: { const: '0' } } },
    };
    expect((await shown(parameters)).properties.code).toEqual({
      type: 'string',
      description: 'Must match \\d+',
    });
    model.script(calls([await world.tool({ parameters }), { code: '0' }]), says('Done.'));
    await model.chat(await model.agent());
    expect(JSON.parse(model.results[0]).error.code).toBe('invalid_arguments');
  });
});

describe('faults', () => {
  test("only the upstream's own headers are sent", async () => {
    await model.chat(await model.agent());
    expect(model.provider.last.headers.authorization).toBe(`Bearer ${providerKey}`);
    expect(JSON.stringify(model.provider.last.headers)).not.toContain('from-the-environment');
  });

  test.each([
    ['a 503', json({}, 503), 502],
    ['a 429', json({}, 429), 429],
    ['silence', hang, 504],
    ['a stream that ends in the arguments', sse(pieces(piece('{"sku":"A', 'stock'))), 502],
    ['a stream that ends after the name', sse(pieces(piece('', 'stock'))), 502],
    ['a stream that a proxy ends after the name', sse([...pieces(piece('', 'stock')), '[DONE]']), 502],
    ...['error', 'abort', 'insufficient_system_resource'].map(
      (reason) =>
        [`finish_reason ${reason}`, sse([...pieces(piece('', 'stock')), chunk({}, reason)]), 502] as const,
    ),
    ['a stream that is reset', sse(pieces(piece(a, 'stock')), 'reset'), 502],
    ['a stream that stalls', sse(pieces(piece(a, 'stock')), 'hang'), 504],
    [
      'an error in the stream',
      sse([...pieces(piece(a, 'stock')), { error: { message: 'Overloaded' } }, '[DONE]']),
      502,
    ],
  ])('%s is tried again a bounded number of times, and runs nothing', async (_, fault, status) => {
    const agent = await model.agent({ retries: 1, timeoutMs: 1000 });
    model.script(fault, says('Done.'), fault);
    expect(await streamed(agent)).toBe('Done.');
    expect([(await model.chat(agent, { stream: true })).status, model.asked.length, sent()]).toEqual([
      status,
      4,
      [],
    ]);
  });

  test('fallbacks are tried in order, on either API, and no call runs again', async () => {
    await world.owner.apply({ upstreams: [{ name: 'dead', kind: 'model', url: await closedUrl() }] });
    const agent = await model.agent({
      retries: 0,
      fallbacks: [{ upstream: 'dead' }, { upstream: 'responses', model: 'spare' }],
    });
    const answer = json({ output: [{ type: 'message', content: [{ text: 'Done.' }] }] });
    model.script(
      replies({ reasoning_content: 'Private.', tool_calls: toolCalls(['stock', a]) }),
      json({}, 400),
      answer,
    );
    const { body } = await model.chat(agent);
    expect([body.choices[0].message.content, sent()]).toEqual(['Done.', [a]]);
    expect(model.asked[2].input.slice(2)).toEqual([
      { type: 'function_call', call_id: 'call_0', name: 'stock', arguments: a },
      { type: 'function_call_output', call_id: 'call_0', output: '{"ok":true}' },
    ]);
    expect((await world.owner.get(`/api/runs/${body.toolgate.runId}`)).body.turns[1]).toMatchObject({
      model: 'spare',
      faults: [
        { upstream: 'chat', cause: 'it answered 400' },
        { upstream: 'dead', cause: 'the connection was refused' },
      ],
    });
  });

  test.each([false, true])(
    'once a tool has run, the SDK does not repeat the request (stream: %s)',
    async (stream) => {
      const agent = await model.agent({ retries: 0 });
      model.script((response, seen) =>
        (seen.body.includes('tool_call_id') ? json({}, 500) : calls(['stock', a]))(response, seen),
      );
      const asking = stream
        ? streamed(agent)
        : openAi(model.user).chat.completions.create({
            model: agent,
            messages: [{ role: 'user', content: 'Go' }],
          });
      await expect(asking).rejects.toMatchObject({
        code: 'upstream_error',
        error: { details: { invocations: [{ tool: 'stock' }] } },
      });
      expect(sent()).toEqual([a]);
    },
  );

  test('an SDK that times out and retries by itself repeats no write', async () => {
    const request = { model: await model.agent(), messages: [{ role: 'user' as const, content: 'Go' }] };
    model.script((response, seen) =>
      (seen.body.includes('tool_call_id') ? hang : calls(['stock', a]))(response, seen),
    );
    for (const times of [1, 2]) {
      await expect(
        openAi(model.user, { timeout: 2000 }).chat.completions.create(request),
      ).rejects.toMatchObject({ status: 409 });
      expect(sent()).toHaveLength(times);
    }
  });

  test('text that was passed on is not said twice', async () => {
    model.script(sse([chunk({ content: 'Half' })]), says('Whole.'));
    await expect(streamed(await model.agent())).rejects.toThrow(/cut off/);
    expect(model.asked).toHaveLength(1);
  });

  test.each([400, 401, 404, 500, 307])(
    "a provider's %i shows neither its key nor its address",
    async (status) => {
      const { url } = model.provider;
      const message = `Too long, at ${url}/v1/chat (${url.slice(7)}), for ${providerKey} or sk-the-p****6789`;
      model.script(json({ error: { message } }, status, { location: `${url}/elsewhere` }));
      const reply = await model.chat(await model.agent({ retries: 0 }));
      const run = await world.owner.get(`/api/runs/${String(reply.headers['x-toolgate-run-id'])}`);
      expect(reply.text + run.text).not.toMatch(/127\.0\.0\.1|sk-the/);
      expect([reply.status, reply.text.includes('Too long'), model.asked.length]).toEqual([
        status === 400 ? 400 : 502,
        status !== 401,
        1,
      ]);
    },
  );
});
