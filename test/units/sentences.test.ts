import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fail, problemAt, sayWith } from '#kernel';

const owners = [...readdirSync('libs').map((lib) => `libs/${lib}`), 'apps/admin'].filter((owner) =>
  existsSync(`${owner}/src/sentences.ts`),
);
const english = async (owner: string): Promise<Record<string, string>> =>
  (await import(`../../${owner}/src/sentences.js`)).sentences;
const chinese = (owner: string): Record<string, string> =>
  JSON.parse(readFileSync(`apps/admin/console/src/i18n/server/${owner.split('/')[1]}.json`, 'utf8'));
const valuesIn = (templates: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(templates).map(([code, text]) => [
      code,
      new Set([...text.matchAll(/\{(\w+)(?::(?:word|time))?\}/g)].map(([, name]) => name)),
    ]),
  );

test.each(owners)('each sentence of %s has its Chinese, with the same values', async (owner) => {
  expect(valuesIn(chinese(owner))).toEqual(valuesIn(await english(owner)));
});

test('a code has one meaning', async () => {
  const codes = (await Promise.all(owners.map(english))).flatMap((templates) => Object.keys(templates));
  expect(codes.filter((code, index) => codes.indexOf(code) !== index)).toEqual([]);
});

test('a value stays text, and may be a list or a sentence', () => {
  const say = sayWith({ uses: '{name} uses { these }: {others}.', tool: 'the tool {name}' } as const);
  const tool = say('tool', { name: '{others} $&' });
  const said = say('uses', { name: tool, others: ['a', 2] });
  expect(said).toEqual({
    message: 'the tool {others} $& uses { these }: a, 2.',
    wording: { code: 'uses', values: { name: tool, others: ['a', 2] } },
  });
  expect(fail('conflict', problemAt(['a'], said)).error).toEqual({ code: 'conflict', ...said });
});
