import { toolgate } from '../support/process.js';
import { httpTool, objectOf, ownerKey, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

const tool = (name: string, description: string, more = {}) => httpTool(name, { description, ...more });
const route = async (query: string, more = {}, caller = world.caller, headers = {}) =>
  (await caller.post('/v1/route', { query, ...more }, headers)).body.items;
const names = async (...args: Parameters<typeof route>) => (await route(...args)).map(({ name }) => name);

beforeAll(() =>
  world.owner.apply({
    groups: [
      { name: 'orders', description: 'Orders and refunds.' },
      { name: '财务', description: '发票与报销' },
    ],
    tools: [
      tool('get_weather', 'Gives the forecast for a city.'),
      tool('refundOrder', 'Pays a customer back.', {
        group: 'orders',
        keywords: ['money back', '退钱', 'C++'],
      }),
      tool('track_parcel', 'Finds a shipment.', {
        group: 'orders',
        examples: ['where has my kettle got to?'],
      }),
      tool('convert', 'Changes one thing into another.', {
        parameters: objectOf({ to: objectOf({ unit: { description: 'A currency.', enum: ['euro'] } }) }),
      }),
      tool('t_01', '开具增值税发票', { group: '财务' }),
      tool('t_02', '会議室を予約します'),
      tool('t_03', '급여 명세서를 조회합니다'),
      tool('t_04', 'Réserve une table au café.'),
      ...Array.from({ length: 30 }, (_, n) =>
        tool(`report_${n}`, 'Makes a sales report by region, with charts of revenue.', { group: 'reports' }),
      ),
    ],
  }),
);

test.each([
  ['its name', 'Refund the order, please', 'refundOrder'],
  ['another form of a word', 'forecasting', 'get_weather'],
  ['its parameters', 'how many euros is that?', 'convert'],
  ['its examples', 'my kettle', 'track_parcel'],
  ['its group', '财务', 't_01'],
  ['Chinese', '请帮我开一张发票', 't_01'],
  ['traditional characters', '我要開發票', 't_01'],
  ['full-width letters', 'ＷＥＡＴＨＥＲ', 'get_weather'],
  ['Japanese', '明日の会議室を予約したい', 't_02'],
  ['Korean, with other particles', '명세서가 필요해요', 't_03'],
  ['unaccented letters', 'cafe', 't_04'],
  ['Chinese for an English tool', '北京今天天气怎么样？', 'get_weather'],
  ['English for a Chinese tool', 'I need an invoice', 't_01'],
])('a tool is found by %s', async (_, query, name) => {
  expect((await names(query))[0]).toBe(name);
});

test('an item has its definition, its score and the words that matched, or is an OpenAI tool', async () => {
  const definition = {
    name: 'get_weather',
    description: 'Gives the forecast for a city.',
    parameters: { type: 'object', properties: {} },
  };
  expect(await route('weather in my city')).toEqual([
    { ...definition, version: 1, group: null, score: 1, reason: 'text', matched: ['weather', 'city'] },
  ]);
  expect((await route('查天气'))[0].matched).toEqual(['天气']);
  expect(await route('weather', { format: 'openai' })).toEqual([{ type: 'function', function: definition }]);
});

test('a request for several things gets a tool for each', async () => {
  for (const query of [
    'Make a sales report by region with charts of revenue, and then get the weather. Also track it.',
    '生成销售报告，然后查天气。另外追踪包裹',
  ]) {
    expect(await names(query)).toEqual(expect.arrayContaining(['report_0', 'get_weather', 'track_parcel']));
  }
});

test('only permitted tools are ranked, before the cut, and groups narrow the search', async () => {
  const narrow = await world.owner.withRules('narrow', [
    { decision: 'allow', tools: ['report_2*', 'track_parcel'] },
    { decision: 'deny', tools: ['report_2'] },
  ]);
  expect(await names('sales report', {}, narrow)).toEqual(
    [0, 1, 2, 3, 4, 5, 6, 7].map((n) => `report_2${n}`),
  );
  expect([
    await names('money back', {}, narrow),
    (await names('sales report', { limit: 20 })).length,
  ]).toEqual([[], 20]);
  expect(await names('sales report of a shipment', { groups: ['orders'] })).toEqual(['track_parcel']);
  expect(await narrow.all('/v1/groups')).toEqual([
    { name: 'orders', description: 'Orders and refunds.', tools: 1 },
    { name: 'reports', description: '', tools: 10 },
  ]);
  expect((await world.caller.all('/v1/groups?limit=1')).map(({ description }) => description)).toEqual([
    'Orders and refunds.',
    '',
    '发票与报销',
  ]);
  expect(
    (await world.owner.apply((await world.owner.get('/api/manifest')).body, '?prune=true')).changes,
  ).toEqual([]);
});

test('pinned tools come first, then those with a keyword as whole words, then the rest', async () => {
  const order = async (query: string) =>
    (await route(query, { limit: 3 })).map(({ name, reason }) => `${name} ${reason}`);
  await world.owner.apply({ tools: [tool('ask_human', 'Hands over.', { pinned: true })] });
  for (const keyword of ['Money  BACK', '想退錢', 'c++']) {
    expect(await order(`sales report by region with charts ${keyword}`)).toEqual([
      'ask_human pinned',
      'refundOrder keyword',
      'report_0 text',
    ]);
  }
  for (const near of ['money backup', 'honeymoney back', 'c'])
    expect((await order(`sales report ${near}`)).join()).not.toContain('keyword');
  await world.owner.delete('/api/tools/ask_human');
});

test('routing follows changes, and offers the version that this caller would call', async () => {
  await world.owner.apply({ tools: [tool('moving', 'Feeds the zebra.')] });
  await world.owner.apply({ tools: [tool('moving', 'Feeds the giraffe.')] });
  expect([await names('zebra'), await names('giraffe')]).toEqual([['moving'], []]);
  const early = await world.owner.principal('early', ['everything']);
  await world.owner.post('/api/tools/moving/rollout', { version: 2, steps: [0, 100], principals: ['early'] });
  const versions = async (query: string, caller = world.caller) =>
    (await route(query, {}, caller)).map(({ version }) => version);
  expect([
    await versions('feeds'),
    await versions('feeds', early),
    await versions('giraffe'),
    await versions('zebra', early),
  ]).toEqual([[1], [2], [], []]);
  await world.owner.post('/api/tools/moving/rollout/promote');
  expect([await versions('zebra'), await versions('giraffe')]).toEqual([[], [2]]);
  await world.owner.post('/api/tools/moving/disable');
  expect(await names('giraffe')).toEqual([]);
});

test('what matches nothing gets nothing, odd characters are text, and a pasted document is read at its ends', async () => {
  for (const query of [
    'xylophone quartet',
    '熊猫',
    '.* ( [a-z]+ \\',
    '🎉🎉',
    'the of and',
    '\0\ud800',
    '__proto__ constructor',
  ])
    expect([query, await names(query)]).toEqual([query, []]);
  for (const query of ['', ' \n']) expect((await world.caller.post('/v1/route', { query })).status).toBe(400);
  expect(await names(`${'lorem ipsum ﷺ '.repeat(400_000)} so what is the weather?`)).toEqual(['get_weather']);
});

test('toolgate eval routing reports recall, the misses, and labels that name no tool', async () => {
  const run = (input: string) =>
    toolgate(
      ['eval', 'routing', '-'],
      { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey },
      input,
    );
  const requests = [
    { id: 1, query: '天气', tools: ['get_weather'] },
    { query: 'weather', tools: ['get_weather', 'get_wether'] },
  ];
  const lines = await run(`\ufeff${requests.map((request) => JSON.stringify(request)).join('\r\n\r\n')}\r\n`);
  expect(lines).toMatchObject({ code: 0, stderr: expect.stringContaining('served: get_wether') });
  expect(lines.stdout).toBe(
    '"weather"\n  missed get_wether\n  found  get_weather\nRecall@8 is 75.0% over 2 requests, of which 1 missed a tool.\n',
  );
  expect((await run(JSON.stringify(requests, null, 2))).stdout).toBe(lines.stdout);
  expect(await run('{"query":"a","tools":["a"]}\n{"query":"b"}')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/line 2: .*tools: is required/),
  });
});
