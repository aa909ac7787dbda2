import fc from 'fast-check';
import { RouteIndex } from '#routing';

const text = fc
  .array(fc.constantFrom('order', 'refund', 'weather', 'city', 'reports', '订单', '天气', '. ', 'and'), {
    maxLength: 5,
  })
  .map((words) => words.join(' '));
const texts = fc.array(text, { maxLength: 2 });
const tools = fc.array(
  fc.record({
    description: text,
    keywords: texts,
    examples: texts,
    pinned: fc.boolean(),
    stays: fc.boolean(),
  }),
  { maxLength: 12 },
);

test('an index that tools came to and went from ranks as a fresh one does', async () => {
  await fc.assert(
    fc.asyncProperty(tools, text, async (drawn, query) => {
      const all = drawn.map((tool, n) => ({ ...tool, name: `t${n}`, parameters: {} }));
      const [used, fresh] = [new RouteIndex(), new RouteIndex()];
      for (const slot of all.map((tool) => used.add(tool)).filter((_, n) => !all[n].stays || n % 2))
        used.remove(slot);
      for (const tool of all.filter(({ stays }, n) => stays && n % 2)) used.add(tool);
      for (const tool of all.filter(({ stays }) => stays)) fresh.add(tool);
      expect(await used.search(query, 5, () => true)).toEqual(await fresh.search(query, 5, () => true));
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: 300 },
  );
});
