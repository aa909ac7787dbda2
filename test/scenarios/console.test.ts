import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import {
  click,
  confirm,
  describeInBrowser,
  fill,
  sees,
  seriousViolations,
  useBrowser,
} from '../support/browser.js';
import { createDatabase } from '../support/database.js';
import { calls, says } from '../support/model.js';
import { Client, httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { inTurn, json } from '../support/upstream.js';

describeInBrowser('the console', () => {
  const world = useToolgate();
  const browser = useBrowser();
  const people = {} as Record<'admin' | 'approver' | 'auditor' | 'clerk', Client>;
  const order = '202405180001';

  beforeAll(async () => {
    for (const role of ['admin', 'approver', 'auditor'])
      people[role] = await world.owner.principal(`the_${role}`, [role]);
    await world.owner.apply({
      tools: [
        httpTool('refund', {
          parameters: objectOf({ order_id: { type: 'string' }, amount: { type: 'number' } }, ['order_id']),
        }),
      ],
    });
    people.clerk = await world.owner.withRules('clerk', [
      { decision: 'allow', tools: ['refund'], when: { amount: { lte: 5000 } } },
      { decision: 'ask', tools: ['refund'], when: { amount: { gt: 1000 } } },
    ]);
  });

  test('an admin imports an API, grants a role, rolls out a version and rolls it back', async () => {
    const page = await browser.signIn(people.admin, '/upstreams');
    await click(page, 'New upstream', 'link');
    await fill(page, 'Name', 'depot');
    await fill(page, 'URL', world.upstream.url);
    await click(page, 'Add a header');
    await fill(page, 'Value', 'Bearer the-depot-token');
    expect(await page.locator('details pre').textContent()).not.toContain('the-depot-token');
    await click(page, 'Save');

    await page.getByRole('row', { name: /depot/ }).getByRole('link', { name: 'Import' }).click();
    const operation = (operationId: string) => ({
      operationId,
      summary: '查询库存',
      parameters: ['count', 'page'].map((name) => ({ name, in: 'query', schema: { type: 'integer' } })),
    });
    const document = {
      openapi: '3.1.0',
      paths: { '/stock': { get: operation('getStock'), delete: operation('wipeStock') } },
    };
    await page.getByLabel('OpenAPI document').setInputFiles({
      name: 'depot.json',
      mimeType: 'application/json',
      buffer: Buffer.from(JSON.stringify(document)),
    });
    await click(page, 'Review');
    await sees(page, 'has no description (and 3 more like it)');
    await page.getByLabel('depot_wipe_stock').uncheck();
    await fill(page, 'Group', 'depot');
    await click(page, 'Review');
    await sees(page, 'Import 1');
    expect([(await world.owner.get('/api/tools?q=depot')).body.items, await seriousViolations(page)]).toEqual(
      [[], []],
    );
    await click(page, 'Import 1');
    await page.getByRole('link', { name: 'depot_get_stock' }).waitFor();
    expect((await world.owner.all('/api/tools?q=depot')).map(({ name }) => name)).toEqual([
      'depot_get_stock',
    ]);

    await click(page, 'Import', 'link');
    await page.getByLabel('Upstream').selectOption('depot');
    const grown = { ...document, paths: { ...document.paths, '/move': { post: operation('moveStock') } } };
    await page.getByLabel('OpenAPI document').setInputFiles({
      name: 'depot.json',
      mimeType: 'application/json',
      buffer: Buffer.from(JSON.stringify(grown)),
    });
    await click(page, 'Review');
    expect(await page.getByLabel('DELETE /stock').isChecked()).toBe(false);
    await click(page, 'Import 2');
    await sees(page, 'Held until you release them: 1.');
    expect(
      (await world.owner.all('/api/tools?q=depot')).map(({ name, stable }) => `${name} ${stable}`),
    ).toEqual(['depot_get_stock 1', 'depot_move_stock null']);

    await click(page, 'Access', 'link');
    await click(page, 'Roles', 'link');
    await click(page, 'New role', 'link');
    await fill(page, 'Name', 'stocktaker');
    await fill(page, 'Groups', 'depot');
    await click(page, 'Add a condition');
    await fill(page, 'Argument name', 'count');
    await page.getByRole('textbox', { name: 'Value' }).fill('10');
    expect(await seriousViolations(page)).toEqual([]);
    await click(page, 'Save');
    await sees(page, 'May use the tools in depot when count is at most 10.');
    await click(page, 'Principals and keys', 'link');
    await click(page, 'New principal', 'link');
    await fill(page, 'Name', 'stock-bot');
    await page.getByLabel('stocktaker').check();
    await click(page, 'Save');
    await click(page, 'Issue a key');
    await confirm(page, 'Issue a key');
    const bot = new Client(world.server, (await page.getByRole('dialog').locator('pre').textContent())!);
    await confirm(page, 'Close');
    expect([
      (await bot.invoke('depot_get_stock', { count: 11 })).status,
      (await bot.invoke('depot_get_stock', { count: 10 })).status,
    ]).toEqual([403, 200]);
    expect(world.upstream.last.headers.authorization).toBe('Bearer the-depot-token');

    await click(page, 'depot_get_stock', 'link');
    await click(page, 'Edit', 'link');
    await fill(page, 'Path', '/v2/stock');
    await click(page, 'Save');
    await click(page, 'Versions', 'link');
    await page.locator('ins', { hasText: '/v2/stock' }).waitFor();
    await click(page, 'Roll out', 'link');
    await fill(page, 'Principals that get it first', 'stock-bot');
    await click(page, 'Start');
    await sees(page, 'v1 → v2');
    const served = async () => (await bot.invoke('depot_get_stock', { count: 1 })).body.version;
    expect([await served(), world.upstream.last.url]).toEqual([2, '/v2/stock?count=1']);
    await sees(page, 'Calls that failed');
    expect(await seriousViolations(page)).toEqual([]);
    await click(page, 'Roll back');
    await sees(page, 'Rolled back. By the_admin');
    expect(await served()).toBe(1);

    await click(page, 'Edit', 'link');
    await sees(page, 'Starts from v1 (Stable).');
    expect(await page.getByLabel('Path').inputValue()).toBe('/stock');
    await world.owner.post('/api/tools/depot_get_stock/rollout', { version: 2 });
    await world.owner.post('/api/tools/depot_get_stock/rollout/promote');
    await page.goto(`${world.server.admin}/tools/depot_get_stock/rollout`);
    await click(page, 'Roll back');
    await confirm(page, 'Roll back');
    await sees(page, 'later rolled back');
    expect(await served()).toBe(1);
  });

  test('a form loses nothing unasked, and reads what a Chinese keyboard types', async () => {
    const headers = { Authorization: 'Bearer the-vault-token', 'X-Tenant': 'east' };
    await world.owner.apply({ upstreams: [{ name: 'vault', url: world.upstream.url, headers }] });
    const stored = async () => (await world.owner.get('/api/upstreams/vault')).body.headerNames.length;
    const page = await browser.signIn(people.admin, '/edit/upstreams/vault');
    await click(page, 'Add a header');
    await click(page, 'Save');
    await page.locator('input[aria-invalid=true]:focus').waitFor();
    await fill(page, 'Value', 'Bearer another-token');
    const asked = page
      .waitForEvent('dialog')
      .then(async (dialog) => [dialog.message(), await dialog.dismiss()][0]);
    await click(page, 'Save');
    expect([await asked, await stored()]).toEqual([
      expect.stringMatching(/^Drop the stored headers x-tenant\?/i),
      2,
    ]);
    await click(page, 'Cancel');

    const tool = await world.tool({
      effect: 'read',
      cache: { seconds: 5 },
      parameters: objectOf({ n: { type: 'number' } }),
    });
    await page.goto(`${world.server.admin}/edit/tools/${tool}`);
    for (const kind of ['workflow', 'http']) await page.getByLabel('Kind').selectOption(kind);
    await fill(page, 'Cache (seconds)', '');
    await click(page, 'Upstreams', 'link');
    await sees(page, 'vault');
    await page.goBack();
    await sees(page, 'your unsaved changes');
    await click(page, 'Save');
    await sees(page, `Saved ${tool}`);
    const [before, after] = (await world.owner.get(`/api/tools/${tool}`)).body.versions;
    expect([after.cache, after.http]).toEqual([undefined, before.http]);

    await page.goto(`${world.server.admin}/edit/roles`);
    await fill(page, 'Name', 'wide');
    await fill(page, 'Tools', tool);
    await click(page, 'Add a condition');
    await fill(page, 'Argument name', 'n');
    await page.getByRole('textbox', { name: 'Value' }).fill('{"caller"：“attributes.limit”}');
    await sees(page, 'half-width');
    await page.getByRole('textbox', { name: 'Value' }).fill('１００');
    await click(page, 'Save');
    await sees(page, 'n is at most 100');
  });

  test('an approver approves a refund, by keyboard, and an auditor finds and exports it but can change nothing', async () => {
    const { id } = (await people.clerk.invoke('refund', { order_id: order, amount: 1200 })).body;
    await people.clerk.invoke('refund', { order_id: '202405180002', amount: 5 });
    const approver = await browser.signIn(people.approver);
    await sees(approver, order);
    expect([
      await approver.locator('.sidebar nav a').allTextContents(),
      await seriousViolations(approver),
    ]).toEqual([['Approvals', 'Playground'], []]);
    await approver.getByRole('button', { name: 'Approve' }).focus();
    await approver.keyboard.press('Enter');
    await approver.getByRole('dialog').waitFor();
    await approver.keyboard.type('水壶坏了');
    await approver.keyboard.press('Enter');
    await sees(approver, 'No call waits');
    expect((await people.clerk.ended(id)).status).toBe('succeeded');

    const page = await browser.signIn(people.auditor, '/calls');
    await fill(page, 'Argument name', 'order_id');
    await page.getByRole('textbox', { name: 'Value' }).fill(order);
    await click(page, 'Filter');
    await until(async () => (await page.locator('tbody tr').count()) === 1);
    await page.keyboard.press('j');
    await page.reload();
    await sees(page, 'the_approver · “水壶坏了”');
    await sees(page, 'rule 2 of clerk');
    await click(page, 'Verify this record');
    await sees(page, 'Intact.');
    expect([page.url(), await seriousViolations(page)]).toEqual([
      expect.stringContaining(`arg.order_id=${order}&call=${id}`),
      [],
    ]);
    await click(page, 'Export');
    const [download] = await Promise.all([page.waitForEvent('download'), click(page, 'CSV', 'link')]);
    expect(parse(readFileSync(await download.path()), { bom: true, columns: true })).toMatchObject([
      { id, approver: 'the_approver', approvalReason: '水壶坏了' },
    ]);

    const { revision } = (await world.owner.get('/api/status')).body;
    for (const path of [
      '/tools',
      '/tools/refund',
      '/access?principal=clerk',
      '/access/roles',
      '/upstreams',
    ]) {
      await page.goto(world.server.admin + path);
      const changing = page.getByRole('button', { name: /^(New |Edit|Retire|Disable|Import|Issue|Revoke)/ });
      await changing.first().focus();
      await sees(page, 'Needs the role admin or owner');
      expect(await changing.and(page.locator(':not([aria-disabled])')).count()).toBe(0);
      await page.keyboard.press('Enter');
    }
    await page.goto(`${world.server.admin}/edit/roles/clerk`);
    await sees(page, 'Needs the role admin or owner');
    expect((await world.owner.get('/api/status')).body.revision).toBe(revision);
  });

  test('hostile text stays text, and a megabyte of it is shown a piece at a time', async () => {
    const attack = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>'$(echo ran)`;
    const tool = await world.tool({
      description: attack,
      parameters: objectOf({ [attack]: { type: 'string', description: attack, default: attack } }, [attack]),
      result: { maxBytes: 1 << 20 },
    });
    const typed = (type: string, body: string | Buffer) => (response) =>
      response.writeHead(200, { 'content-type': type }).end(body);
    const png = Buffer.from(
      'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
      'base64',
    );
    const ids: string[] = [];
    for (const handler of [
      typed('text/html', attack),
      typed('image/svg+xml', '<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran=1"/>'),
      typed('image/png', png),
      json(Array.from({ length: 60_000 }, (_, n) => ({ row: n }))),
    ]) {
      world.upstream.handler = handler;
      ids.push((await world.caller.invoke(tool, { [attack]: `\u202e${attack}` })).body.id);
    }
    const page = await browser.signIn(world.owner, `/tools/${tool}`);
    await sees(page, attack);
    const snippet = (await page.locator('pre', { hasText: 'curl' }).textContent())!;
    expect(
      JSON.parse(
        execFileSync('sh', ['-c', `curl() { for last; do :; done; printf %s "$last"; }\n${snippet}`], {
          encoding: 'utf8',
        }),
      ),
    ).toEqual({ arguments: { [attack]: attack } });
    const images = [];
    for (const id of ids) {
      await page.goto(`${world.server.admin}/calls?call=${id}`);
      await sees(page, `\\u202e<img`);
      await page.getByRole('heading', { name: 'Result' }).waitFor();
      images.push(await page.locator('.panel :is(img, svg, iframe, script)').count());
      expect(await page.evaluate('window.ran')).toBeUndefined();
    }
    expect(images).toEqual([0, 0, 1, 0]);
    expect((await page.locator('.panel').textContent())!.length).toBeLessThan(30_000);
    expect((await world.owner.get('/')).headers['content-security-policy']).toMatch(
      /^default-src 'none'; script-src 'self';/,
    );
  });

  test('a failed save keeps what was typed and points at the field, and a second editor gets a conflict', async () => {
    const tool = await world.tool({
      parameters: { type: 'object', properties: { n: { type: 'integer' } } },
      maxQueued: 7,
    });
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    await fill(page, 'Description', 'Mine');
    await fill(page, 'Path', '/{nope}');
    await click(page, 'Save');
    await page.locator('input[aria-invalid=true]:focus').waitFor();
    expect([
      await page.locator(':focus').inputValue(),
      await page.locator('.field:has(:focus)').textContent(),
    ]).toEqual(['/{nope}', expect.stringContaining('not among the parameters')]);
    await fill(page, 'Path', '/fine');
    const schema = page.getByRole('textbox', { name: 'Parameters (JSON Schema)' });
    await schema.fill('{"type":');
    await click(page, 'Save');
    await page.locator('.cm-content[aria-invalid=true]:focus').waitFor();
    await schema.fill('{"type":"object","properties":{"n":{"maximum":9007199254740993}}}');

    await world.owner.apply({
      tools: [httpTool(tool, { description: 'Theirs', maxQueued: 7, keywords: ['theirs'] })],
      roles: [{ name: 'unrelated' }],
    });
    await click(page, 'Save');
    await sees(page, 'This changed while you were editing');
    const newest = async () => (await world.owner.get(`/api/tools/${tool}`)).body.versions.at(-1).description;
    expect([await newest(), await page.getByLabel('Description').inputValue(), browser.takeErrors()]).toEqual(
      ['Theirs', 'Mine', ['400', '409']],
    );
    await world.owner.apply({ roles: [{ name: 'another' }] });
    await click(page, 'Put my edits on top of it');
    await sees(page, 'now have your values: description');
    await click(page, 'Save');
    await sees(page, `Saved ${tool}`);
    const { text, body } = await world.owner.get(`/api/tools/${tool}`);
    expect([await newest(), body.maxQueued, body.keywords, text.includes('9007199254740993')]).toEqual([
      'Mine',
      7,
      ['theirs'],
      true,
    ]);
  });

  test('a change is previewed against recorded calls, and a denial is explained', async () => {
    await people.clerk.invoke('refund', { order_id: 'P', amount: 900 });
    const { id } = (await people.clerk.invoke('refund', { order_id: 'P', amount: 9000 })).body;
    const page = await browser.signIn(world.owner, `/calls?call=${id}`);
    await click(page, 'Why was this denied?', 'link');
    await sees(page, 'may use refund only when');
    const blind = await browser.signIn(people.admin, `/access/explain?call=${id}`);
    await sees(blind, 'At the time: No allow rule matches');
    await sees(blind, 'May use refund when amount is at most 5000.');
    await sees(blind, 'only an auditor may read');
    await page.goto(`${world.server.admin}/edit/roles/clerk`);
    await page.getByRole('textbox', { name: 'Value' }).nth(1).fill('800');
    await click(page, 'Preview against recorded calls');
    await sees(page, /^1 of the last \d+ recorded calls/);
    expect((await world.owner.get('/api/roles/clerk')).body.rules[1].when).toEqual({ amount: { gt: 1000 } });
  });

  test('the playground routes, calls, tries a held version and chats, as the person who is signed in', async () => {
    await world.owner.apply({
      upstreams: [{ name: 'llm', kind: 'model', url: world.upstream.url }],
      agents: [{ name: 'desk', upstream: 'llm', model: 'm' }],
      tools: [
        httpTool('weigh', {
          keywords: ['称重'],
          parameters: objectOf({ grams: { type: 'integer', minimum: 1 } }, ['grams']),
        }),
      ],
    });
    await world.owner.apply({
      tools: [
        {
          ...httpTool('weigh_v2'),
          name: 'weigh',
          keywords: ['称重'],
          parameters: objectOf({ unit: { enum: ['kg', 'g'] } }),
        },
      ],
    });
    await world.owner.apply({
      roles: [{ name: 'weigher', rules: [{ decision: 'allow', tools: ['weigh'], agents: ['desk'] }] }],
    });
    const page = await browser.signIn(
      await world.owner.principal('tess', ['admin', 'weigher']),
      '/playground',
    );
    await fill(page, 'Request', '帮我称重');
    await click(page, 'Route');
    await click(page, 'weigh', 'link');
    await fill(page, 'grams', '0');
    await click(page, 'Run');
    await page.locator('input[aria-invalid=true]').waitFor();
    await fill(page, 'grams', '５');
    await click(page, 'Run');
    await sees(page, 'Succeeded');
    await page.getByLabel('Version').selectOption('2');
    await page.getByLabel('unit (optional)').selectOption('kg');
    await click(page, 'Run the trial');
    await sees(page, 'Succeeded');
    expect(world.upstream.requests).toMatchObject([
      { url: '/weigh', body: '{"grams":5}' },
      { url: '/weigh_v2', body: '{"unit":"kg"}' },
    ]);
    expect(
      (await world.owner.all('/api/invocations?tool=weigh')).map(
        ({ principal, protocol, version }) => `${principal} ${protocol} ${version}`,
      ),
    ).toEqual(['tess trial 2', 'tess playground 1', 'tess playground 1']);
    expect(await seriousViolations(page)).toEqual([]);

    world.upstream.handler = inTurn(
      calls(['weigh', { grams: 3 }]),
      json({ ok: true }),
      says('It weighs 3 g.'),
    );
    await click(page, 'Chat', 'link');
    await fill(page, 'Message', '称重');
    await click(page, 'Send');
    await sees(page, 'It weighs 3 g.');
    await click(page, 'See each turn', 'link');
    await page.getByRole('heading', { name: 'Turn 2' }).waitFor();
    await page.locator('.panel').getByRole('link', { name: 'weigh' }).waitFor();
  });

  test('of many waiting calls, the oldest come first', async () => {
    const ids: string[] = [];
    for (let n = 0; n < 53; n++)
      ids.push((await people.clerk.invoke('refund', { order_id: `W${n}`, amount: 2000 })).body.id);
    const page = await browser.signIn(people.approver);
    expect(await page.locator('article').first().textContent()).toContain('W0');
    await click(page, 'Show more');
    expect(await page.locator('article').count()).toBe(53);
    for (const id of ids) await people.clerk.post(`/v1/invocations/${id}/cancel`);
  });

  test('calls arrive live, and the chart zooms', async () => {
    const tool = await world.tool();
    const page = await browser.signIn(people.auditor, `/calls?tool=${tool}`);
    await sees(page, 'No call matches');
    await click(page, 'Live');
    await sees(page, 'No call matches');
    await world.caller.invoke(tool, { id: 'just-now' });
    await sees(page, 'just-now');
    const { x, y, width } = (await page.locator('.chart svg').boundingBox())!;
    await page.mouse.move(x + width / 3, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width / 2, y + 20);
    await page.mouse.up();
    await sees(page, 'No call matches');
    expect(page.url()).toMatch(/from=.*to=/);
  });

  test('a session that ends loses nothing that was typed, and a page that cannot load says so', async () => {
    const page = await browser.signIn(people.admin, '/edit/roles');
    await fill(page, 'Name', 'patient');
    await fill(page, 'Tools', 'refund');
    for (const { id } of await world.owner.all('/api/sessions?principal=the_admin'))
      await world.owner.delete(`/api/sessions/${id}`);
    await click(page, 'Save');
    await fill(page, 'API key', people.admin.key!);
    await confirm(page, 'Sign in');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await click(page, 'Save');
    await sees(page, 'Saved patient');
    await page.route('**/api/agents*', (route) => route.abort(), { times: 1 });
    await click(page, 'Agents', 'link');
    await sees(page, 'Toolgate did not answer');
    await click(page, 'Try again');
    await sees(page, 'desk');
    await click(page, 'Sign out');
    await page.getByLabel('API key').waitFor();
    expect(new Set(browser.takeErrors())).toEqual(new Set(['401', expect.stringContaining('ERR_FAILED')]));
  });

  test.each([
    ['en-US', 'light'],
    ['zh-CN', 'dark'],
  ] as const)(
    'no page has a serious accessibility fault in %s and %s',
    async (locale, colorScheme) => {
      const page = await browser.signIn(world.owner, '/', { locale, colorScheme });
      const [change] = await world.owner.all('/api/changes?kind=role&name=clerk');
      const [run] = await world.owner.all('/api/runs');
      const paths = [
        '',
        'calls',
        `runs?run=${run?.id}`,
        'tools',
        'tools/weigh',
        'tools/weigh/versions',
        'tools/weigh/rollout',
        'tools/refund/statistics',
        'access?principal=clerk',
        'access/sign-in',
        'access/explain',
        'upstreams',
        `history?change=${change.id}&kind=role`,
        'history/readings',
        'edit/roles/clerk',
        'edit/tools/refund',
        'edit/principals/clerk',
        'edit/agents',
      ];
      const violations = [];
      for (const path of paths) {
        await page.goto(`${world.server.admin}/${path}`);
        await page.locator('h1').waitFor();
        violations.push(...(await seriousViolations(page)));
      }
      expect([violations, await page.locator('h1').textContent()]).toEqual([
        [],
        locale === 'en-US' ? 'New agent' : '新建智能体',
      ]);
    },
    180_000,
  );

  test('the printed link signs the owner in once, to a first page of under 250 kB that says what to do', async () => {
    const server: any = await startToolgate(await createDatabase(), { TOOLGATE_OWNER_KEY: undefined });
    const page = await browser.open(server.signInLink);
    await page.getByRole('link', { name: 'Add an upstream' }).waitFor();
    const sizes = await page.evaluate<number[]>(
      `performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('.js')).map((entry) => entry.encodedBodySize)`,
    );
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    expect([page.url(), bytes > 50_000, bytes < 250_000]).toEqual([`${server.admin}/`, true, true]);
    await sees(await browser.open(server.signInLink), 'This link has been used');
    expect(browser.takeErrors()).toEqual(['401']);

    await server.owner.apply({
      tools: Array.from({ length: 5000 }, (_, n) => ({
        name: `sum_${n}`,
        builtin: 'calculate',
        keywords: [`词${n}号`],
      })),
    });
    await click(page, 'Tools', 'link');
    await sees(page, 'sum_0');
    expect(await page.locator('tbody tr').count()).toBe(50);
    await fill(page, 'Search tools', '词4321号');
    await sees(page, 'sum_4321');
    // The list keeps itself up to date, and would ask a server that has gone.
    await page.close();
    await server.command.stop();
  });
});
