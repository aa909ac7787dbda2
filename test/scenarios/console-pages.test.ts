import { readFileSync } from 'node:fs';
import { click, describeInBrowser, fill, sees, useBrowser } from '../support/browser.js';
import { createDatabase } from '../support/database.js';
import { ScriptedProvider } from '../support/scripted-provider.js';
import { httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, json } from '../support/upstream.js';

describeInBrowser('what the console shows', () => {
  const provider = new ScriptedProvider(['public']);
  beforeAll(() => provider.listen());
  afterAll(() => provider.close());
  const world = useToolgate(() => provider.settings);
  const browser = useBrowser();

  test('each count of the overview is the length of the list that it links to, and a failing tool is named', async () => {
    const tool = await world.tool({ effect: 'read', retries: 0 });
    world.upstream.handler = json({}, 500);
    for (let n = 0; n < 40; n++) await world.caller.invoke(tool);
    await world.caller.invoke('nope');
    await world.owner.get('/api/statistics');
    const page = await browser.signIn(world.owner);
    await sees(page, `${tool}: 0 of its last 40 calls succeeded.`);
    await sees(page, /^up: .*HTTP 500/);
    const counts = [];
    for (const name of ['Calls', 'Failed', 'Refused']) {
      const link = page.locator('.figures div', { hasText: name }).getByRole('link');
      counts.push(Number(await link.textContent()));
      await link.click();
      await page.locator('table.opens').waitFor();
      expect(await page.locator('tbody tr').count()).toBe(counts.at(-1));
      await page.goBack();
    }
    expect(counts).toEqual([41, 10, 31]);
  });

  test('an open panel and a live list follow a call to its end', async () => {
    const tool = await world.tool({ execution: 'queued' });
    const clerk = await world.owner.withRules(
      'clerk',
      ['allow', 'ask'].map((decision) => ({ decision, tools: [tool] })),
    );
    const { id } = (await clerk.invoke(tool)).body;
    const page = await browser.signIn(world.owner, `/calls?tool=${tool}&call=${id}`);
    const live = await browser.signIn(world.owner, `/calls?status=awaiting_approval&live=true`);
    await live.locator('tbody tr').waitFor();
    const slow = gate();
    world.upstream.handler = slow.handler;
    await world.owner.post(`/api/invocations/${id}/approve`);
    await sees(live, 'No call matches');
    for (const status of ['Running', 'Succeeded']) {
      for (const place of ['.panel', 'tbody'])
        await page.locator(`${place} .badge`, { hasText: status }).waitFor();
      slow.open();
    }
  });

  test('a denial of someone from SSO, on a masked argument, names its rule and is never shown as allowed', async () => {
    const tool = await world.tool({ parameters: objectOf({ pin: { type: 'string', writeOnly: true } }) });
    const rules = [
      { decision: 'allow', tools: [tool] },
      { decision: 'deny', tools: [tool], when: { pin: { eq: '0000' } } },
    ];
    await world.owner.apply({
      roles: [{ name: 'staff', rules }],
      ssoMappings: [{ name: 'staff', match: { groups: 'staff' }, roles: ['staff'] }],
    });
    const { id } = (
      await (
        await provider.bearer(world.server, { sub: 'li', groups: ['staff'] })
      ).invoke(tool, { pin: '0000' })
    ).body;
    const page = await browser.signIn(world.owner, `/calls?call=${id}`);
    await click(page, 'Why was this denied?', 'link');
    await sees(page, 'rule 2 of staff');
    await sees(page, 'It depends on a masked argument.');
    expect(await page.getByText('Allow', { exact: true }).count()).toBe(0);
    await page.getByRole('textbox', { name: 'Arguments' }).fill('{"pin": "1234"}');
    await click(page, 'Explain');
    await sees(page, 'Allowed by a rule');
  });

  test('a day runs from midnight to midnight where the viewer is, and so do the times of an export', async () => {
    const page = await browser.signIn(world.owner, '/calls', { timezoneId: 'America/New_York' });
    await page.getByLabel('Period').selectOption('day');
    await page.locator('tbody tr').first().waitFor();
    await click(page, 'Export');
    const [download] = await Promise.all([page.waitForEvent('download'), click(page, 'CSV', 'link')]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/T[\d:.]+-0[45]:00,/);
    await click(page, 'Close');
    await fill(page, 'Day', '2026-11-01');
    await sees(page, 'No call matches');
    expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
      from: '2026-11-01T04:00:00.000Z',
      to: '2026-11-02T05:00:00.000Z',
    });
  });

  test('history is searched by name or actor, and a link to an old change opens it', async () => {
    const editor = await world.owner.principal('zhao', ['admin']);
    await editor.apply({ roles: [{ name: 'long-ago', description: 'The old words' }] });
    const [{ id }] = await world.owner.all('/api/changes?name=long-ago');
    await world.owner.apply({ roles: Array.from({ length: 60 }, (_, n) => ({ name: `later-${n}` })) });
    const page = await browser.signIn(world.owner, `/history?change=${id}`);
    await sees(page, 'The old words');
    await fill(page, 'Search changes', 'long-a');
    await until(async () => (await page.locator('tbody tr').count()) === 1);
    await fill(page, 'Search changes', 'ZHAO');
    await until(async () => (await page.locator('tbody tr').count()) === 3);
  });

  test('a failed company sign-in is a page of the console, in the viewer’s language, at the place they wanted', async () => {
    const page = await browser.open(`${world.server.admin}/calls?status=failed`, { locale: 'zh-CN' });
    await page.locator('a[href="/auth/login"]').click();
    await page.waitForURL(/authorize/);
    const state = new URL(page.url()).searchParams.get('state');
    await page.goto(`${world.server.admin}/auth/callback?error=access_denied&state=${state}`);
    expect([await page.getByRole('alert').textContent(), page.url()]).toEqual([
      expect.stringMatching(/^登录失败.*access_denied/),
      `${world.server.admin}/calls?status=failed`,
    ]);
    await page.reload();
    await page.locator('input[type=password]').waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  test('the reason for a rollback, a refusal and a warning are in Chinese', async () => {
    const tool = await world.tool();
    await world.owner.apply({
      tools: [httpTool(tool, { description: 'Two', release: { steps: [5, 100] } })],
    });
    await world.owner.post(`/api/tools/${tool}/rollout/abort`);
    const page = await browser.signIn(world.owner, `/tools/${tool}/rollout`, { locale: 'zh-CN' });
    const english = /[a-z]+ [a-z]+ [a-z]+/i;
    await sees(page, /^已回滚。.*owner/);
    const [{ id }] = await world.owner.all(`/api/changes?name=${tool}`);
    await page.goto(`${world.server.admin}/history?change=${id}`);
    await sees(page, /^已回滚。.*owner/);
    await page.goBack();
    await click(page, '定义', 'link');
    expect(await page.locator('.notice.warn').textContent()).not.toMatch(english);
    await click(page, '编辑', 'link');
    await fill(page, '路径', '/{nope}');
    await click(page, '保存');
    expect([await page.getByRole('alert').textContent(), browser.takeErrors()]).toEqual([
      expect.not.stringMatching(english),
      ['400'],
    ]);
  });

  test('Live carries on after a restart', async () => {
    const database = await createDatabase();
    const first = await startToolgate(database);
    await first.owner.apply({ tools: [{ name: 'sum', builtin: 'calculate' }] });
    const caller = await first.owner.withRules('adder', [{ decision: 'allow', tools: ['sum'] }]);
    const page = await browser.signIn(first.owner, '/calls?live=true');
    await sees(page, 'No calls yet');
    await first.command.stop();
    await sees(page, 'this list is not live now');
    const second = await startToolgate(database, { TOOLGATE_ADMIN_PORT: new URL(first.admin).port });
    await caller.on(second).invoke('sum', { expression: '20+22' });
    await sees(page, '20+22');
    expect(await page.getByText('not live now').count()).toBe(0);
    await page.close();
    await second.command.stop();
    expect(browser.takeErrors().filter((error) => !/ERR_CONNECTION|^503$/.test(error))).toEqual([]);
  });
});
