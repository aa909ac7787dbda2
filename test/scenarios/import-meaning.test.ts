import { mcpClient } from '../support/mcp.js';
import { reported } from '../support/reported.js';
import { objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

let upstreams = 0;
async function imported(document: object, path = '') {
  const name = `api${++upstreams}`;
  await world.owner.apply({ upstreams: [{ name, url: world.upstream.url + path }] });
  return (await world.owner.post(`/api/upstreams/${name}/import`, { document })).body;
}

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const [number, text] = [{ type: 'number' }, { type: 'string' }];

async function taking(schema: object, schemas = {}, parameters: object[] = []): Promise<string> {
  const post = { parameters, requestBody: { content: { 'application/json': { schema } } } };
  const report = await imported({ openapi: '3.0.3', paths: { '/': { post } }, components: { schemas } });
  expect([report.error, report.skipped]).toEqual([undefined, []]);
  return report.tools[0].name;
}

/** Those of the bodies that reach the upstream. */
async function passed(tool: string, bodies: unknown[]) {
  world.upstream.reset();
  for (const body of bodies) await world.caller.invoke(tool, { body });
  return world.upstream.requests.map(({ body }) => JSON.parse(body));
}

describe('oneOf', () => {
  const [amount, percent, both] = [{ amount: 1 }, { percent: 100 }, { amount: 1, percent: 100 }];
  const only = (name: string, more = {}) => ({ ...objectOf({ [name]: number }, [name]), ...more });
  const tagged = (kind: string, name: string) =>
    objectOf({ kind: { enum: [kind] }, [name]: number }, ['kind']);

  const under = (schema: object) => objectOf({ refund: schema }, ['refund']);
  const listOf = (items: object) => ({ type: 'array', items });
  const unfit = { amount: 1, percent: '100%' };

  test.each([
    [
      'a value that the other branch refuses',
      { oneOf: [only('amount'), objectOf({ percent: { ...number, maximum: 100 } }, ['percent'])] },
      [amount, percent],
      [unfit, { amount: 1, percent: '100' }, { amount: 1, percent: 1000 }],
    ],
    [
      'names further down',
      { oneOf: [under(only('amount')), under(only('percent'))] },
      [{ refund: amount }, { refund: percent }],
      [{ refund: both }, { refund: unfit }],
    ],
    [
      'names in items',
      { oneOf: [listOf(only('amount')), listOf(only('percent'))] },
      [[amount], [percent], []],
      [[both], [amount, unfit]],
    ],
    [
      'names that the parent declares too',
      {
        ...objectOf({ amount: number, percent: number, note: text }),
        oneOf: [objectOf({ amount: number }), objectOf({ percent: number })],
      },
      [{ ...amount, note: 'a' }, percent],
      [both],
    ],
    [
      'a branch that names nothing',
      { oneOf: [only('amount'), only('percent'), { type: 'object' }] },
      [amount, percent, { other: 1 }],
      [both, unfit],
    ],
    [
      'a branch that is a union',
      { oneOf: [{ oneOf: [only('amount'), only('cents')] }, only('percent')] },
      [amount, { cents: 1 }, percent],
      [both, unfit],
    ],
    [
      'names in a recursive schema',
      { oneOf: ['amount', 'percent'].map((name) => objectOf({ [name]: number, next: ref('Body') })) },
      [{ ...amount, next: percent }],
      [{ next: { next: both } }],
    ],
    ['required names', { oneOf: [only('amount'), only('percent')] }, [amount, percent], [both, {}]],
    [
      'required names alone',
      {
        ...objectOf({ amount: number, percent: number }),
        oneOf: [{ required: ['amount'] }, { required: ['percent'] }],
      },
      [amount, percent],
      [both],
    ],
    [
      'optional names',
      { oneOf: [objectOf({ amount: number }), objectOf({ percent: number })] },
      [amount, percent, {}],
      [both],
    ],
    [
      'nullable branches',
      { oneOf: [only('amount', { nullable: true }), only('percent', { nullable: true })] },
      [amount, percent],
      [both],
    ],
    [
      'two branches that overlap, beside a third',
      { oneOf: [only('amount'), objectOf({ amount: number, note: text }, ['amount']), only('percent')] },
      [amount, { amount: 1, note: 'a' }, percent],
      [both],
    ],
    [
      'a branch that extends another',
      { oneOf: [only('amount'), objectOf({ amount: number, percent: number }, ['amount', 'percent'])] },
      [amount, both],
      [percent],
    ],
    [
      'tags',
      { oneOf: [tagged('a', 'amount'), tagged('p', 'percent')] },
      [{ kind: 'a', ...both }],
      [{ kind: 'x' }],
    ],
    [
      'a discriminator without values',
      {
        discriminator: { propertyName: 'kind' },
        oneOf: ['amount', 'percent'].map((name) =>
          objectOf({ kind: text, amount: number, percent: number }, ['kind', name]),
        ),
      },
      [{ kind: 'a', ...both }],
      [{ kind: 'a' }],
    ],
    ['numbers that overlap', { oneOf: [{ type: 'integer' }, number] }, [1, 1.5], [[]]],
    [
      'patterns that only the upstream can check',
      {
        oneOf: [
          { ...text, pattern: '^(?=a)' },
          { ...text, pattern: '^(?!a)' },
        ],
      },
      ['a'],
      [[]],
    ],
  ])('with %s', async (_, schema, valid, invalid) => {
    expect(await passed(await taking(ref('Body'), { Body: schema }), [...invalid, ...valid])).toEqual(valid);
  });

  test('a long union of overlapping branches still imports', async () => {
    const branch = (n: number) =>
      objectOf(Object.fromEntries('abcdefgh'.split('').map((name) => [name + n, number])));
    const tool = await taking({ oneOf: Array.from({ length: 60 }, (_, n) => branch(n)) });
    expect(
      await passed(tool, [
        { a1: 1, a2: 1 },
        { a59: 1, b59: 1 },
      ]),
    ).toEqual([{ a59: 1, b59: 1 }]);
  });

  test('a mix of forms is explained', async () => {
    const tool = await taking({ oneOf: [objectOf({ amount: number }), objectOf({ percent: number })] });
    expect((await world.caller.invoke(tool, { body: both })).body.error.message).toContain(
      'mixes the properties',
    );
  });
});

describe('readOnly', () => {
  const schemas = {
    Flag: { type: 'boolean', readOnly: true },
    Named: objectOf({ name: text, is_admin: { type: 'boolean' } }, ['name', 'is_admin']),
    User: objectOf({ name: text, is_admin: ref('Flag'), boss: ref('User') }, ['is_admin']),
  };
  const user = (flag: object) => objectOf({ name: text, is_admin: flag });

  test.each([
    ['inline', user({ readOnly: true })],
    ['behind a reference', ref('User')],
    ['beside a reference', user({ ...ref('Named'), readOnly: true })],
    ['behind allOf', user({ allOf: [ref('Flag')] })],
    ['that may be null', user({ oneOf: [ref('Flag'), { type: 'null' }] })],
    [
      'that a shared part requires',
      { allOf: [ref('Named'), user(ref('Flag')), { properties: { other: ref('Named') } }] },
    ],
    ['in one branch of an anyOf', { anyOf: [ref('User'), objectOf({ team: text })] }],
    ['in one branch of a oneOf', { required: ['is_admin'], oneOf: [ref('User'), { required: ['name'] }] }],
    ['in a branch of a branch', { anyOf: [{ anyOf: [ref('User'), text] }, { type: 'object' }] }],
    ['in every branch', { required: ['is_admin'], anyOf: [ref('User'), user(ref('Flag'))] }],
  ])('a property %s is refused at any depth', async (_, schema) => {
    const tool = await taking(objectOf({ one: schema, many: { type: 'array', items: schema } }), schemas);
    const placed = (value: object) => [{ one: value }, { many: [value] }];
    const bad = [{ is_admin: true }, { IS_ADMIN: true }].flatMap((flag) => placed({ name: 'a', ...flag }));
    expect(await passed(tool, [...bad, ...placed({ name: 'a' })])).toEqual(placed({ name: 'a' }));
  });

  test('another branch does not let it through further down', async () => {
    const other = objectOf({ team: text }, ['team']);
    const tool = await taking(
      { oneOf: [objectOf({ users: { type: 'array', items: ref('User') } }), other] },
      schemas,
    );
    const either = await taking({ anyOf: [ref('User'), other] }, schemas);
    const flag = { is_admin: true };
    const good = { team: 'x', boss: { name: 'a' } };
    expect(await passed(tool, [{ team: 'x', users: [flag] }, { users: [{}] }])).toEqual([{ users: [{}] }]);
    expect(
      await passed(either, [{ team: 'x', ...flag }, { team: 'x', boss: { boss: { boss: flag } } }, good]),
    ).toEqual([good]);
  });

  test('a branch that declares it as writable takes it', async () => {
    const body = { name: 'a', is_admin: true };
    expect(await passed(await taking({ anyOf: [ref('User'), ref('Named')] }, schemas), [body])).toEqual([
      body,
    ]);
  });

  test('it is offered on no protocol, and its refusal says what to do', async () => {
    const tool = await taking(ref('User'), schemas);
    const lists = [
      (await world.caller.get('/v1/tools?limit=100')).body,
      (await world.caller.get('/v1/tools?limit=100&format=openai')).body,
      await (await mcpClient('v2', world.caller)).listTools(),
    ];
    for (const list of lists) {
      const entry = (list.items ?? list.tools).find((found) => (found.function ?? found).name === tool);
      expect([/boss/.test(JSON.stringify(entry)), /is_admin/.test(JSON.stringify(entry))]).toEqual([
        true,
        false,
      ]);
    }
    expect(
      (await world.caller.invoke(tool, { body: { boss: { is_admin: true } } })).body.error.message,
    ).toContain('body.boss.is_admin: cannot be set; leave it out');
  });

  test('no object in a form spells it out', async () => {
    const content = { 'application/x-www-form-urlencoded': { schema: ref('User') } };
    const { tools } = await imported({
      openapi: '3.0.3',
      paths: { '/': { post: { requestBody: { content } } } },
      components: { schemas },
    });
    for (const other of [{ is_admin: true }, { page: 1 }])
      await world.caller.invoke(tools[0].name, { body: { other } });
    expect(world.upstream.requests.map(({ body }) => body)).toEqual(['page=1']);
  });

  test("a parameter may use a read-only property's schema", async () => {
    const tool = await taking({}, schemas, [{ name: 'admins', in: 'query', schema: ref('Flag') }]);
    await world.caller.invoke(tool, { admins: true });
    expect(world.upstream.last.url).toBe('/?admins=true');
  });
});

test('closed classes that inherit stay closed as a whole', async () => {
  const closed = (name: string) => ({ properties: { [name]: number }, additionalProperties: false });
  const tool = await taking(objectOf({ child: ref('Child'), last: ref('Grandchild'), base: ref('Base') }), {
    Base: closed('a'),
    Child: { allOf: [ref('Base')], ...closed('b') },
    Grandchild: { allOf: [ref('Child'), closed('c')] },
  });
  const valid = { base: { a: 1 }, child: { a: 1, b: 2 }, last: { a: 1, b: 2, c: 3 } };
  expect(
    await passed(tool, [{ child: { c: 3 } }, { base: { b: 2 } }, { last: { role: 'admin' } }, valid]),
  ).toEqual([valid]);
});

test('a password beside a reference is masked', async () => {
  const tool = await taking(objectOf({ word: { ...ref('Text'), format: 'password' } }), { Text: text });
  const { id } = (await world.caller.invoke(tool, { body: { word: 'open-sesame' } })).body;
  const record = JSON.stringify(await world.owner.record(id));
  expect([record.includes('"word"'), record.includes('open-sesame')]).toEqual([true, false]);
});

test('int-or-string takes both types, unrepaired', async () => {
  const { input, expected } = reported('openapi.int-or-string');
  const marked = await taking(objectOf({ port: { ...text, 'x-kubernetes-int-or-string': true } }));
  for (const tool of [(await imported(input.document)).tools[0].name, marked])
    expect(await passed(tool, [input.values.body, { port: '8080' }, { port: {} }])).toEqual([
      expected.json,
      { port: '8080' },
    ]);
});

test('an operation on another server is skipped, unless the upstream is that server', async () => {
  const [main, files] = [[{ url: 'https://api.example.com' }], [{ url: `${world.upstream.url}/files` }]];
  const document = {
    openapi: '3.0.3',
    servers: main,
    paths: {
      '/a': {
        get: { servers: files },
        put: { servers: [{ url: 'https://api.example.com/', description: 'Ours' }] },
      },
      '/b': { servers: files, get: { servers: [] }, put: { servers: main } },
    },
  };
  const reason = expect.stringContaining(`served at ${files[0].url}`);
  expect(await imported(document)).toMatchObject({
    tools: [{ source: 'PUT /a' }, { source: 'PUT /b' }],
    skipped: ['GET /a', 'GET /b'].map((source) => ({ source, reason })),
  });
  expect((await imported(document, '/files')).skipped).toEqual([]);
});

const versioned = {
  url: '{scheme}://{host}/api/{v}',
  variables: { v: { default: 'v2', enum: ['v1', 'v2'] } },
};
test.each([
  [{ swagger: '2.0', basePath: '/api/v2.0/' }, '', '/api/v2.0'],
  [{ swagger: '2.0', basePath: '/api/v2.0' }, '/proxy/api/v2.0/', undefined],
  [{ swagger: '2.0', basePath: '/' }, '', undefined],
  [{ openapi: '3.0.3', servers: [{ url: 'https://example.com/api/v3' }] }, '/api', '/api/v3'],
  [{ openapi: '3.0.3', servers: [{ url: '/v3' }] }, '/apiv3', '/v3'],
  [{ openapi: '3.0.3', servers: [{ url: 'https://example.com' }] }, '', undefined],
  [{ openapi: '3.0.3', servers: [versioned] }, '', '/api/v2'],
  [{ openapi: '3.0.3', servers: [versioned] }, '/api/v1', undefined],
])('%j, on an upstream at "%s", names the URL %s', async (head, path, wanted) => {
  const { warnings } = await imported({ ...head, paths: { '/a': { get: {} } } }, path);
  expect(/change that URL to (.*)/.exec(warnings[0].message)?.[1]).toBe(
    wanted && world.upstream.url + wanted,
  );
});
