import '@hyperjump/json-schema/draft-2019-09';
import { registerSchema, unregisterSchema, validate } from '@hyperjump/json-schema/draft-2020-12';
import fc from 'fast-check';
import { Parameters, tidySchema } from '#arguments';
import { Findings } from '#kernel';

// Few names and values, so that a schema and a value often meet.
const name = fc.constantFrom('a', 'b', 'c');
const byName = <T>(item: fc.Arbitrary<T>) => fc.dictionary(name, item, { minKeys: 1, noNullPrototype: true });
const scalar = fc.constantFrom(0, 1, 2.5, 'a', '😀b', true, null);
const valueOf = (depth: number): fc.Arbitrary<any> =>
  depth === 0
    ? scalar
    : fc.oneof(scalar, fc.array(valueOf(depth - 1), { maxLength: 3 }), byName(valueOf(depth - 1)));
const values = fc.array(valueOf(3), { minLength: 20, maxLength: 20 });

const count = fc.nat(2);
const names = fc.uniqueArray(name, { maxLength: 2 });
const resource = fc.constantFrom('one', 'two', 'three');
const single = (operands: Record<string, fc.Arbitrary<unknown>>) =>
  fc.oneof(...Object.entries(operands).map(([key, operand]) => operand.map((value) => ({ [key]: value }))));
const each = (keywords: string, operand: fc.Arbitrary<unknown>) =>
  Object.fromEntries(keywords.split(' ').map((keyword) => [keyword, operand]));
const merged = (...parts: fc.Arbitrary<object>[]) =>
  fc.tuple(...parts).map((all) => Object.assign({}, ...all));
const maybe = (part: fc.Arbitrary<object>) => fc.oneof(part, fc.constant({}));

const assertion = single({
  type: fc.constantFrom('object', 'array', 'string', 'integer', ['number', 'null']),
  const: valueOf(1),
  enum: fc.uniqueArray(scalar, { minLength: 1 }),
  required: names,
  dependentRequired: byName(names),
  uniqueItems: fc.boolean(),
  pattern: fc.constantFrom('^a', 'b$'),
  multipleOf: fc.constantFrom(0.5, 2),
  ...each(
    'minimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties',
    count,
  ),
});

/** Schemas that lean on what one subschema learns from another: what was evaluated, and the dynamic scope. */
function schemasOf(draft: string) {
  const modern = draft === '2020-12';
  const plain = resource.map(($ref) => ({ $ref }));
  const dynamic = modern
    ? fc.constantFrom('#x', 'one#x', 'two#x').map(($dynamicRef) => ({ $dynamicRef }))
    : fc.constant({ $recursiveRef: '#' });

  /** References come only below a property or an item, or few schemas would be free of loops. */
  function node(depth: number, below: boolean): fc.Arbitrary<any> {
    const leaf = fc.oneof(fc.boolean(), assertion, ...(below ? [plain, dynamic] : []));
    return depth === 0 ? leaf : fc.oneof(leaf, keywords(depth, below), keywords(depth, below));
  }

  function keywords(depth: number, below: boolean): fc.Arbitrary<object> {
    const [same, inner] = [node(depth - 1, below), node(depth - 1, true)];
    const some = (item: fc.Arbitrary<unknown>) => fc.array(item, { minLength: 1, maxLength: 3 });
    const inPlace = fc.oneof(
      single({ ...each('allOf anyOf oneOf', some(same)), not: same, dependentSchemas: byName(same) }),
      merged(...['if', 'then', 'else'].map((keyword) => maybe(single({ [keyword]: same })))),
    );
    const children = fc.oneof(
      single({
        properties: byName(inner),
        patternProperties: inner.map((schema) => ({ '^[ab]': schema })),
        ...each('additionalProperties propertyNames items', inner),
      }),
      single({ properties: byName(inner) }),
      merged(
        single({ [modern ? 'prefixItems' : 'items']: some(inner) }),
        maybe(single({ [modern ? 'items' : 'additionalItems']: inner })),
      ),
      // The other validator counts what `contains` finds as evaluated in 2019-09 too. Two `not`s hide it.
      merged(single({ contains: inner }), maybe(single(each('minContains maxContains', count)))).map(
        (schema) => (modern ? schema : { not: { not: schema } }),
      ),
    );
    const closed = single(
      each('unevaluatedProperties unevaluatedItems', fc.oneof(fc.constant(false), inner)),
    );
    return merged(maybe(inPlace), maybe(children), maybe(children), maybe(closed));
  }

  const anchor = modern
    ? fc.constantFrom(
        { $dynamicAnchor: 'x' },
        { $anchor: 'x' },
        { $defs: { x: { $dynamicAnchor: 'x', type: 'integer' } } },
      )
    : fc.boolean().map(($recursiveAnchor) => ({ $recursiveAnchor }));
  const body = merged(keywords(2, false), anchor);
  return fc
    .tuple(merged(body, maybe(plain)), merged(body, maybe(fc.constant({ $ref: 'two' }))), body, body)
    .map(([v, one, two, three]) => ({
      $schema: `https://json-schema.org/draft/${draft}/schema`,
      $id: 'https://test.example/root',
      type: 'object',
      properties: { v: { $id: 'v', ...v } },
      $defs: { one: { $id: 'one', ...one }, two: { $id: 'two', ...two }, three: { $id: 'three', ...three } },
    }));
}

test.each(['2019-09', '2020-12'])(
  'a schema of draft %s gets the answers of another validator',
  async (draft) => {
    const seen = { valid: 0, invalid: 0 };
    await fc.assert(
      fc.asyncProperty(schemasOf(draft), values, async (schema, some) => {
        const findings = new Findings();
        const { validator } = new Parameters(tidySchema(schema, [], findings));
        expect(findings.problems).toEqual([]);
        unregisterSchema(schema.$id);
        registerSchema(schema);
        const oracle = await validate(schema.$id);
        for (const v of some) {
          const { valid } = oracle({ v });
          const { errors, partial } = validator.check({ v });
          expect([v, errors.length === 0, partial]).toEqual([v, valid, false]);
          seen[valid ? 'valid' : 'invalid']++;
        }
      }),
      { seed: Number(process.env.SEED ?? 1), numRuns: 600 },
    );
    expect(Math.min(seen.valid, seen.invalid)).toBeGreaterThan(2400);
  },
);
