import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { checkArguments, Parameters, readArguments, tidySchema } from '#arguments';
import { Findings, writeJson } from '#kernel';
import { anyJson, holds, trickyText } from '../support/properties.js';

interface Pair {
  schema: any;
  value: any;
}

const pair = (schema: object, values: fc.Arbitrary<unknown>) =>
  values.map((value): Pair => ({ schema, value }));

/** A schema with a value that is valid by construction. */
const { valid, object } = fc.letrec<{ valid: Pair; object: Pair }>((tie) => ({
  valid: fc.oneof(
    { depthSize: 'small' },
    pair({ type: 'string' }, trickyText),
    pair({ type: 'integer' }, fc.integer()),
    pair({ type: 'boolean' }, fc.boolean()),
    pair({ type: ['number', 'string', 'null'] }, fc.oneof(trickyText, fc.constantFrom(1.5, null))),
    pair({}, anyJson),
    trickyText.map((value) => ({ schema: { enum: [value, 25] }, value })),
    tie('valid').map(({ schema, value }) => ({ schema: { type: 'array', items: schema }, value: [value] })),
    fc
      .tuple(tie('valid'), tie('valid'))
      .map(([a, b]) => ({ schema: { anyOf: [b.schema, a.schema] }, value: a.value })),
    tie('object'),
  ),
  object: fc
    .dictionary(fc.constantFrom('a', 'b', 'c'), fc.tuple(tie('valid'), fc.boolean()))
    .map((members) => {
      const entries = Object.entries(members);
      return {
        schema: {
          type: 'object',
          properties: Object.fromEntries(entries.map(([key, [{ schema }]]) => [key, schema])),
          required: entries.filter(([, [, required]]) => required).map(([key]) => key),
        },
        value: Object.fromEntries(entries.map(([key, [{ value }]]) => [key, value])),
      };
    }),
}));

function check(schema: object, args: unknown) {
  const read = readArguments(JSON.stringify(args));
  if (!read.ok) throw new Error(read.error.message);
  return checkArguments(read.value, new Parameters(schema as never));
}

test('repair never changes valid arguments', () => {
  holds(
    fc.property(object, ({ schema, value }) => {
      const { value: sent, repairs, failure } = check(schema, value);
      expect([writeJson(sent), repairs, failure]).toEqual([JSON.stringify(value), [], undefined]);
    }),
  );
});

test('nor a valid argument beside one that it mends', () => {
  holds(
    fc.property(valid, ({ schema, value }) => {
      const checked = check(
        { type: 'object', properties: { kept: schema, n: { type: 'integer' } } },
        { kept: value, n: '1' },
      );
      expect(writeJson(checked.value)).toBe(JSON.stringify({ kept: value, n: 1 }));
    }),
  );
});

test('whatever is accepted fits the schema, by an unmodified validator, and a refusal names its argument', () => {
  holds(
    fc.property(valid, anyJson, ({ schema: inner }, value) => {
      const schema = { type: 'object', properties: { v: inner } };
      const { value: sent, failure } = check(schema, { v: value });
      if (failure) expect(failure.message).toMatch(/: v[.[:]/);
      else
        expect(
          new Ajv2020({ strict: false, meta: false, validateSchema: false }).validate(schema, sent),
        ).toBe(true);
    }),
  );
});

test('any definition is refused, or else compiles and is tidy for good', () => {
  const keywords =
    'type properties items required enum const anyOf allOf oneOf not if then $ref $defs $id nullable minimum exclusiveMinimum maxLength minContains contains pattern format dependencies prefixItems additionalItems additionalProperties unevaluatedProperties propertyNames multipleOf uniqueItems a';
  const { node } = fc.letrec((tie) => ({
    node: fc.dictionary(fc.constantFrom(...keywords.split(' ')), tie('operand'), {
      maxKeys: 3,
      noNullPrototype: true,
    }),
    operand: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        'str',
        'array',
        'object',
        '#',
        '#/properties/v',
        'date',
        1,
        0,
        true,
        false,
        null,
        ['a'],
        [],
      ),
      tie('node'),
      fc.array(tie('node'), { minLength: 1, maxLength: 2 }),
    ),
  }));
  let accepted = 0;
  holds(
    fc.property(node, anyJson, (inner, value) => {
      const findings = new Findings();
      const tidy = tidySchema({ properties: { v: inner as never } }, [], findings);
      if (findings.problems.length > 0) return;
      accepted++;
      expect(writeJson(tidySchema(tidy, [], findings))).toBe(writeJson(tidy));
      expect([findings.problems, check(tidy, { v: value }).failure?.code ?? 'invalid_arguments']).toEqual([
        [],
        'invalid_arguments',
      ]);
    }),
    6000,
  );
  expect(accepted).toBeGreaterThan(1000);
});
