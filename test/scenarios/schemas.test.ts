import { dump, tamper } from '../support/database.js';
import { httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

const world = useToolgate();

const list = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
const named = (length: number, make: (index: number) => unknown) =>
  Object.fromEntries(list(length, (index) => [`p${index}`, make(index)]));
const nested = (depth: number, wrap: (inner: any) => unknown, core: unknown) =>
  list(depth, () => 0).reduce(wrap, core);
const ref = (name: string) => ({ $ref: `#/$defs/${name}` });
const one = (v: object, $defs = {}) => ({ ...objectOf({ v }), $defs });
const flag = { type: 'boolean' };

const tree = {
  $id: 'tree',
  $dynamicAnchor: 'node',
  ...objectOf({ children: { type: 'array', items: { $dynamicRef: '#node' } } }),
};
const listOf = ($id: string, item: object) => ({
  $id,
  $ref: 'list',
  $defs: { item: { $dynamicAnchor: 'item', ...item } },
});
const lists = {
  ...objectOf({ flags: listOf('flags', flag), pins: listOf('pins', { type: 'string', writeOnly: true }) }),
  $defs: {
    list: { $id: 'list', items: { $dynamicRef: '#item' }, $defs: { any: { $dynamicAnchor: 'item' } } },
  },
};
const found = { contains: flag, unevaluatedItems: false };

test.each<[string, unknown, unknown, unknown, string]>([
  [
    'properties that only a failed branch knows',
    one({
      anyOf: [objectOf({ a: flag }, ['a']), objectOf({ b: flag, c: {} }, ['b'])],
      unevaluatedProperties: false,
    }),
    { v: { b: true, c: 1 } },
    { v: { a: true, c: 1 } },
    'v.c: is not a known argument',
  ],
  ['items that contains finds', one(found), { v: [true] }, { v: [1, true] }, 'v[0]: is not allowed'],
  [
    'the same in 2019-09, where they do not count',
    { ...one({ ...found, items: [{}] }), $schema: 'https://json-schema.org/draft/2019-09/schema' },
    { v: [true] },
    { v: [true, true] },
    'v: must have at most 1 items',
  ],
  [
    'a tree that is closed from outside',
    one({ $id: 'closed', $dynamicAnchor: 'node', $ref: 'tree', unevaluatedProperties: false }, { tree }),
    { v: { children: [{ children: [] }] } },
    { v: { children: [{ admin: true }] } },
    'v.children[0].admin: is not a known argument',
  ],
  [
    'one list with two kinds of item',
    lists,
    { flags: [true], pins: ['a'] },
    { flags: ['a'] },
    'flags[0]: must be true',
  ],
  [
    'a deep value of a recursive union',
    one(ref('node'), {
      node: { anyOf: ['and', 'or', 'not'].map((op) => objectOf({ of: ref('node'), op: { const: op } })) },
    }),
    { v: nested(60, (of) => ({ of, op: 'not' }), {}) },
    { v: nested(60, (of) => ({ of, op: 'not' }), []) },
    'must be an object',
  ],
  [
    '4,990 properties',
    objectOf(named(4990, () => flag)),
    named(4990, () => true),
    { p4989: [] },
    'p4989: must be true or false',
  ],
  [
    '10,000 required names',
    one({ required: list(10_000, (index) => `p${index}`) }),
    { v: named(10_000, () => 1) },
    { v: named(9999, () => 1) },
    'v.p9999: is required',
  ],
  [
    '25,000 dependent names',
    one({ dependentRequired: named(25_000, (index) => [`p${Math.max(0, index - 1)}`]) }),
    { v: named(25_000, () => 1) },
    { v: { p7: 1 } },
    'v.p6: is required when p7 is given',
  ],
  [
    '50,000 choices',
    one({ enum: list(50_000, (index) => `p${index}`) }),
    { v: 'p49999' },
    { v: 'q' },
    'v: must be one of "p0"',
  ],
  [
    'an allOf of 2,000',
    one({
      allOf: list(2000, (index) => ({ properties: { [`p${index}`]: flag } })),
      unevaluatedProperties: false,
    }),
    { v: named(2000, () => true) },
    { v: { q: true } },
    'v.q: is not a known argument',
  ],
  ...['anyOf', 'oneOf'].map((keyword): [string, unknown, unknown, unknown, string] => [
    `${keyword} with 4,990 branches`,
    one({ [keyword]: list(4990, (index) => ({ required: [`p${index}`] })) }),
    { v: { p4989: 1 } },
    { v: {} },
    'v.p0: is required',
  ]),
  [
    'a tuple of 4,990',
    one({ prefixItems: list(4990, () => flag) }),
    { v: list(4990, () => true) },
    { v: [true, []] },
    'v[1]: must be true or false',
  ],
  [
    '63 levels',
    nested(63, (v) => objectOf({ v }), flag),
    nested(63, (v) => ({ v }), true),
    nested(63, (v) => ({ v }), 1),
    'must be true or false',
  ],
  [
    'more levels of subschemas than the stack holds',
    one(ref('node'), {
      node: nested(70, (v) => ({ dependentSchemas: { v } }), objectOf({ v: ref('node') })),
    }),
    nested(5, (v) => ({ v }), {}),
    nested(63, (v) => ({ v }), {}),
    'take too long',
  ],
  [
    'many names under many patterns',
    one({ patternProperties: named(2000, () => true) }),
    { v: { p1: [] } },
    { v: named(20_000, () => []) },
    'too many names',
  ],
])('checks %s', async (_, parameters, valid, invalid, cause) => {
  const tool = await world.tool({ parameters });
  expect((await world.caller.invoke(tool, valid)).body).toMatchObject({ status: 'succeeded' });
  const { status, body } = await world.caller.invoke(tool, invalid);
  expect([status, body.error.message]).toEqual([422, expect.stringContaining(cause)]);
  expect(await world.owner.record(body.id)).toMatchObject({ status: 'refused', reason: 'invalid_arguments' });
  expect(world.upstream.requests.map((request) => JSON.parse(request.body))).toEqual([valid]);
});

test('repair and masking follow a dynamic reference', async () => {
  const tool = await world.tool({ parameters: lists });
  const { body } = await world.caller.invoke(tool, { flags: ['true'], pins: ['4821-7730'] });
  expect(world.upstream.last.body).toBe('{"flags":[true],"pins":["4821-7730"]}');
  const record = await world.owner.record(body.id);
  expect(record.arguments.flags).toEqual([true]);
  expect(JSON.stringify(record)).not.toContain('4821-7730');
});

/** Read as a plain reference, as it once was, it ends at a string. */
const dynamicLoop = one(
  { $id: 'outer', $dynamicAnchor: 'x', $ref: 'inner' },
  { inner: { $id: 'inner', $dynamicRef: '#x', $defs: { x: { $dynamicAnchor: 'x', type: 'string' } } } },
);

/** Each level gives one more anchor either of two meanings. */
const manyMeanings = one(
  { $ref: 'a0' },
  Object.fromEntries(
    list(30, (level) =>
      ['a', 'b'].map((side) => [
        `${side}${level}`,
        {
          $id: `${side}${level}`,
          $dynamicAnchor: `x${level}`,
          properties: {
            back: { $dynamicRef: `a${level}#x${level}` },
            ...(level < 29 && { a: { $ref: `a${level + 1}` }, b: { $ref: `b${level + 1}` } }),
          },
        },
      ]),
    ).flat(),
  ),
);

test.each([
  ['$dynamicRef, $recursiveRef or $ref that leads back to itself', dynamicLoop],
  ['too many meanings to follow. Write $ref', manyMeanings],
  ['more than 160 deep', one(ref('p0'), { ...named(200, (index) => ref(`p${index + 1}`)), p200: {} })],
  [
    'more than 5000 subschemas to one value',
    one({ allOf: list(100, () => ref('wide')) }, { wide: { allOf: list(100, () => ({})) } }),
  ],
  [
    'once each $ref is written out',
    { ...objectOf(named(2000, () => ref('code'))), $defs: { code: { enum: list(2000, String) } } },
  ],
  ['one pattern too many', objectOf(named(30, (index) => ({ pattern: index + 'a{1000}'.repeat(19) })))],
])('apply refuses a schema with: %s', async (cause, parameters) => {
  const { status, body } = await world.owner.post('/api/apply', {
    tools: [httpTool('broken', { parameters })],
  });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(cause)]);
});

