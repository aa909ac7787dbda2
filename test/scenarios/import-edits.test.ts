import {
  click,
  confirm,
  describeInBrowser,
  sees,
  seriousViolations,
  useBrowser,
} from '../support/browser.js';
import { dump, sql } from '../support/database.js';
import { ScriptedServer } from '../support/mcp.js';
import { toolgate } from '../support/process.js';
import { objectOf, ownerKey, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

const [number, text] = [{ type: 'number' }, { type: 'string' }];
const card = objectOf({ digits: text, amount: number });
const cardRef = { $ref: '#/components/schemas/Card' };
const documentOf = (properties: object, Card = card) => ({
  openapi: '3.0.3',
  paths: {
    '/pay': {
      post: {
        operationId: 'pay',
        requestBody: { content: { 'application/json': { schema: objectOf(properties) } } },
      },
    },
  },
  components: { schemas: { Card } },
});

const cli = (...args: string[]) =>
  toolgate(args, { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey });
const exported = async (name: string) =>
  (await world.owner.get('/api/manifest')).body.tools.find((tool) => tool.name === name);
/** The newest version as a manifest would give it. An export has only the stable one. */
async function newest(name: string) {
  const { group, versions } = (await world.owner.get(`/api/tools/${name}`)).body;
  const { description, parameters, effect, http, result, lostEdits } = versions.at(-1);
  return { name, group, description, parameters, effect, http, result, lostEdits };
}
const release = (name: string, version: number) =>
  world.owner.post(`/api/tools/${name}/release`, { version });

function protect({ properties }) {
  properties.digits.writeOnly = true;
  properties.amount.maximum = 100;
}

let upstreams = 0;
/** A tool whose second version has an admin's mask and limit on body.card. */
async function editedTool() {
  const upstream = `api${++upstreams}`;
  const name = `${upstream}_pay`;
  const run = async (document: object) =>
    (await world.owner.post(`/api/upstreams/${upstream}/import`, { document })).body;
  await world.owner.apply({ upstreams: [{ name: upstream, url: world.upstream.url }] });
  await run(documentOf({ card }));
  const tool = await exported(name);
  protect(tool.parameters.properties.body.properties.card);
  await world.owner.apply({ tools: [{ ...tool, result: { mask: ['receipt'] }, release: 'now' }] });
  return { name, upstream, run };
}

async function expectProtected(name: string, inside: (card: object) => object) {
  const digits = `digits-of-${name}`;
  const statusOf = async (amount: number) =>
    (await world.caller.invoke(name, inside({ digits, amount }))).body.status;
  expect([await statusOf(100), await statusOf(101)]).toEqual(['succeeded', 'refused']);
  expect(await dump(world.database)).not.toContain(digits);
}

test('edits follow their argument into $defs and back, and leave the others that share it alone', async () => {
  const { name, run } = await editedTool();
  await run(documentOf({ card: cardRef, spare: cardRef }));
  expect((await world.owner.get(`/api/tools/${name}/diff`)).body).toMatchObject({
    loosened: false,
    changes: [{ path: 'parameters.body.spare' }],
  });
  await release(name, 3);
  await expectProtected(name, (value) => ({ body: { card: value, spare: { amount: 500 } } }));

  const last = documentOf({ card: { ...cardRef, nullable: true }, note: text });
  await run(last);
  expect((await release(name, 4)).status).toBe(200);
  await expectProtected(name, (value) => ({ body: { card: value } }));
  expect((await run(last)).changes).toEqual([]);
});

test('a memory that holds only digests still finds the edits', async () => {
  const { name, upstream, run } = await editedTool();
  await sql(
    world.database,
    `UPDATE imports SET memory = replace(memory, ',"version":1', '') WHERE upstream = $1`,
    [upstream],
  );
  const [{ memory }] = await sql(world.database, 'SELECT memory FROM imports WHERE upstream = $1', [
    upstream,
  ]);
  expect(Object.keys(JSON.parse(memory).tools[0])).toEqual(['tool', 'source', 'digests']);
  await run(documentOf({ card: cardRef, spare: cardRef }));
  // No version has the source's schema now, so the memory does. Without it, every mask and limit must stay.
  await sql(
    world.database,
    `UPDATE imports SET memory = (memory::jsonb #- '{tools,0,parameters}')::text WHERE upstream = $1`,
    [upstream],
  );
  await run(documentOf({ card, note: text }));
  expect((await release(name, 4)).status).toBe(200);
  await expectProtected(name, (value) => ({ body: { card: value } }));
});

test("an MCP server's drift keeps the edits too", async () => {
  const server = await ScriptedServer.start();
  server.tools = [{ name: 'pay', inputSchema: objectOf({ card }) }];
  await world.owner.apply({ upstreams: [{ name: 'till', kind: 'mcp', url: `${server.http.url}/mcp` }] });
  await world.owner.post('/api/upstreams/till/import');
  const tool = await exported('till_pay');
  protect(tool.parameters.properties.card);
  await world.owner.apply({ tools: [{ ...tool, release: 'now' }] });
  server.tools = [
    {
      name: 'pay',
      inputSchema: { ...objectOf({ card: { $ref: '#/definitions/C' } }), definitions: { C: card } },
    },
  ];
  await world.owner.post('/api/upstreams/till/check');
  expect((await release('till_pay', 3)).status).toBe(200);
  await expectProtected('till_pay', (value) => ({ card: value }));
});

describe('an edit that cannot be carried over', () => {
  const lostEdits = [
    { path: 'parameters.body.card.digits', message: 'writeOnly: true' },
    { path: 'parameters.body.card.amount', message: 'maximum: 100' },
  ];

  test('blocks every way to a release, through later imports and edits, until it is made again', async () => {
    const { name, run } = await editedTool();
    expect((await run(documentOf({ payment: card }))).tools).toMatchObject([{ state: 'changed', lostEdits }]);
    await run(documentOf({ payment: card, note: text }));
    const tool = await newest(name);
    await world.owner.apply({ tools: [{ ...tool, timeoutMs: 500 }] });
    const applied = (more: object) =>
      world.owner.post('/api/apply', { tools: [{ ...tool, timeoutMs: 500, ...more }] });
    for (const attempt of [
      ...[3, 4, 5].map((version) => () => release(name, version)),
      () => world.owner.post(`/api/tools/${name}/rollout`, { version: 5 }),
      () => world.owner.post(`/api/playground/tools/${name}/trial`),
      () => applied({ release: 'now' }),
      () => applied({ release: 'now', description: 'Other.' }),
      () => applied({ release: { steps: [100] }, description: 'Other.' }),
    ])
      expect((await attempt()).body.error.message).toMatch(
        /body\.card\.digits \(writeOnly: true\).*toolgate drop-edits/,
      );
    expect((await world.owner.get(`/api/tools/${name}`)).body).toMatchObject({ stable: 2, rollout: null });

    protect(tool.parameters.properties.body.properties.payment);
    await world.owner.apply({ tools: [{ ...tool, release: 'now' }] });
    await expectProtected(name, (value) => ({ body: { payment: value } }));
  });

  const bare = documentOf({ card: { type: 'object' } });
  const lostIn = async (name: string) => (await newest(name)).lostEdits?.map(({ message }) => message);

  test('comes back with its argument', async () => {
    const { name, run } = await editedTool();
    await run(bare);
    expect(await lostIn(name)).toHaveLength(2);
    await run(documentOf({ card, note: text }));
    expect((await release(name, 4)).status).toBe(200);
    await expectProtected(name, (value) => ({ body: { card: value } }));
    expect((await run(documentOf({ card, note: text }))).changes).toEqual([]);
  });

  test('stays lost until each edit holds again', async () => {
    const { name, run } = await editedTool();
    await run(bare);
    const tool = await newest(name);
    const lostWith = async (properties: object) => {
      const parameters = objectOf({ body: { ...objectOf(properties), description: '付款' } });
      await world.owner.apply({ tools: [{ ...tool, lostEdits: undefined, parameters }] });
      return lostIn(name);
    };
    const [digits, small] = [
      { ...text, writeOnly: true },
      { ...number, maximum: 50 },
    ];
    const all = ['writeOnly: true', 'maximum: 100'];
    for (const spare of [card, objectOf({ digits, amount: small })])
      expect(await lostWith({ card: { type: 'object' }, spare })).toEqual(all);
    expect(await lostWith({ card, spare: objectOf({ digits, amount: small }) })).toEqual(all);
    expect(await lostWith({ spare: objectOf({ digits, amount: small }) })).toEqual(all);
    for (const amount of [{ ...number, maximum: 101 }, { ...text, maximum: 100 }, { anyOf: [small, number] }])
      expect(await lostWith({ card: objectOf({ digits, amount }) })).toEqual(['maximum: 100']);
    const limited = objectOf({ digits, amount: small });
    expect(await lostWith({ card: { anyOf: [limited, { type: 'object' }] } })).toEqual(['maximum: 100']);
    expect(await lostWith({ card: limited })).toBeUndefined();
  });

  test('blocks the tool wherever it is applied, and is in an export from there', async () => {
    const { name, run } = await editedTool();
    await run(bare);
    const tool = await newest(name);
    expect((await world.owner.apply({ tools: [tool] })).changes).toEqual([]);
    const copy = { ...tool, name: `copy_of_${name}` };
    expect((await world.owner.post('/api/apply', { tools: [{ ...copy, release: 'now' }] })).status).toBe(400);
    await world.owner.apply({ tools: [{ ...copy, release: undefined }] });
    expect((await world.owner.get(`/api/tools/${copy.name}`)).body.stable).toBeNull();
    expect(await exported(copy.name)).toMatchObject({ release: 'hold', lostEdits: tool.lostEdits });
    expect((await release(copy.name, 1)).body.error.message).toContain('body.card.digits (writeOnly: true)');
  });

  test('can be given up, on the record', async () => {
    const { name, run } = await editedTool();
    await run(documentOf({ payment: card }));
    expect((await cli('drop-edits', name, '3')).code).toBe(0);
    expect((await world.owner.all(`/api/changes?name=${name}`))[0]).toMatchObject({
      version: 3,
      before: { lostEdits },
    });
    expect((await release(name, 3)).status).toBe(200);
  });
});

/** Its newest version has lost an edit, a limit and a mask of the result. */
async function loosenedTool() {
  const { name, run } = await editedTool();
  await run(documentOf({ card: objectOf({ pan: text, amount: text }) }));
  await world.owner.apply({ tools: [{ ...(await newest(name)), result: undefined }] });
  return name;
}

test('toolgate diff flags what protects less', async () => {
  const { stdout } = await cli('diff', await loosenedTool());
  expect(stdout.split('\n').filter((line) => /protects less|LOOSENED|MASK LOST/.test(line))).toEqual([
    expect.stringContaining('and it protects less'),
    '! MASK LOST result.mask: no longer masks receipt',
    '! BREAKING, MASK LOST parameters.body.card.digits: was removed, with its mask',
    '! BREAKING, LOOSENED parameters.body.card.amount: was a number, and is now a string',
    '! LOOSENED parameters.body.card.amount: maximum was removed',
  ]);
});

describeInBrowser('the console', () => {
  const browser = useBrowser();

  test.each([
    ['en-US', ['Mask lost', 'Loosened', /v4 cannot be released/], 'Give them up', 'Trial'],
    ['zh-CN', ['不再脱敏', '限制放宽', /v4 无法发布/], '放弃这些修改', '试运行'],
  ])('in %s shows both, and can give the edits up', async (locale, texts, giveUp, trial) => {
    const name = await loosenedTool();
    const page = await browser.signIn(world.owner, `/tools/${name}/versions`, { locale });
    for (const shown of texts) await sees(page, shown);
    expect(await seriousViolations(page)).toEqual([]);
    expect(await page.getByRole('button', { name: trial, disabled: true }).count()).toBe(2);
    expect(await page.getByRole('link', { name: trial }).count()).toBe(0);
    await click(page, giveUp);
    await confirm(page, giveUp);
    await page.getByText(texts[2]).waitFor({ state: 'detached' });
    expect((await release(name, 4)).status).toBe(200);
  });
});
