import { reported } from '../support/reported.js';
import { objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

describe('reported faults', () => {
  test.each(['args.trailing-comma', 'args.code-fence', 'args.empty-string', 'args.number-as-string'])(
    '%s',
    async (kind) => {
      const { input, expected } = reported(kind);
      const { body } = await world.caller.invoke(
        await world.tool({ parameters: input.schema }),
        input.arguments,
      );
      expect(body.status).toBe('succeeded');
      expect(JSON.parse(world.upstream.last.body)).toEqual(expected.call);
      const record = await world.owner.record(body.id);
      expect(record.arguments).toEqual(expected.call);
      expect(record.repairs).toHaveLength(1);
    },
  );

  test('args.truncated, wherever the cut falls', async () => {
    const { input } = reported('args.truncated');
    const tool = await world.tool({ parameters: input.schema });
    const whole = `${input.arguments}", "n": [12.5, true, null, {"k": "\\u4e2d"}]}`;
    const cuts = Array.from({ length: whole.length - 1 }, (_, index): [string, string] => [
      tool,
      whole.slice(0, index + 1),
    ]);
    for (const { content } of await world.caller.toolCalls(cuts)) {
      expect(JSON.parse(content).error).toMatchObject({
        code: 'invalid_arguments',
        message: expect.stringContaining('cut off'),
      });
    }
    expect(world.upstream.requests).toEqual([]);
  });

  test('args.big-integer keeps its digits to the upstream, into the record and back', async () => {
    const { input, expected } = reported('args.big-integer');
    const tool = await world.tool({ parameters: input.schema });
    world.upstream.handler = (response, { body }) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(body);
    const digits = expected.upstream_text_contains;
    for (const args of [
      JSON.stringify(input.arguments),
      input.arguments,
      `{"order":"${digits}"}`,
      `"{order: ${digits},}"`,
    ]) {
      const answer = await world.caller.post(`/v1/tools/${tool}/invoke`, `{"arguments":${args}}`);
      expect(world.upstream.last.body).toBe(`{"order":${digits}}`);
      expect(answer.text).toContain(`"result":{"order":${digits}}`);
      const { text } = await world.owner.get(`/api/invocations/${answer.body.id}`);
      expect(text).toContain(`"arguments":{"order":${digits}}`);
      expect(text).toContain(`"result":{"order":${digits}}`);
    }
    expect((await world.caller.toolCalls([[tool, input.arguments]]))[0].content).toBe(`{"order":${digits}}`);
  });
});

describe('repair', () => {
  const parameters = objectOf({
    text: { type: 'string' },
    count: { type: 'integer' },
    price: { type: 'number' },
    flag: { type: 'boolean' },
    tags: { type: 'array', items: { type: 'integer' } },
    box: objectOf({ kg: { type: 'number' }, note: { type: 'string' } }),
    mode: { type: 'string', enum: ['none', 'all'] },
    day: { type: 'string', format: 'date' },
    either: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
    loose: { type: ['string', 'number'] },
    free: {},
  });
  let tool: string;
  beforeAll(async () => {
    tool = await world.tool({ parameters });
  });

  test.each([
    [
      `{text: 'it\\'s', /* why */ count: +0x10, price: .5} // done`,
      { text: "it's", count: 16, price: 0.5 },
      ['unquoted_key', 'single_quotes', 'json5_escape', 'comment', 'json5_number'],
    ],
    [`{'flag': True, 'either': None}`, { flag: true, either: null }, ['single_quotes', 'python_literal']],
    ['{"text"："你好，世界"，"count"：2}', { text: '你好，世界', count: 2 }, ['full_width_punctuation']],
    ['{"text":"two\nlines"}', { text: 'two\nlines' }, ['raw_control_character']],
    ['{"count":1}\nI have called the tool.', { count: 1 }, ['trailing_prose']],
    [
      'Here you go:\n```\n{"text":"a ``` b"}\n```\nDone.',
      { text: 'a ``` b' },
      ['code_fence', 'trailing_prose'],
    ],
    [JSON.stringify('{"count":1}'), { count: 1 }, ['double_encoded']],
    [
      '{"flag":"false","price":"２５.5","either":"7"}',
      { flag: false, price: 25.5, either: 7 },
      ['boolean_from_string', 'number_from_string'],
    ],
    ['{"text":202405180001}', { text: '202405180001' }, ['string_from_number']],
    [
      '{"tags":"[\\"1\\", 2]","box":"{\\"kg\\":\\"3\\"}"}',
      { tags: [1, 2], box: { kg: 3 } },
      ['json_from_string', 'number_from_string'],
    ],
    [
      '{"count":null,"day":"","mode":"N/A","box":{"kg":"None"},"text":""}',
      { box: {}, text: '' },
      ['filler_dropped'],
    ],
    [
      '{"loose":"25","free":"true","text":"null","count":"1"}',
      { loose: '25', free: 'true', text: 'null', count: 1 },
      ['number_from_string'],
    ],
  ])('mends %j', async (written, sent, kinds) => {
    const { body } = await world.caller.invoke(tool, written);
    expect(body.status).toBe('succeeded');
    expect(JSON.parse(world.upstream.last.body)).toEqual(sent);
    const record = await world.owner.record(body.id);
    expect(record.arguments).toEqual(sent);
    expect(new Set(record.repairs.map((repair) => repair.kind))).toEqual(new Set(kinds));
  });

  test.each([
    ['{"count":1}{"count":2}', 'more JSON follows'],
    ['{"count":1}, "price": 2}', 'more JSON follows'],
    ['```json\n{"count":1}\n```\nor\n```json\n{"count":2}\n```', 'more JSON follows'],
    ['{"count":1,"count":1}', 'count appears twice'],
    ['{"box":{"kg":1,"k\\u0067":2}}', 'box.kg appears twice'],
    ['{"price":50,"Price":9999}', 'Price: differs from price only in case'],
    ['{"box":{"\u212Ag":9}}', 'differs from kg only in case'],
    ['{"colour":"red"}', 'colour: is not a known argument'],
    ['{"price":"1,000"}', 'price: must be a number, not a string'],
    ['{"count":"007"}', 'count: must be an integer'],
    ['{"count":"2.5"}', 'count: must be an integer'],
    ['{"count":9007199254740993.5}', 'count: must be an integer, not a fraction'],
    ['{"text":1.10}', 'text: must be a string'],
    ['{"flag":1}', 'flag: must be true or false'],
    ['{"mode":"None"}', 'mode: must be one of "none", "all"'],
    ['{"tags":[1,null]}', 'tags[1]: must be an integer'],
    ['{"day":"31/01/2027"}', 'day: must be in the format "date", as in 2027-01-31'],
    ['{"text":"C:\\dir"}', 'backslash'],
    ['{"text":"D:\\videos"}', 'backslash'],
    ['{"text":"C:\\x64"}', 'backslash'],
    ['{"price":NaN}', 'expected a value'],
    ['{"price":1e999999}', 'digits'],
    ['[{"count":1}]', 'must be one JSON object'],
  ])('refuses %j', async (written, cause) => {
    const { status, body } = await world.caller.invoke(tool, written);
    expect([status, body.status, body.error.code]).toEqual([422, 'refused', 'invalid_arguments']);
    expect(body.error.message).toContain(cause);
    expect(world.upstream.requests).toEqual([]);
    expect(await world.owner.record(body.id)).toMatchObject({
      status: 'refused',
      reason: 'invalid_arguments',
    });
  });

  test('filler is dropped where only another branch requires the argument', async () => {
    const either = {
      ...objectOf({ id: { type: 'string' }, email: { type: 'string' } }),
      oneOf: [{ required: ['id'] }, { required: ['email'] }],
    };
    await world.caller.invoke(await world.tool({ parameters: either }), { id: '1', email: null });
    expect(world.upstream.last.body).toBe('{"id":"1"}');
  });

  test('many values are mended, and too many are refused as such', async () => {
    const rows = await world.tool({
      parameters: {
        ...objectOf({ rows: { type: 'array', items: { $ref: '#/$defs/row' } } }),
        $defs: { row: objectOf({ x: { type: 'integer' } }) },
      },
    });
    expect((await world.caller.invoke(rows, { rows: Array(2000).fill({ x: '1' }) })).status).toBe(200);
    expect(
      (await world.caller.invoke(rows, { rows: Array(90_000).fill({ x: '1' }) })).body.error.message,
    ).toContain('take too long');
  });

  test('a repeated key is refused in an object too', async () => {
    const { status, body } = await world.caller.post(
      `/v1/tools/${tool}/invoke`,
      '{"arguments":{"price":50,"price":9999}}',
    );
    expect([status, body.error.code]).toEqual([422, 'invalid_arguments']);
  });

  test('one refusal names every bad argument, and filler never stands in for a required one', async () => {
    const strict = await world.tool({
      parameters: objectOf(
        { id: { type: 'string' }, size: { type: 'integer', maximum: 9 }, unit: { enum: ['g', 'kg'] } },
        ['id', 'unit'],
      ),
    });
    const { body } = await world.caller.invoke(strict, { id: null, size: 10, extra: 1 });
    expect(body.error.details.problems.toSorted((a, b) => a.path.localeCompare(b.path))).toEqual([
      { path: 'extra', message: 'is not a known argument; leave it out (known: id, size, unit)' },
      { path: 'id', message: 'must be a string, not null' },
      { path: 'size', message: 'must be at most 9' },
      { path: 'unit', message: 'is required, and must be one of "g", "kg"' },
    ]);
  });
});

describe('hostile input', () => {
  test('undeclared arguments pass only where the schema lists none or allows more', async () => {
    const a = { a: { type: 'string' } };
    for (const more of [
      { properties: {} },
      { properties: a, additionalProperties: true },
      { properties: a, patternProperties: { '^x_': {} } },
    ]) {
      const tool = await world.tool({ parameters: { type: 'object', ...more } });
      expect((await world.caller.invoke(tool, { x_1: 1 })).status).toBe(200);
    }
  });

  test('__proto__, NUL and lone surrogates are data, harm no neighbour, and are recorded', async () => {
    const tool = await world.tool();
    const odd = [
      '{"__proto__":{"admin":true},"constructor":"Ferrari"}',
      '{"a":"x\\u0000y","\\u0000":1}',
      '{"a":"\\ud800","\\udfff":1}',
      '{"a":1}',
    ];
    world.upstream.handler = (response, { body }) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(body);
    const answers = await Promise.all(
      odd.map((args) => world.caller.post(`/v1/tools/${tool}/invoke`, `{"arguments":${args}}`)),
    );
    expect(world.upstream.requests.map(({ body }) => body).sort()).toEqual(odd.toSorted());
    for (const [index, { body }] of answers.entries()) {
      const { text } = await world.owner.get(`/api/invocations/${body.id}`);
      expect(text).toContain(`"arguments":${odd[index]}`);
      expect(text).toContain(`"result":${odd[index]}`);
    }
  });

  test('so is a tool name that Postgres cannot hold', async () => {
    const [{ content }] = await world.caller.toolCalls([[`a\0\ud800${'x'.repeat(9000)}`, {}]]);
    expect((await world.owner.record(JSON.parse(content).id)).tool).toMatch(/^a\\u0000\\ud800x+…$/);
  });

  test('arguments pass at 1 MiB, and are refused past their limits', async () => {
    const tool = await world.tool();
    const sized = (bytes: number) => ({ a: 'x'.repeat(bytes - '{"a":""}'.length) });
    expect((await world.caller.invoke(tool, sized(2 ** 20))).status).toBe(200);
    const refusals = [
      [await world.caller.invoke(tool, sized(2 ** 20 + 1)), 413, 'larger than 1 MiB'],
      [await world.caller.invoke(tool, sized(2 ** 23)), 413, 'larger than 8 MiB'],
      [await world.caller.invoke(tool, `{"a":${'['.repeat(100_000)}`), 422, 'deeper than 64'],
      [
        await world.caller.post(`/v1/tools/${tool}/invoke`, `{"arguments":{"a":${'['.repeat(100_000)}`),
        400,
        'deeper than',
      ],
      [
        await world.caller.post(`/v1/tools/${tool}/invoke`, '{"arguments":{"a":1,}}'),
        400,
        'line 1, column 21',
      ],
      [await world.caller.post(`/v1/tools/${tool}/invoke`, { args: {} }), 400, 'args: is an unknown field'],
    ] as const;
    for (const [{ status, body }, expected, cause] of refusals) {
      expect([status, body.error.message]).toEqual([expected, expect.stringContaining(cause)]);
    }
    expect(world.upstream.requests).toHaveLength(1);
  });

  // Each of these would run for years, or minutes, if it were done the obvious way.
  test('no schema lets a caller stall the process', async () => {
    const branch = (op: string) => objectOf({ of: { $ref: '#/$defs/node' }, op: { const: op } }, ['op']);
    const tool = await world.tool({
      parameters: {
        ...objectOf({
          nested: { type: 'string', pattern: '^(a+)+$' },
          wide: { type: 'string', pattern: '[ab]*a[ab]{900}c' },
          tree: { $ref: '#/$defs/node' },
          set: { type: 'array', uniqueItems: true },
          mail: { type: 'string', format: 'email' },
        }),
        $defs: { node: { anyOf: [branch('and'), branch('or'), branch('not')] } },
      },
    });
    const tree = Array.from({ length: 50 }).reduce((of) => ({ of, op: 'not' }), { op: 'other' });
    for (const args of [
      { nested: `${'a'.repeat(5000)}!` },
      { wide: 'ab'.repeat(400_000) },
      { tree },
      { mail: `a@${'a'.repeat(900_000)}` },
    ]) {
      expect((await world.caller.invoke(tool, args)).status).toBe(422);
    }
    expect(
      (await world.caller.invoke(tool, { set: Array.from({ length: 100_000 }, (_, n) => [n]) })).status,
    ).toBe(200);
  });
});
