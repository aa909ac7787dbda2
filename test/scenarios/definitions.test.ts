import { problemsOf, withoutWording } from '#kernel';
import { reported } from '../support/reported.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

const listed = async (name: string) =>
  (await world.caller.all('/v1/tools')).find((tool) => tool.name === name);

async function statusesOf(schema: object, inputs: unknown[]) {
  const tool = await world.tool({ parameters: schema });
  expect(await listed(tool)).toBeDefined();
  return Promise.all(inputs.map(async (args) => (await world.caller.invoke(tool, args)).status));
}

const one = (schema: object, root = {}) => ({ ...objectOf({ v: schema }, ['v']), ...root });
const draft = (name: string) => ({
  $schema:
    name.length === 2
      ? `http://json-schema.org/draft-${name}/schema#`
      : `https://json-schema.org/draft/${name}/schema`,
});

test.each(['schema.ref-defs', 'schema.draft-2020-12', 'schema.nullable'])('%s', async (kind) => {
  const { schema, valid, invalid } = reported(kind).input;
  expect(await statusesOf(schema, [...valid, ...invalid])).toEqual([
    ...valid.map(() => 200),
    ...invalid.map(() => 422),
  ]);
});

test('schema.missing-parts', async () => {
  const [bare, noItems, noType] = reported('schema.missing-parts').input.schemas;
  expect(await statusesOf(bare, [{}, { any: 1 }])).toEqual([200, 200]);
  expect(await statusesOf(noItems, [{ labels: [1, 'a', {}] }, { labels: 1 }])).toEqual([200, 422]);
  expect(await statusesOf(noType, [{ extra: null }, { extra: [1] }, { extra: 'a' }])).toEqual([
    200, 200, 200,
  ]);
});

