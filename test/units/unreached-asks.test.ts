import fc from 'fast-check';
import { compileConditions, excludeEachOther } from '#arguments';
import { holds } from '../support/properties.js';

const number = fc.integer({ min: 0, max: 6 });
const tests = fc
  .record(
    {
      lt: number,
      lte: number,
      gt: number,
      gte: number,
      eq: number,
      ne: number,
      in: fc.array(number, { minLength: 1, maxLength: 3 }),
    },
    { requiredKeys: [] },
  )
  .map((all) => Object.fromEntries(Object.entries(all).slice(0, 2)))
  .filter((some) => Object.keys(some).length > 0);
const nobody = { name: '', attributes: {} };
const values = Array.from({ length: 17 }, (_, index) => index / 2 - 1);

test('two ranges exclude each other exactly where no number is both allowed and held', () => {
  holds(
    fc.property(tests, tests, (allow, ask) => {
      const [allows, asks] = [compileConditions({ n: allow }, 'all'), compileConditions({ n: ask }, 'any')];
      const reached = values.filter((n) => allows({ n }, nobody) && asks({ n }, nobody));
      // Up to 200, and from 200: people mean that as they do "above 200".
      const onlyMeet =
        reached.length === 1 &&
        Number.isInteger(reached[0]) &&
        [allows, asks].every(
          (test) => test({ n: reached[0] - 0.5 }, nobody) || test({ n: reached[0] + 0.5 }, nobody),
        );
      const isReached = reached.length > 0 && !onlyMeet;
      const excluded = excludeEachOther({ n: allow }, { n: ask });
      // `ne` alone bounds nothing, so it is never claimed to exclude a range.
      expect(Object.keys(allow).join() === 'ne' ? excluded && isReached : excluded === isReached).toBe(false);
    }),
    2000,
  );
});

test.each([
  [{ region: { in: ['east'] } }, { region: { eq: 'west' } }, true],
  [{ region: { in: ['east', 'WEST'] } }, { region: { eq: 'west' } }, false],
  [{ region: { eq: 'east' } }, { region: { ne: 'east' } }, true],
  [{ urgent: { eq: false } }, { urgent: { eq: true } }, true],
  [{ n: { lte: 5 } }, { n: { exists: false } }, true],
  [{ n: { lte: 5 } }, { m: { gt: 5 } }, false],
  [{ n: { lte: { caller: 'attributes.limit' } } }, { n: { gt: 5 } }, false],
  [{ path: { startsWith: '/a' } }, { path: { startsWith: '/b' } }, false],
  [{ n: { lte: { caller: 'attributes.limit' } } }, { n: { gt: { caller: 'attributes.limit' } } }, true],
  [{ n: { lte: { caller: 'attributes.most' } } }, { n: { gt: { caller: 'attributes.limit' } } }, false],
  [{ n: { lte: 200 } }, { n: { gte: 200 } }, true],
  [{ n: { every: { lte: 5 } } }, { n: { some: { gt: 5 } } }, true],
  [{ n: { every: { price: { lte: 5 } } } }, { n: { some: { price: { gt: 4 } } } }, false],
  [{ n: { exists: false } }, { n: { exists: true } }, true],
  [undefined, { n: { gt: 5 } }, false],
])('%j and %j are known to exclude each other: %s', (allow: any, ask: any, expected) => {
  expect(excludeEachOther(allow, ask)).toBe(expected);
});
