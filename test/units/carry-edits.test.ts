import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { diffShapes, Parameters } from '#arguments';
import { carryEdits } from '../../libs/imports/src/schema/carry-edits.js';
import { holds } from '../support/properties.js';

const carry = (base, edited, offered) => carryEdits({ base, edited, offered }, () => true);
const differences = (one, other) => diffShapes(new Parameters(one).shape, new Parameters(other).shape);
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const [number, text] = [{ type: 'number' }, { type: 'string' }];
const ref = (name: string) => ({ $ref: `#/$defs/${name}` });

describe('however the source lays out its schemas', () => {
  // Few kinds of leaf, so that arguments often share a definition.
  const { tree } = fc.letrec((tie) => ({
    tree: fc
      .dictionary(fc.constantFrom('a', 'b', '卡号', 'items'), tie('node'), {
        minKeys: 1,
        noNullPrototype: true,
      })
      .map((properties) => object(properties)),
    node: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(number, text, { ...number, maximum: 500 }),
      tie('tree'),
      tie('node').map((items) => ({ type: 'array', items })),
      fc.tuple(tie('node'), tie('node')).map((values) => ({
        oneOf: values.map((value, index) =>
          object({ kind: { const: index }, value }, { required: ['kind'] }),
        ),
      })),
    ),
  })) as { tree: fc.Arbitrary<any> };

  const mapBelow = (node, change: (child) => unknown) => ({
    ...node,
    ...(node.properties && {
      properties: Object.fromEntries(
        Object.entries(node.properties).map(([name, child]) => [name, change(child)]),
      ),
    }),
    ...(node.items && { items: change(node.items) }),
    ...(node.oneOf && { oneOf: node.oneOf.map(change) }),
  });

  const dice = fc.array(fc.nat(11), { minLength: 12, maxLength: 12 });
  const roller = (rolls: number[]) => {
    let at = 0;
    return () => rolls[at++ % rolls.length];
  };

  function edit(node, roll: () => number) {
    const edited = mapBelow(node, (child) => edit(child, roll));
    const edits = {
      number: [{ maximum: 100 }, { maximum: 900 }, { writeOnly: true }, { enum: [1, 2] }],
      string: [{ writeOnly: true }, { format: 'password' }, { pattern: '^x' }, { description: '我们的' }],
      array: [{ maxItems: 2 }, { writeOnly: true }],
      object: [
        { required: Object.keys(node.properties ?? {}) },
        { properties: { ...edited.properties, own: text } },
        { additionalProperties: false },
      ],
    };
    return { ...edited, ...edits[node.type]?.[roll()] };
  }

  function layOut(root, roll: () => number) {
    const defs = new Map<string, string>();
    function place(node) {
      const [inline, choice] = [mapBelow(node, place), roll()];
      if (choice < 4) return inline;
      const key = JSON.stringify(inline);
      defs.set(key, defs.get(key) ?? `D${defs.size}`);
      return choice < 10 ? ref(defs.get(key)!) : { allOf: [ref(defs.get(key)!)] };
    }
    const placed = mapBelow(root, place);
    const $defs = Object.fromEntries([...defs].map(([key, name]) => [name, JSON.parse(key)]));
    return JSON.parse(JSON.stringify({ ...placed, $defs }));
  }

  test("no edit is lost, none spreads to another argument, and the source's change arrives", () => {
    const grown = (root) => ({ ...root, properties: { ...root.properties, fresh: number } });
    holds(
      fc.property(tree, dice, dice, dice, dice, (source, edits, ...layouts) => {
        const edited = edit(source, roller(edits));
        const [base, own, offered] = [source, edited, grown(source)].map((root, index) =>
          layOut(root, roller(layouts[index])),
        );
        const { schema, lost } = carry(base, own, offered);
        expect([lost, differences(grown(edited), schema)]).toEqual([[], []]);
      }),
      300,
    );
  });

  test('a mask or a limit that the source leaves no place for is reported', () => {
    holds(
      fc.property(tree, dice, dice, (source, one, other) => {
        const inside = (leaf: object) => object({ rest: source, card: object(leaf) });
        const { lost } = carry(
          layOut(inside({ number: text }), roller(one)),
          layOut(inside({ number: { ...text, writeOnly: true } }), roller(one)),
          layOut(inside({ pan: text }), roller(other)),
        );
        const setting = { at: ['card', 'number'], keyword: 'writeOnly', value: true, types: ['string'] };
        expect(lost).toEqual([{ path: 'parameters.card.number', message: 'writeOnly: true', setting }]);
      }),
      50,
    );
  });
});

test.each([
  ['the tighter of two bounds', { maximum: 500 }, { maximum: 100 }, { maximum: 50 }, { maximum: 50 }],
  [
    "an admin's bound over a raised one",
    { maximum: 500 },
    { maximum: 100 },
    { maximum: 900 },
    { maximum: 100 },
  ],
  ['the values in both lists', { enum: [1, 2, 3] }, { enum: [1, 2] }, { enum: [2, 3, 4] }, { enum: [2] }],
  [
    "the source's own mask",
    { writeOnly: true },
    { writeOnly: true },
    { minimum: 1 },
    { minimum: 1, writeOnly: true },
  ],
  ['a mask that an admin took off', { writeOnly: true }, {}, { writeOnly: true, minimum: 1 }, { minimum: 1 }],
  [
    'a password beside a new format',
    {},
    { format: 'password' },
    { format: 'email' },
    { format: 'email', writeOnly: true },
  ],
  [
    'a refusal of null',
    { type: ['number', 'null'] },
    number,
    { anyOf: [number, { type: 'null' }] },
    { anyOf: [number] },
  ],
])('it keeps %s', (_, ...values) => {
  const [base, edited, offered, merged] = values.map((a) => object({ a }));
  expect(carry(base, edited, offered)).toEqual({ schema: merged, lost: [] });
});

