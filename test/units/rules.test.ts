import fc from 'fast-check';
import { namesTool, ToolAbility } from '#access';
import { typeOf } from '#kernel';
import { anyJson, holds, trickyText } from '../support/properties.js';

const tool = { name: 'pay' };
const caller = { name: 'bot', attributes: { limit: 100, regions: ['north'] } };
const rule = (decision: string, when?: object) => ({ decision, tools: ['pay'], when });

const reasonOf = (rules: object[], args: object) =>
  new ToolAbility([{ name: 'role', rules: rules as never }]).mayCall(tool, args as never, caller).reason;
const allowed = (rules: object[], args: object) => reasonOf(rules, args) === 'allowed';

/** Tests, with the one type of value that they can judge. */
const typedTests = fc.oneof(
  fc
    .tuple(
      fc.constantFrom('lt', 'lte', 'gt', 'gte', 'eq', 'ne'),
      fc.oneof(fc.integer(), fc.constant({ caller: 'attributes.limit' })),
    )
    .map(([op, n]) => ({ tests: { [op]: n }, type: 'number' })),
  fc
    .tuple(fc.constantFrom('eq', 'ne', 'startsWith', 'endsWith'), trickyText)
    .map(([op, text]) => ({ tests: { [op]: text }, type: 'string' })),
  fc
    .tuple(fc.constantFrom('in', 'notIn'), fc.constantFrom(['25', 'true'], { caller: 'attributes.regions' }))
    .map(([op, list]) => ({ tests: { [op]: list }, type: 'string' })),
  fc
    .tuple(fc.constantFrom('eq', 'ne'), fc.boolean())
    .map(([op, flag]) => ({ tests: { [op]: flag }, type: 'boolean' })),
  fc.constantFrom('', '^\\d+$').map((matches) => ({ tests: { matches }, type: 'string' })),
);

/** The same tests and value, placed at the top, deeper, or in a list. */
const placements = fc.constantFrom(
  (tests, value) => [{ v: tests }, value === undefined ? {} : { v: value }],
  (tests, value) => [{ 'a.b': tests }, { a: value === undefined ? {} : { b: value } }],
  (tests, value) => [{ v: { every: tests } }, { v: [value ?? null] }],
  (tests, value) => [{ v: { some: { k: tests } } }, { v: [value === undefined ? {} : { k: value }] }],
);

test('no value of the wrong type, and no missing one, gets past a condition', () => {
  holds(
    fc.property(
      typedTests,
      fc.option(anyJson, { nil: undefined }),
      placements,
      ({ tests, type }, value, place) => {
        fc.pre(value === undefined || typeOf(value) !== type);
        const [when, args] = place(tests, value);
        expect([
          allowed([rule('allow', when)], args),
          allowed([rule('allow'), rule('deny', when)], args),
        ]).toEqual([false, false]);
        expect(reasonOf([rule('allow'), rule('ask', when)], args)).toBe('needs_approval');
      },
    ),
    3000,
  );
});

test('a value of the right type gets past exactly one of an allow and a deny with the same condition', () => {
  // A string with more than one reading may get past neither.
  const plain = fc.constantFrom('', '25', '-1.5', 'true', 'north', '[1]', '__proto__', '华北');
  const values = { number: fc.integer(), string: plain, boolean: fc.boolean() };
  const cases = typedTests.chain(({ tests, type }) => fc.tuple(fc.constant(tests), values[type], placements));
  holds(
    fc.property(cases, ([tests, value, place]) => {
      const [when, args] = place(tests, value);
      expect(allowed([rule('allow', when)], args)).toBe(!allowed([rule('allow'), rule('deny', when)], args));
    }),
  );
});

test('the strictest rule wins, in whatever order the rules stand', () => {
  const rules = fc.array(fc.record({ decision: fc.constantFrom('allow', 'ask', 'deny'), above: fc.nat(9) }), {
    maxLength: 5,
  });
  holds(
    fc.property(rules, fc.nat(9), (drawn, n) => {
      const matching = drawn.filter(({ above }) => n > above).map(({ decision }) => decision);
      const built = drawn.map(({ decision, above }) => rule(decision, { n: { gt: above } }));
      const granted = matching.includes('allow') && !matching.includes('deny');
      expect([allowed(built, { n }), reasonOf(built, { n }) === 'needs_approval']).toEqual([
        granted && !matching.includes('ask'),
        granted && matching.includes('ask'),
      ]);
    }),
  );
});

test.each([
  [{ eq: 5 }, [5], [6]],
  [{ ne: 'a' }, ['b'], ['a']],
  [{ in: ['a', 1] }, ['a', 1], ['1', 2]],
  [{ notIn: ['a'] }, ['b'], ['a']],
  [{ gt: 1, lte: 3 }, [2, 3], [1, 4]],
  [{ gte: 1, lt: 3 }, [1, 2], [0, 3]],
  [{ startsWith: 'a', endsWith: 'z' }, ['az'], ['za', 'ab']],
  [{ matches: '^a+$' }, ['aa'], ['ab', 'a\nb', 'a\n']],
  [{ exists: true }, [0, ''], [undefined, null]],
  [{ exists: false }, [undefined], [0, null]],
  [{ every: { lt: 2 } }, [[1]], [[], [1, 2], 1]],
  [{ some: { lt: 2 } }, [[1, 2]], [[], [2], [1, '1']]],
  [{ eq: { caller: 'name' } }, ['bot'], ['ann']],
  [{ ne: { caller: 'attributes.absent' } }, [], ['a', null]],
  [{ notIn: ['a', { caller: 'attributes.absent' }] }, [], ['b']],
])('%j', (tests, passing, failing) => {
  const results = [...passing, ...failing].map((v) =>
    allowed([rule('allow', { v: tests })], v === undefined ? {} : { v }),
  );
  expect(results).toEqual([...passing.map(() => true), ...failing.map(() => false)]);
});

test('a wildcard matches as the same regular expression would', () => {
  const word = (letters: string) => fc.string({ unit: fc.constantFrom(...letters.split('')), maxLength: 6 });
  holds(
    fc.property(word('ab*'), word('ab'), (pattern, name) => {
      expect(namesTool({ decision: 'allow', tools: [pattern] })({ name })).toBe(
        new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name),
      );
    }),
    3000,
  );
});

test("CASL's own wildcards are ordinary names", () => {
  const ability = new ToolAbility([
    { name: 'role', rules: [{ decision: 'allow', tools: ['all', 'manage'], groups: ['all'] }] },
  ]);
  expect([ability.mayUse(tool).reason, ability.mayUse({ name: 'all' }).reason]).toEqual([
    'not_granted',
    'allowed',
  ]);
});

test('a name with dots can be tested, and cannot hide a nested twin', () => {
  const rules = [rule('allow', { 'user.id': { eq: 1 } })];
  const calls = [
    { 'user.id': 1 },
    { user: { id: 1 } },
    { 'user.id': 2 },
    { 'user.id': 2, user: { id: 1 } },
    { 'User.id': 2, user: { id: 1 } },
  ];
  expect(calls.map((args) => allowed(rules, args))).toEqual([true, true, false, false, false]);
});
