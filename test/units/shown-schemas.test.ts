import fc from 'fast-check';
import { checkArguments, Parameters, tidySchema } from '#arguments';
import { Findings, readStored, writeJson } from '#kernel';
import { holds } from '../support/properties.js';
import { acceptedBy, faultsIn, shownName, withAliases } from '../support/shown-schemas.js';

const text = { type: 'string' };
const objectOf = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const sent = (schema: object) => JSON.parse(writeJson(schema));
const listed = (schema: object) => sent(new Parameters(schema as never).listed);
const bothOf = ({ listed: forClients, simplified }: Parameters) => [sent(forClients), sent(simplified)];

const name = fc.constantFrom('a', 'b', '$top', 'filter[dock]', '城市', '', 'n'.repeat(70));
const leaves = [
  ...[true, false, {}, { $ref: '#' }, { $ref: '#/definitions/shared' }, { type: ['string', 'null'] }],
  ...['string', 'integer', 'object', 'array'].map((type) => ({ type })),
  ...['^a\\-?$', '^\\p{L}+$', '(?i)a', '^[[:alpha:]]$', '^\\w$'].map((pattern) => ({ pattern })),
  ...[{ enum: ['a', 'a', ''] }, { enum: [1, 7, null] }, { enum: ['a', 'B'] }, { const: { $top: 1 } }],
  ...[{ minimum: 1, exclusiveMinimum: true }, { maximum: 2 ** 64 }, { required: ['$top', '$top'] }],
  { description: `\ud800${'long '.repeat(3000)}`, examples: 'no list' },
];
const { node } = fc.letrec<any>((tie) => {
  const [one, some] = [tie('node'), fc.array(tie('node'), { minLength: 1, maxLength: 3 })];
  const map = fc.dictionary(name, one, { maxKeys: 3, noNullPrototype: true });
  const lists = ['anyOf', 'oneOf', 'allOf', 'prefixItems'].map((key) => [key, some]);
  const singles = 'additionalProperties unevaluatedProperties additionalItems not if then else contains'
    .split(' ')
    .map((key) => [key, one]);
  const members = [
    ...lists,
    ...singles,
    ...Array.from({ length: 5 }, () => ['properties', map]),
    ['dependencies', map],
    ['items', fc.oneof(one, some)],
    ['required', fc.array(name, { maxLength: 2 })],
    ['type', fc.constantFrom('object', 'array')],
    ['patternProperties', fc.record({ '^[a$]': one })],
  ].map(([key, value]) => fc.tuple(fc.constant(key), value as fc.Arbitrary<any>));
  const compound = fc.array(fc.oneof(...members), { minLength: 1, maxLength: 3 }).map(Object.fromEntries);
  return { node: fc.oneof({ maxDepth: 3, depthSize: 'medium' }, fc.constantFrom<any>(...leaves), compound) };
});
const { value } = fc.letrec<any>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<any>('a', 'B', '', 1, 7, null, true),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(name, tie('value'), { maxKeys: 2, noNullPrototype: true }),
  ),
}));

/** Undefined where an apply would refuse it. */
function applied(schema: object): Parameters | undefined {
  const findings = new Findings();
  const tidied = tidySchema(readStored(JSON.stringify(schema)), [], findings);
  return findings.problems.length > 0 ? undefined : new Parameters(tidied);
}

test('whatever a schema holds, at its root too, clients accept what they are shown', () => {
  holds(
    fc.property(node, node, node, (root, v, shared) => {
      const parameters = applied({ properties: { v }, ...root, type: 'object', definitions: { shared } });
      fc.pre(parameters !== undefined);
      expect(bothOf(parameters).flatMap(faultsIn)).toEqual([]);
    }),
  );
});

test('a listed schema takes every valid call under its aliases, which map back to that call', () => {
  let valid = 0;
  holds(
    fc.property(node, node, fc.array(value, { minLength: 20, maxLength: 20 }), (v, shared, values) => {
      const parameters = applied(objectOf({ v }, { definitions: { shared } }));
      fc.pre(parameters !== undefined);
      const accepts = acceptedBy(sent(parameters.listed));
      for (const args of values.map((item) => ({ v: item }))) {
        if (parameters.validator.check(args).errors.length > 0) continue;
        valid++;
        const written = withAliases(args, parameters);
        expect([written, accepts(written)]).toEqual([written, true]);
        const read = { value: written, repairs: [], respelled: new Set<number>() };
        expect(checkArguments(read, parameters, parameters.aliases).value).toEqual(args);
      }
    }),
    400,
  );
  expect(valid).toBeGreaterThan(1000);
});

test('a schema that every client takes is listed as it is', () => {
  const schema = objectOf(
    {
      to: { ...text, title: 'To', format: 'email', examples: ['a@example.com'], pattern: '^\\S+$' },
      due: { anyOf: [text, { type: 'null' }], default: null },
      tags: { type: 'array', items: { ...text, enum: ['a', 'b'] }, uniqueItems: true },
      region: { ...text, 'x-mcp-header': 'Region' },
    },
    { required: ['to'], additionalProperties: false },
  );
  expect(listed(schema)).toEqual(schema);
});

