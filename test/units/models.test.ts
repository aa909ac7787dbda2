import fc from 'fast-check';
import { Parameters } from '#arguments';
import { CallGatherer } from '../../libs/connectors/src/model/gather-calls.js';
import { anyJson, holds } from '../support/properties.js';

test('calls come out whole, however a server cuts and labels them', () => {
  const call = fc.record({
    name: fc.constantFrom('a', 'b'),
    value: anyJson,
    size: fc.integer({ min: 1, max: 30 }),
  });
  const habits = fc.record({
    id: fc.constantFrom('first', 'every', 'empty', 'none'),
    index: fc.constantFrom('own', 'zero', 'none'),
    header: fc.boolean(),
    nameAgain: fc.boolean(),
  });
  holds(
    fc.property(fc.array(call, { maxLength: 4 }), habits, (calls, { id, index, header, nameAgain }) => {
      const gatherer = new CallGatherer();
      const wanted = calls.map(({ name, value }) => ({ name, arguments: JSON.stringify({ value }) }));
      for (const [place, { name, arguments: text }] of wanted.entries()) {
        const parts = [
          ...(header ? [''] : []),
          ...text.match(new RegExp(`.{1,${calls[place].size}}`, 'gs'))!,
        ];
        for (const [at, part] of parts.entries()) {
          const labels = {
            id: id === 'every' || (id === 'first' && at === 0) ? `c${place}` : id === 'none' ? undefined : '',
            index: { own: place + 1, zero: 0, none: undefined }[index],
          };
          gatherer.add(
            { ...labels, function: { name: at === 0 || nameAgain ? name : '', arguments: part } } as any,
            false,
          );
        }
      }
      expect(gatherer.calls).toMatchObject(wanted);
    }),
  );
});

test('any schema is shown finite, with a type everywhere and nothing that a server refuses', () => {
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { depthSize: 'small' },
      fc.constantFrom(
        {},
        true,
        false,
        { $ref: '#' },
        { type: 'array' },
        { type: 'object' },
        { enum: [1, 'a', null] },
        { type: 'string', pattern: 'a' },
      ),
      fc.record({ properties: fc.dictionary(fc.constantFrom('a', 'b', 'not'), tie('schema')) }),
      fc.record({
        type: fc.constant('array'),
        items: tie('schema'),
        prefixItems: fc.array(tie('schema'), { minLength: 1, maxLength: 2 }),
      }),
      ...['anyOf', 'oneOf', 'allOf'].map((key) =>
        fc.record({ [key]: fc.array(tie('schema'), { minLength: 1, maxLength: 2 }) }),
      ),
      fc.record({ not: tie('schema') }),
    ),
  }));
  function check(node) {
    const types = [node.type].flat();
    expect(Object.keys(node).filter((key) => /^(\$|not|pattern|prefixItems|...Of|oneOf)/.test(key))).toEqual(
      [],
    );
    expect([typeof types[0], 'properties' in node, 'items' in node]).toEqual([
      'string',
      types.includes('object'),
      types.includes('array'),
    ]);
    for (const child of [...Object.values(node.properties ?? {}), ...(node.items ? [node.items] : [])])
      check(child);
  }
  holds(
    fc.property(schema, schema, (a, b) =>
      check(new Parameters({ type: 'object', properties: { a, b } } as any).simplified),
    ),
    200,
  );
});