test.each([
  ['a bound on what became text', number, { ...number, maximum: 9 }, text, 'maximum: 9'],
  [
    'a bound on what may now be text',
    number,
    { ...number, maximum: 9 },
    { type: ['number', 'string'] },
    'maximum: 9',
  ],
  ['a pattern that both changed', { pattern: 'a' }, { pattern: 'b' }, { pattern: 'c' }, 'pattern: "b"'],
  ['values that are all gone', { enum: [1, 2] }, { enum: [1] }, { enum: [2, 3] }, 'enum: [1]'],
])('it reports %s', (_, old, own, fresh, message) => {
  expect(carry(object({ a: old }), object({ a: own }), object({ a: fresh })).lost).toMatchObject([
    { path: 'parameters.a', message },
  ]);
});

test('an argument that was taken out stays out, unless it is now required or may have been renamed', () => {
  const [base, edited] = [object({ a: text, force: text }), object({ a: text })];
  expect(carry(base, edited, object({ a: number, force: text }))).toEqual({
    schema: object({ a: number }),
    lost: [],
  });
  expect(carry(base, edited, object({ a: number })).lost).toEqual([]);
  for (const offered of [{ ...base, required: ['force'] }, object({ a: text, forced: text })])
    expect(carry(base, edited, offered).lost).toMatchObject([
      { path: 'parameters.force', message: 'the argument taken out' },
    ]);
});

test('an edit of a recursive schema holds at every depth, and one of a branch follows that branch', () => {
  const node = (size: object, self: object) => object({ size, next: self });
  const kind = (name: string, size: object) =>
    object({ kind: { const: name }, size }, { required: ['kind'] });
  const small = { ...number, maximum: 9 };
  const { schema, lost } = carry(
    {
      ...object({ list: ref('N'), pick: { oneOf: [kind('a', number), kind('b', number)] } }),
      $defs: { N: node(number, ref('N')) },
    },
    {
      ...object({ list: ref('N'), pick: { oneOf: [kind('a', small), kind('b', number)] } }),
      $defs: { N: node(small, ref('N')) },
    },
    object({
      list: node(number, { $ref: '#/properties/list' }),
      pick: { oneOf: [kind('b', number), kind('c', number), kind('a', number)] },
    }),
  );
  const fits = new Ajv2020().compile(schema);
  const deep = (size: number) => ({ list: { next: { next: { next: { size } } } } });
  const picks = ['a', 'b', 'c'].map((name) => ({ pick: { kind: name, size: 10 } }));
  expect([lost, [deep(9), deep(10), ...picks].map((value) => fits(value))]).toEqual([
    [],
    [true, false, false, true, true],
  ]);
});

test("where the source's last schema is not known, every mask and limit stays", () => {
  const { schema, lost } = carry(
    undefined,
    object({ a: { ...number, maximum: 9, writeOnly: true, description: 'Old.' } }),
    { ...object({ a: ref('A') }), $defs: { A: { ...number, description: 'New.' } } },
  );
  expect([
    lost,
    differences(object({ a: { ...number, maximum: 9, writeOnly: true, description: 'New.' } }), schema),
  ]).toEqual([[], []]);
});

test.each([
  [{ maximum: 9 }, { maximum: 10 }, ['limit']],
  [{ maximum: 9 }, { maximum: 8 }, []],
  [{ minLength: 2 }, {}, ['limit']],
  [{}, { minLength: 2 }, []],
  [{ enum: [1] }, { enum: [1, 2] }, ['limit']],
  [{ pattern: 'a' }, { pattern: 'b' }, ['limit']],
  [{ format: 'email' }, {}, ['limit']],
  [{ format: 'int32' }, {}, []],
  [number, { type: ['number', 'string'] }, ['limit']],
  [object({ b: text }, { required: ['b'] }), object({ b: text }), ['limit']],
  [object({ b: text }, { additionalProperties: false }), object({ b: text }), ['limit']],
  [object({ b: false }), object({ b: text }), ['limit']],
  [{ ...number, maximum: 9 }, { anyOf: [{ ...number, maximum: 9 }, number] }, ['limit']],
  [{ writeOnly: true }, {}, ['mask']],
  [
    object({}, { additionalProperties: { writeOnly: true } }),
    object({ b: {} }, { additionalProperties: { writeOnly: true } }),
    ['mask'],
  ],
  [{ format: 'password' }, {}, ['mask']],
  [{ format: 'password' }, { writeOnly: true }, []],
  [object({ b: object({ c: { writeOnly: true } }) }), object({}), ['mask']],
])('a diff from %j to %j loosens %j', (before, after, expected) => {
  expect(
    differences(object({ a: before }), object({ a: after })).flatMap(({ loosens }) => loosens ?? []),
  ).toEqual(expected);
});
