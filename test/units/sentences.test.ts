import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fail, failWithProblems, problemAt, recognizeWith, sayWith, withoutWording } from '#kernel';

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
      new Set([...text.matchAll(/\{(\w+)(?::(?:word|time|or|and|clauses))?\}/g)].map(([, name]) => name)),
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

test('a sentence that travelled as text is recognized, by the template that says the most', () => {
  const templates = {
    answered: 'it answered {status}',
    handshake: 'it answered {status} to the handshake (twice)',
    since: 'none came, since {why}',
    choice: 'must be {choices:or}',
  } as const;
  const [say, recognize] = [sayWith(templates), recognizeWith(templates)];
  const said = [
    say('since', { why: say('handshake', { status: '401' }) }),
    say('choice', { choices: ['a', 'b'] }),
  ];
  expect(said.map(({ message }) => recognize(message))).toEqual(said);
  expect(recognize('it said no')).toEqual({ message: 'it said no' });
});

test('without its wording, a failure keeps its English and its problems', () => {
  const say = sayWith({ lead: 'No:', odd: 'is odd' } as const);
  const { error } = failWithProblems('conflict', say('lead'), [
    problemAt(['a'], say('odd')),
    problemAt([], 'b'),
  ]);
  expect(withoutWording(error)).toStrictEqual({
    code: 'conflict',
    message: 'No: a: is odd; b.',
    details: {
      problems: [
        { path: 'a', message: 'is odd' },
        { path: '', message: 'b' },
      ],
    },
  });
});

/** What these say goes to callers, models or probes, and never to the console. */
const inEnglishOnly =
  /^libs\/(calls|queue|workflows)\/|(agent\/src\/(agents|toolbox)|audit\/src\/recorder|edge\/src\/readiness)\.ts$/;

test('no refusal or warning is written without a code', () => {
  const uncoded = /(?:\bfail\(\s*'\w+'|findings\.(?:refuse|warn)\(\s*(?:\w+|\[.*?\])),\s*['"`].*/g;
  const found = owners
    .flatMap((owner) =>
      readdirSync(`${owner}/src`, { recursive: true, encoding: 'utf8' }).map(
        (file) => `${owner}/src/${file}`,
      ),
    )
    .filter((file) => file.endsWith('.ts') && !inEnglishOnly.test(file))
    .flatMap((file) => (readFileSync(file, 'utf8').match(uncoded) ?? []).map((text) => `${file}: ${text}`));
  expect(found).toEqual([]);
});