test.each([
  [
    'draft 4 bounds and id',
    one(
      { type: 'number', minimum: 1, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
      { ...draft('04'), id: 'urn:a' },
    ),
    [2, 5],
    [1, 6],
  ],
  [
    'draft 7 tuples',
    one({ type: 'array', items: [{ type: 'boolean' }], additionalItems: false }, draft('07')),
    [[true]],
    [[{}], [true, true]],
  ],
  [
    'draft 7 dependencies',
    one({ type: 'object', dependencies: { a: ['b'], c: { required: ['d'] } } }, draft('07')),
    [{ a: 1, b: 1 }],
    [{ a: 1 }, { c: 1 }],
  ],
  [
    'if and then',
    one({ if: { type: 'string' }, ...JSON.parse('{"then":{"minLength":2}}') }),
    ['ab', 1],
    ['a'],
  ],
  [
    '2019-09 recursion',
    {
      ...draft('2019-09'),
      $recursiveAnchor: true,
      ...objectOf({ v: { anyOf: [{ type: 'boolean' }, { $recursiveRef: '#' }] } }),
    },
    [{ v: { v: true } }],
    [{ v: { v: [] } }],
  ],
  [
    '2020-12 unevaluated',
    one({ allOf: [objectOf({ a: {} })], unevaluatedProperties: false }, draft('2020-12')),
    [{ a: 1 }],
    [{ b: 1 }],
  ],
  [
    'anchors and ids',
    one(
      { allOf: [{ $ref: '#low' }, { $ref: 'high.json' }] },
      {
        $id: 'https://a.example/t.json',
        $defs: { a: { $anchor: 'low', minimum: 1 }, b: { $id: 'high.json', maximum: 2 } },
      },
    ),
    [1],
    [0, 3],
  ],
  [
    'references with escapes',
    one(
      { $ref: '#/components/schemas/a~1b%20c' },
      { components: { schemas: { 'a/b c': { type: 'Bool' } } } },
    ),
    [true],
    [[]],
  ],
  [
    'a root that is a reference',
    { $ref: '#/definitions/in', definitions: { in: one({ type: 'boolean' }) } },
    [true],
    [[]],
  ],
  ['nullable enums', one({ type: 'string', enum: ['a'], nullable: true }), ['a', null], ['b']],
  [
    'nullable references',
    one({ allOf: [{ $ref: '#/$defs/n' }], nullable: true }, { $defs: { n: { type: 'integer' } } }),
    [1, null],
    [[]],
  ],
  [
    "Python's names",
    { type: 'Dict', properties: { v: { type: 'LIST', items: { type: ['Float', 'None'] } } } },
    [[1.5, null]],
    [[true]],
  ],
  [
    'required on the property',
    { type: 'object', properties: { v: { type: 'any', required: true } } },
    [null],
    [undefined],
  ],
  [
    'an enum meant for the items',
    one({ type: 'array', items: { type: 'str' }, enum: ['a', 'b'] }),
    [['a']],
    [['c']],
  ],
  ['Unicode properties', one({ type: 'string', pattern: '^\\p{Script=Han}\\p{Letter}$' }), ['北a'], ['a北']],
  [
    'a dot, which is no line break',
    one({ pattern: '^.[.]\\.$' }),
    ['北..'],
    ['\r..', '\u2028..', 'aa.', 'a.a'],
  ],
  ['a dot under the flag s', one({ pattern: '(?s)^.$' }), ['\r', '\n'], ['ab']],
  ['cents', one({ type: 'number', multipleOf: 0.01 }), [19.99, 0.07], [0.001]],
  ['a time of day', one({ type: 'string', format: 'time' }), ['14:00', '14:00:00Z'], ['2pm']],
  ['Unicode patterns', one({ type: 'string', pattern: '^[\\u4e00-\\u9fa5]+\\-\\d$' }), ['北京-1'], ['ab-1']],
  [
    'a property named as on every object',
    one(objectOf({ constructor: { type: 'string' }, toString: { type: 'string' } }, ['constructor'])),
    [{ constructor: 'a' }],
    [{}],
  ],
])('accepts %s', async (_, schema, valid, invalid) => {
  const statuses = await statusesOf(
    schema,
    [...valid, ...invalid].map((v) => ({ v })),
  );
  expect(statuses).toEqual([...valid.map(() => 200), ...invalid.map(() => 422)]);
});

test('bounds and choices beyond 2^53 are exact', async () => {
  const parameters =
    '{"properties":{"n":{"type":"integer","maximum":9223372036854775807},"id":{"enum":[9007199254740993]}}}';
  await world.owner.apply(
    JSON.stringify({ tools: [httpTool('exact', { parameters: '?' })] }).replace('"?"', parameters),
  );
  const statuses = [];
  for (const args of [
    '{"n":9223372036854775807}',
    '{"n":9223372036854775808}',
    '{"id":9007199254740993}',
    '{"id":9007199254740992}',
  ]) {
    statuses.push((await world.caller.invoke('exact', args)).status);
  }
  expect(statuses).toEqual([200, 422, 200, 422]);
  expect((await world.caller.get('/v1/tools')).text).toContain('"maximum":9223372036854775807');
});

test('a rewrite is warned about, and callers see the rewritten schema', async () => {
  const parameters = {
    type: 'dict',
    properties: { due: { type: 'str', nullable: true, description: 'When.' } },
  };
  const { warnings } = await world.owner.apply({ tools: [httpTool('rewritten', { parameters })] });
  expect(warnings.filter(({ message }) => message.includes('rewritten as')).map(({ path }) => path)).toEqual([
    'tools[0].parameters.type',
    'tools[0].parameters.properties.due.type',
    'tools[0].parameters.properties.due.nullable',
  ]);
  expect((await listed('rewritten')).parameters).toEqual({
    type: 'object',
    properties: { due: { type: ['string', 'null'], description: 'When.' } },
  });
});

const doubling = Object.fromEntries(
  Array.from({ length: 40 }, (_, n) => [
    `d${n}`,
    { allOf: [1, 2].map(() => ({ $ref: `#/$defs/d${n + 1}` })) },
  ]),
);
const at = (path: string) => ({ http: { upstream: 'up', method: 'GET', path } });

test.each([
  [{ parameters: one({ type: 'strng' }) }, 'parameters.properties.v.type', 'is not a type'],
  [{ parameters: objectOf({ v: 'string' }) }, 'parameters.properties.v', 'must be a schema'],
  [{ parameters: { city: { type: 'string' } } }, 'parameters.city', 'under properties'],
  [{ parameters: { type: 'array' } }, 'parameters.type', 'must be "object"'],
  [{ parameters: one({ $ref: '#/$defs/gone' }) }, 'parameters.properties.v.$ref', 'points to nothing'],
  [
    { parameters: one({ $ref: 'https://schemas.example/a.json' }) },
    'parameters.properties.v.$ref',
    'never fetched',
  ],
  [{ parameters: { allOf: [{ $ref: '#' }] } }, 'parameters', 'leads back to itself'],
  [
    { parameters: { $ref: '#/$defs/d0', $defs: { ...doubling, d40: {} } } },
    'parameters',
    'applies more than',
  ],
  [{ parameters: one({ pattern: '(?=a)b' }) }, 'parameters.properties.v.pattern', 'lookaround'],
  [{ parameters: one({ minimum: '1' }) }, 'parameters.properties.v.minimum', 'must be a number'],
  [
    { parameters: one({ minimum: 2, maximum: 1 }) },
    'parameters.properties.v.minimum',
    'nothing can be passed',
  ],
  [
    { parameters: one({ type: 'integer', enum: ['1'] }) },
    'parameters.properties.v.enum',
    'nothing can be passed',
  ],
  [{ parameters: { type: 'object', required: 'v' } }, 'parameters.required', 'list of property names'],
  [{ parameters: one({ description: 'x'.repeat(600_000) }) }, 'parameters', 'larger than 512 KiB'],
  [{ parameters: one({}), ...at('/a/{id}') }, 'http.path', '{id} is not among the parameters'],
  [{ parameters: one({ type: 'array' }), ...at('/a/{v}') }, 'http.path', 'string or a number'],
  [at('http://elsewhere.example/a'), 'http.path', 'must start with /'],
  [at('/a/%2e%2e/b'), 'http.path', '.. segment'],
  [{ http: { upstream: 'gone', method: 'GET', path: '/' } }, 'http.upstream', 'there is no upstream gone'],
  [{ retries: 1 }, 'retries', 'not for a write'],
  [{ cache: { seconds: 5 } }, 'cache', 'only for effect: read'],
  [{ effect: 'idempotent', fallback: { value: null } }, 'fallback', 'only for effect: read'],
  [{ effect: 'read', fallback: {} }, 'fallback', 'needs maxAgeSeconds'],
  [{ timeoutMs: 3_600_000 }, 'timeoutMs', 'execution: queued'],
  [{ timeout: 5 }, 'timeout', 'unknown field'],
  [{ name: 'a.b' }, 'name', '1 to 64'],
])('refuses definition %#, at its path', async (more, path, cause) => {
  const { status, body } = await world.owner.post('/api/apply', {
    tools: [httpTool('fine'), httpTool('broken', more)],
  });
  expect([status, body.error.code]).toEqual([400, 'invalid_request']);
  expect(problemsOf(withoutWording(body.error))).toEqual([
    { path: `tools[1].${path}`, message: expect.stringContaining(cause) },
  ]);
  expect((await world.owner.get('/api/tools/fine')).status).toBe(404);
});

describe('advice', () => {
  const description =
    'Finds a parcel by its label. Use it when asked where a parcel is. Returns its last scan.';
  const warningsOf = async (...tools: object[]) =>
    (await world.owner.apply({ tools }, '?dryRun=true')).warnings.map(
      ({ path, message }) => `${path}: ${message}`,
    );
  const withParameter = (schema: object) =>
    httpTool('find_parcel', { description, parameters: objectOf({ days: schema }) });

  test.each([
    withParameter({ type: 'integer', default: 7, description: 'How far back; 7 if left out.' }),
    withParameter({ type: 'integer', default: 7, description: '查询天数，不填为7天。' }),
    httpTool('find_parcel', {
      description: '按运单号查询包裹。用户询问包裹位置时使用。返回最近一次扫描记录。',
    }),
    { name: 'sum', builtin: 'calculate' },
    { name: 'now', builtin: 'get_current_time' },
  ])('has none for good tool %#', async (tool) => {
    expect(await warningsOf(tool)).toEqual([]);
  });

  test.each([
    [httpTool('find_parcel'), /description: .* is empty/],
    [httpTool('find_parcel', { description: 'Finds a parcel.' }), /description: .* too short/],
    [httpTool('find_parcel', { description: '查询包裹' }), /description: .* too short/],
    [httpTool('findParcel', { description }), /name: .* not snake_case/],
    [withParameter({ type: 'integer' }), /properties\.days: .* no description/],
    [
      withParameter({ type: 'integer', default: 7, description: 'At most 17.' }),
      /properties\.days: .* omits its default \(7\)/,
    ],
    [
      withParameter({ description: 'Secret.', writeonly: true }),
      /days\.writeonly: is not a JSON Schema keyword/,
    ],
  ])('warns of weak tool %#', async (tool, warning) => {
    expect(await warningsOf(tool)).toEqual([expect.stringMatching(warning)]);
  });

  test('warns of a tool that reads like one already registered', async () => {
    await world.owner.apply({
      tools: [httpTool('trace_parcel', { description: description.replace('Finds', 'Traces') })],
    });
    expect(await warningsOf(httpTool('find_parcel', { description }))).toEqual([
      expect.stringContaining('find_parcel reads nearly like trace_parcel'),
    ]);
  });
});
