import fc from 'fast-check';
import { fillTemplate, valueAt } from '../../libs/arguments/src/template.js';
import { prerequisitesOf } from '../../libs/workflows/src/step-values.js';
import { anyJson, holds } from '../support/properties.js';

test('a value goes into a template as it is, whatever it looks like', () => {
  const lookalike = fc.oneof(
    anyJson,
    fc.constant({ from: 'input.other' }),
    fc.constant([{ a: { from: 'steps.x' } }]),
  );
  holds(
    fc.property(lookalike, (value) => {
      const filled = fillTemplate({ a: [{ from: 'input.value' }] }, ({ from }) =>
        valueAt({ input: { value, other: 1 } }, from),
      );
      expect(filled).toEqual({ a: [value] });
    }),
  );
});

test('two steps can overlap only if both are reads, and neither uses the other', () => {
  const drafts = fc.array(
    fc.record({
      effect: fc.constantFrom('read', 'read', 'idempotent', 'write'),
      uses: fc.nat(8),
      inCondition: fc.boolean(),
    }),
    { maxLength: 8 },
  );
  holds(
    fc.property(drafts, (list) => {
      const steps = list.map(({ uses, inCondition }, index) => {
        const path = uses < index ? `steps.s${uses}.x` : 'input.x';
        return {
          id: `s${index}`,
          tool: 't',
          arguments: inCondition ? {} : { v: [{ from: path }] },
          when: inCondition ? { [path]: { exists: true } } : undefined,
        };
      });
      const before = prerequisitesOf(
        steps,
        list.map(({ effect }) => effect),
      );
      return list.every((later, b) =>
        list.every(
          (earlier, a) =>
            before[b].includes(`s${a}`) ===
            (a < b && (later.uses === a || earlier.effect !== 'read' || later.effect !== 'read')),
        ),
      );
    }),
  );
});
