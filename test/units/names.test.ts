import fc from 'fast-check';
import { nameTools } from '../../libs/imports/src/name-tools.js';
import { holds } from '../support/properties.js';

const written = fc.string({
  unit: fc.constantFrom('a', 'b', '.', '_', ' ', '查', '询', 'x'.repeat(40)),
  maxLength: 4,
});
const offersOf = (sources: string[]) => sources.map((source) => ({ source, names: [source] }) as any);
const nothing = { sources: new Map(), retired: new Map(), isTaken: () => false };

test('names are valid and distinct, whatever the order, and survive later additions', () => {
  holds(
    fc.property(
      fc.uniqueArray(written, { maxLength: 12 }),
      fc.nat(12),
      fc.constantFrom('', 'up_'),
      (all, cut, prefix) => {
        const first = nameTools(offersOf(all.slice(0, cut)), prefix, nothing);
        expect(nameTools(offersOf(all.slice(0, cut).reverse()), prefix, nothing)).toEqual(first);

        const sources = new Map([...first].map(([source, name]) => [name, source]));
        const second = nameTools(offersOf(all.toReversed()), prefix, {
          ...nothing,
          sources,
          isTaken: (name) => sources.has(name),
        });
        expect([...first].filter(([source, name]) => second.get(source) !== name)).toEqual([]);
        expect(new Set([...second.values()].filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(
          all.length,
        );
      },
    ),
  );
});