describe('a stored version that no apply would accept', () => {
  const stored = {
    looping: [dynamicLoop, 'leads back to itself'],
    ambiguous: [manyMeanings, 'too many meanings'],
    // These stand for any bug that throws: in validation, in masking alone, and in both.
    throwing: [one({ pattern: '(?=a)' }), 'log has the cause'],
    unmaskable: [one({ anyOf: [true, ref('self')] }, { self: ref('self') }), 'log has the cause'],
    overflowing: [{ $ref: '#' }, 'log has the cause'],
  } as const;
  let server: Awaited<ReturnType<typeof startToolgate>>;

  beforeAll(async () => {
    await world.owner.apply({ tools: Object.keys(stored).map((name) => httpTool(name)) });
    for (const [name, [parameters]] of Object.entries(stored)) {
      await tamper(
        world.database,
        `UPDATE tool_versions SET definition = jsonb_set(definition::jsonb, '{parameters}', '${JSON.stringify(parameters)}')::text
         WHERE tool = '${name}'`,
      );
    }
    server = await startToolgate(world.database);
  });

  test.each(Object.entries(stored))('%s: a call is refused and recorded', async (tool, [, cause]) => {
    const { status, body } = await world.caller.on(server).invoke(tool, { v: 'may-be-a-secret' });
    expect([status, body.status, body.error.message]).toEqual([
      403,
      'refused',
      expect.stringContaining(cause),
    ]);
    expect(await world.owner.record(body.id)).toMatchObject({ tool, version: 1, reason: 'check_failed' });
    expect(world.upstream.requests).toEqual([]);
    expect(await dump(world.database)).not.toContain('may-be-a-secret');
  });

  test('what was thrown is logged', async () => {
    await until(() => server.command.logs.some(({ msg }) => msg === 'check_failed'));
    expect(server.command.logs.find(({ msg }) => msg === 'check_failed')).toMatchObject({
      tool: 'throwing',
      err: { message: expect.stringContaining('A stored pattern') },
    });
  });

  test('a caller who may not use it learns nothing of it', async () => {
    const stranger = await server.owner.principal('stranger', []);
    const { body } = await stranger.invoke('overflowing', { v: 1 });
    expect(body.error.code).toBe('unknown_tool');
    expect(await world.owner.record(body.id)).toMatchObject({ reason: 'not_granted' });
  });

  test('it is still shown to models, and can be replaced', async () => {
    const caller = await server.owner.withRules('two', [
      { decision: 'allow', tools: ['looping', 'ambiguous'] },
    ]);
    expect(await caller.all('/v1/tools?format=openai')).toHaveLength(2);
    await server.owner.apply({ tools: [httpTool('looping', { parameters: one(flag), release: 'now' })] });
    expect((await caller.invoke('looping', { v: true })).status).toBe(200);
  });
});