test("the root's union is merged, and its forms are told in words", () => {
  const form = (action: string, more: string) =>
    objectOf({ action: { const: action }, [more]: text }, { required: ['action', more] });
  expect(listed({ oneOf: [form('add', 'title'), form('drop', 'id')] })).toEqual({
    ...objectOf({ action: { anyOf: [{ const: 'add' }, { const: 'drop' }] }, title: text, id: text }),
    required: ['action'],
    description: 'Give one of these sets: action = "add", title; action = "drop", id.',
  });
});

test('what clients refuse is said in words, and a secret or a misplaced header mark is left out', () => {
  const marked = { ...text, 'x-mcp-header': 'Zone' };
  const schema = objectOf({
    level: { enum: [1, 2] },
    word: { ...text, pattern: '^\\p{L}+$' },
    pair: { type: 'array', items: [text, { type: 'integer' }], additionalItems: false },
    pin: { ...text, writeOnly: true, default: 'hidden', enum: ['hidden'] },
    zones: { type: 'array', items: marked },
  });
  expect(listed(schema).properties).toEqual({
    level: { type: 'number', description: 'One of: 1, 2.' },
    word: { ...text, description: 'Must match ^\\p{L}+$' },
    pair: {
      type: 'array',
      items: { anyOf: [text, { type: 'integer' }] },
      description: 'In order: string, integer.',
    },
    pin: { ...text, writeOnly: true },
    zones: { type: 'array', items: text },
  });
});

describe('an alias', () => {
  const aliasesOf = (...names: string[]) =>
    Object.keys(listed(objectOf(Object.fromEntries(names.map((each) => [each, text])))).properties);

  test('can be read, and is the same whatever stands beside it', () => {
    const aliases = aliasesOf('$top', 'filter[dock]', '城市', '密码', '<');
    expect(aliases.map((alias) => alias.slice(0, -6))).toEqual([
      'top__',
      'filter_dock__',
      'ChengShi__',
      'MiMa_secret__',
      'arg__',
    ]);
    expect(aliasesOf('top', '@top', '$top').at(-1)).toBe(aliases[0]);
  });

  test('never takes the name of another property, in any letter case', () => {
    const names = fc.uniqueArray(fc.string({ unit: 'binary', maxLength: 80, size: 'medium' }), {
      maxLength: 6,
    });
    holds(
      fc.property(names, (some) => {
        const lookalikes = aliasesOf(...some).filter((alias) => !some.includes(alias));
        const all = aliasesOf(...some, ...lookalikes.map((alias) => alias.toUpperCase()));
        expect(all).toHaveLength(some.length + lookalikes.length);
        for (const alias of all) expect(alias).toMatch(/^[\w.-]{1,64}$/);
        expect(all.filter((alias) => lookalikes.includes(alias))).toEqual([]);
      }),
      200,
    );
  });
});

describe('a schema that is too large', () => {
  const many = (count: number, child: object, start = 'field_') =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`${start}${n}`, child]));
  const described = (schema: object, length: number) => ({ ...schema, description: '述'.repeat(length) });
  const closed = (properties: object) =>
    objectOf(properties, { required: Object.keys(properties), additionalProperties: false });

  test('is cut to fit, and still takes a valid call', () => {
    const size = fc.record({ outer: fc.nat(40), inner: fc.nat(60), length: fc.nat(3000), long: fc.nat(60) });
    holds(
      fc.property(size, ({ outer, inner, length, long }) => {
        const start = `${'名'.repeat(long)}_`;
        const item = closed(many(inner, described(text, length), start));
        const list = described({ type: 'array', items: { $ref: '#/$defs/item' } }, length);
        const parameters = new Parameters({ ...closed(many(outer, list)), $defs: { item } } as never);
        const args = withAliases(many(outer, [many(inner, 'a' as never, start)]), parameters);
        for (const schema of bothOf(parameters))
          expect([faultsIn(schema), acceptedBy(schema)(args)]).toEqual([[], true]);
      }),
      15,
    );
  });

  test('loses optional arguments before required ones, and keeps the real name of an alias', () => {
    const schema = objectOf({ ...many(3000, text), 城市: described(text, 50) }, { required: ['城市'] });
    for (const shown of bothOf(new Parameters(schema as never)))
      expect([faultsIn(shown), shown.required, shown.additionalProperties]).toEqual([
        [],
        [shownName(shown, '城市')],
        true,
      ]);
  });

  test('loses one long list of choices before any description', () => {
    const zone = { ...text, enum: Object.keys(many(5000, {})) };
    const schema = objectOf({ zone, box: objectOf({ note: described(text, 500) }) });
    for (const { properties } of bothOf(new Parameters(schema as never)))
      expect([properties.zone, properties.box.properties.note]).toEqual([text, described(text, 500)]);
  });
});
