import { click, describeInBrowser, fill, sees, seriousViolations, useBrowser } from '../support/browser.js';
import { httpTool, objectOf, useToolgate, type Client } from '../support/toolgate.js';

describeInBrowser('forms in the console', () => {
  const world = useToolgate();
  const browser = useBrowser();
  const people = {} as Record<'admin' | 'auditor', Client>;
  const amount = objectOf({ amount: { type: 'number' } });
  const view = async (tool: string) => (await world.owner.get(`/api/tools/${tool}`)).body;
  const at = (path: string) => world.server.admin + path;

  beforeAll(async () => {
    for (const role of ['admin', 'auditor'])
      people[role] = await world.owner.principal(`the_${role}`, [role]);
    await world.owner.apply({ tools: [httpTool('refund_order', { parameters: amount })] });
  });

  test("an upstream's query, file, proxy and conditions are saved, no secret is kept in the tab, and Check says why it fails", async () => {
    const page = await browser.signIn(people.admin, '/edit/upstreams');
    await fill(page, 'Name', 'far');
    await fill(page, 'URL', world.upstream.url);
    await click(page, 'Add a parameter');
    await fill(page, 'Parameter', 'appid');
    await fill(page, 'Value', 'sesame-query');
    await page.getByText('Proxy and certificates').click();
    await fill(page, 'Proxy', 'http://ann:sesame-proxy@127.0.0.1:1');
    await fill(page, 'Client certificate (PEM)', '-----BEGIN PRIVATE KEY----- sesame');
    await fill(page, 'Its private key (PEM)', 'sesame-key');
    const stored = await page.evaluate('JSON.stringify([sessionStorage, localStorage])');
    expect([stored, stored]).toEqual([
      expect.stringContaining('127.0.0.1:1'),
      expect.not.stringContaining('sesame'),
    ]);
    expect(await seriousViolations(page)).toEqual([]);

    for (const label of ['Proxy', 'Client certificate (PEM)', 'Its private key (PEM)'])
      await fill(page, label, '');
    await click(page, 'Add a header');
    await page.getByLabel('Read from').first().selectOption('file');
    await fill(page, 'File name', 'token');
    await page.getByText('Errors in a 2xx reply').click();
    await fill(page, 'A reply has failed when', '{"errcode":{"ne":0}}');
    await click(page, 'Save');
    await page
      .getByRole('row', { name: /far.*\?appid/ })
      .getByRole('button', { name: 'Check' })
      .click();
    await sees(page, /handshake with far failed: its secret file token cannot be found/);
    expect(browser.takeErrors()).toEqual(['502']);
    expect((await world.owner.get('/api/upstreams/far')).body).toMatchObject({
      queryNames: ['appid'],
      secretFiles: ['token'],
      failsWhen: { errcode: { ne: 0 } },
    });
  });

  test('a limit as people write it is mended before it is saved', async () => {
    const page = await browser.signIn(people.admin, '/edit/roles');
    await fill(page, 'Name', 'limit');
    for (const [index, [decision, operator, value]] of [
      ['allow', 'lte', '200'],
      ['ask', 'gt', '200'],
      ['deny', 'gt', '2000'],
    ].entries()) {
      if (index > 0) await click(page, 'Add a rule');
      const rule = page.locator('fieldset').nth(index);
      await rule.getByLabel('Decision').selectOption(decision);
      await rule.getByLabel('Tools', { exact: true }).fill('FUND');
      await rule.getByRole('button', { name: 'refund_order' }).click();
      await rule.getByRole('button', { name: 'Add a condition' }).click();
      await rule.getByLabel('Argument name').fill('amount');
      await rule.getByLabel('Operator').selectOption(operator);
      await rule.getByLabel('Value').fill(value);
    }
    await sees(page, 'A person must approve refund_order when amount is above 200.');
    await click(page, 'Save');
    await sees(page, 'nobody is asked');
    expect([(await world.owner.get('/api/roles/limit')).status, await seriousViolations(page)]).toEqual([
      404,
      [],
    ]);
    await click(page, 'Add this rule');
    await click(page, 'Save');
    await sees(page, 'Saved limit');
    const clerk = await world.owner.principal('clerk', ['limit']);
    const statuses = [];
    for (const n of [200, 201, 2001])
      statuses.push((await clerk.invoke('refund_order', { amount: n })).body.status);
    expect(statuses).toEqual(['succeeded', 'awaiting_approval', 'refused']);
  });

  test('an admin’s preview leads with what it cannot tell, and its link shows an auditor the calls', async () => {
    const tool = await world.tool({ parameters: amount });
    const caller = await world.owner.withRules('payer', [
      { decision: 'allow', tools: [tool], when: { amount: { lte: 100 } } },
    ]);
    for (const n of [7, 93]) await caller.invoke(tool, { amount: n });
    const page = await browser.signIn(people.admin, '/edit/roles/payer');
    await page.getByRole('textbox', { name: 'Value' }).fill('50');
    await click(page, 'Preview against recorded calls');
    await sees(page, /^Cannot tell for 2 of/);
    const link = (await page.getByRole('link', { name: /shows an auditor/ }).getAttribute('href'))!;
    const auditor = await browser.signIn(people.auditor, link.slice(world.server.admin.length));
    await sees(auditor, /^1 of the last/);
    await sees(auditor, 'amount 93');
    expect([await auditor.getByText('amount 7').count(), await seriousViolations(auditor)]).toEqual([0, []]);
    await auditor.goto(link.replace('%3A50', '%3A5'));
    await sees(auditor, /^2 of the last/);
  });

  test('a form that was left open over a rollback brings back neither the bad version nor a disabled tool', async () => {
    const tool = await world.tool({ description: 'Good' });
    const http = { upstream: 'up', method: 'POST', path: '/bad' };
    await world.owner.apply({
      tools: [{ name: tool, description: 'Good', http, release: { steps: [5, 100] } }],
    });
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    await fill(page, 'Description', 'Better');
    await world.owner.post(`/api/tools/${tool}/rollout/abort`);
    await click(page, 'Save');
    await sees(page, 'Rollout · v2 · Rolled back');
    await world.owner.post(`/api/tools/${tool}/disable`);
    await click(page, 'Put my edits on top of it');
    await sees(page, 'Starts from v1 (Stable).');
    await click(page, 'Save');
    await sees(page, `Saved ${tool}`);
    const { enabled, versions } = await view(tool);
    expect([enabled, versions[2].description, versions[2].http.path, browser.takeErrors()]).toEqual([
      false,
      'Better',
      `/${tool}`,
      ['409'],
    ]);
  });

  test('the same edit after a rollback is named and can be made again, and a held version is released at once', async () => {
    const tool = await world.tool({ description: 'Good' });
    await world.owner.apply({ tools: [httpTool(tool, { description: 'Bad', release: 'now' })] });
    await world.owner.post(`/api/tools/${tool}/release`, { version: 1 });
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    await fill(page, 'Keywords', '退款');
    await click(page, 'Save');
    await sees(page, `Saved ${tool}`);
    await click(page, 'Edit', 'link');
    await fill(page, 'Description', 'Bad');
    await click(page, 'Save');
    await sees(page, /version 2, which was rolled back/);
    expect((await view(tool)).versions.length).toBe(2);
    await click(page, 'Make it a new version all the same');
    await sees(page, 'v3 · Held');
    await click(page, 'Edit', 'link');
    await page.getByLabel('This version').selectOption('now');
    await click(page, 'Save');
    await page.locator('.heading .marks', { hasText: /^v3$/ }).waitFor();
    expect(await view(tool)).toMatchObject({ stable: 3, versions: { length: 3 } });
  });

  test('a save that would end a rollout says so first', async () => {
    const tool = await world.tool();
    await world.owner.apply({
      tools: [httpTool(tool, { description: 'Two', release: { steps: [5, 100] } })],
    });
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    await page.getByLabel('This version').selectOption('now');
    await click(page, 'Save');
    await sees(page, `This ends the rollout of ${tool} v2, and serves it to everyone.`);
    expect((await view(tool)).stable).toBe(1);
    await click(page, 'Save it as it is');
    await sees(page, `Saved ${tool}`);
    expect((await view(tool)).stable).toBe(2);
  });

  test('edits outlast their entry’s retirement and a lost answer, and the list warns of an ask that is never reached', async () => {
    await world.owner.apply({
      roles: [
        { name: 'brief', rules: [{ decision: 'allow', tools: ['refund_order'] }] },
        { name: 'idle', rules: [{ decision: 'ask', tools: ['refund_order'] }] },
      ],
    });
    const page = await browser.signIn(people.admin, '/edit/roles/brief');
    await fill(page, 'Description', 'Mine');
    await world.owner.delete('/api/roles/brief');
    await click(page, 'Save');
    await click(page, 'Put my edits on top of it');
    await sees(page, 'This has been retired.');
    await page.route('**/api/apply?if*', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await click(page, 'Save');
    await sees(page, 'may or may not have been done');
    await click(page, 'Save');
    await sees(page, 'Saved brief');
    await page.getByRole('row', { name: /^idle.*nobody is asked/ }).waitFor();
    expect([
      (await world.owner.get('/api/roles/brief')).body.description,
      browser.takeErrors().length,
    ]).toEqual(['Mine', 3]);
  });

  test('the form of a retired tool starts from what it last served, and brings that back held', async () => {
    const tool = await world.tool({ description: 'Good' });
    await world.owner.apply({ tools: [httpTool(tool, { description: 'Bad', release: 'now' })] });
    await world.owner.post(`/api/tools/${tool}/release`, { version: 1 });
    await world.owner.delete(`/api/tools/${tool}`);
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    await click(page, 'Save');
    await sees(page, 'v3 is held');
    expect((await view(tool)).versions[2].description).toBe('Good');
  });

  test('an imported read gains a parameter and becomes a write', async () => {
    const parameters = [{ name: 'sku', in: 'query', schema: { type: 'string' } }];
    const document = { openapi: '3.1.0', paths: { '/stock': { get: { operationId: 'stock', parameters } } } };
    await world.owner.post('/api/upstreams/up/import', { document });
    const page = await browser.signIn(people.admin, '/edit/tools/up_stock');
    const schema = objectOf({
      sku: { type: 'string' },
      depot: { type: 'string' },
      tenant: { type: 'string' },
    });
    await page.getByRole('textbox', { name: 'Parameters (JSON Schema)' }).fill(JSON.stringify(schema));
    await page.getByLabel('tenant', { exact: true }).selectOption('header');
    await page.getByLabel('Effect').selectOption('write');
    await page.getByLabel('This version').selectOption('now');
    await click(page, 'Save');
    await sees(page, 'Saved up_stock');
    await world.caller.invoke('up_stock', { sku: 'a', depot: 'b', tenant: 'c' });
    expect([
      world.upstream.last.url,
      world.upstream.last.headers.tenant,
      (await view('up_stock')).versions[1].effect,
    ]).toEqual(['/stock?sku=a&depot=b', 'c', 'write']);
  });

  test('a path argument can keep its slashes', async () => {
    const document = { openapi: '3.1.0', paths: { '/files/{key}': { get: { operationId: 'file' } } } };
    await world.owner.post('/api/upstreams/files/import', {
      document,
      upstream: { url: world.upstream.url },
    });
    const page = await browser.signIn(people.admin, '/edit/tools/files_file');
    await page.getByText('Where each argument goes').click();
    await page.getByLabel('Send slashes in key as they are').check();
    await page.getByLabel('This version').selectOption('now');
    await click(page, 'Save');
    await sees(page, 'Saved files_file');
    await world.caller.invoke('files_file', { key: 'a/b' });
    expect(world.upstream.last.url).toBe('/files/a/b');
  });

  test('a draft outlasts a reload, broken JSON included, and a secret never reaches the browser’s storage', async () => {
    const tool = await world.tool();
    const page = await browser.signIn(people.admin, `/edit/tools/${tool}`);
    const schema = page.getByRole('textbox', { name: 'Parameters (JSON Schema)' });
    await fill(page, 'Description', 'Half done');
    await schema.fill('{"type": "obj');
    await sees(page, 'Not valid JSON');
    await page.reload();
    await sees(page, 'Not valid JSON');
    expect([await page.getByLabel('Description').inputValue(), await schema.textContent()]).toEqual([
      'Half done',
      '{"type": "obj',
    ]);
    await schema.fill('{"type": "object"}');
    await click(page, 'Save');
    await sees(page, `Saved ${tool}`);

    await page.goto(at('/edit/upstreams'));
    await fill(page, 'Name', 'vault');
    await fill(page, 'Client secret', 'a-secret');
    await click(page, 'Add a header');
    await fill(page, 'Value', 'another-secret');
    await click(page, 'Add a header');
    expect(await page.evaluate('JSON.stringify(sessionStorage)')).toMatch(/^(?!.*-secret).*vault/);
    page.on('dialog', (dialog) => void dialog.accept());
    await page.reload();
    await sees(page, 'Secrets are not kept');
  });

  test('clearing a nested field keeps a sibling that is false', async () => {
    const tool = await world.tool({
      parameters: objectOf({ options: objectOf({ notify: { type: 'boolean' }, note: { type: 'string' } }) }),
    });
    const page = await browser.signIn(world.caller, `/playground/call?tool=${tool}`);
    await page.getByLabel('notify').selectOption('false');
    await fill(page, 'note (optional)', 'x');
    await fill(page, 'note (optional)', '');
    await click(page, 'Run');
    await sees(page, 'Succeeded');
    expect(world.upstream.last.body).toBe('{"options":{"notify":false}}');
  });

  test('a sign-in in another tab carries on for the same person, and does nothing in another’s name', async () => {
    const page = await browser.signIn(people.admin, '/edit/principals');
    const signInElsewhere = ({ key }: Client) =>
      page.request.post(at('/api/session'), { headers: { authorization: `Bearer ${key}` } });
    await fill(page, 'Name', 'first');
    await signInElsewhere(people.admin);
    await click(page, 'Save');
    await sees(page, 'Saved first');
    await page.goto(at('/edit/principals'));
    await fill(page, 'Name', 'second');
    await signInElsewhere(world.owner);
    await click(page, 'Save');
    await sees(page, 'Another tab has signed in as owner');
    expect([(await world.owner.get('/api/principals/second')).status, new Set(browser.takeErrors())]).toEqual(
      [404, new Set(['403'])],
    );
  });
});
