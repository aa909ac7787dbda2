import type { Page } from 'playwright-core';
import {
  click,
  confirm,
  describeInBrowser,
  fill,
  sees,
  seriousViolations,
  useBrowser,
} from '../support/browser.js';
import { calls, says } from '../support/model.js';
import { httpTool, objectOf, useToolgate, type Client } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, inTurn, json, Upstream } from '../support/upstream.js';

describeInBrowser('actions in the console', () => {
  const world = useToolgate();
  const browser = useBrowser();
  const people = {} as Record<'admin' | 'ann' | 'bob' | 'clerk' | 'player', Client>;
  const phone = { viewport: { width: 375, height: 700 } };
  let model: Upstream;

  beforeAll(async () => {
    model = await Upstream.start();
    await world.owner.apply({
      upstreams: [{ name: 'llm', kind: 'model', url: model.url }],
      agents: ['desk', 'other'].map((name) => ({ name, upstream: 'llm', model: 'm' })),
      tools: [
        httpTool('refund', {
          description: 'Pays money back to the customer.',
          parameters: objectOf({ amount: { type: 'number', description: 'In yuan' } }, ['amount']),
        }),
      ],
    });
    people.admin = await world.owner.principal('the_admin', ['admin']);
    for (const name of ['ann', 'bob']) people[name] = await world.owner.principal(name, ['approver']);
    people.clerk = await world.owner.withRules('clerk', [
      { decision: 'allow', tools: ['refund'] },
      { decision: 'ask', tools: ['refund'], when: { amount: { gt: 1000 } } },
    ]);
    people.player = await world.owner.withRules('player', [
      { decision: 'allow', tools: ['refund'], agents: ['*'] },
    ]);
  });
  afterAll(() => model.close());

  const dialog = (page: Page) => page.getByRole('dialog');
  const refreshed = (page: Page, path: string) =>
    page.waitForResponse((response) => response.url().includes(path));
  /** The server gets the next such request, and the page never gets its answer. */
  const loseAnswer = (page: Page, pattern: string) =>
    page.route(pattern, (route) => route.fetch().then(() => route.abort()), { times: 1 });

  async function withVersions(count: number) {
    const tool = await world.tool({ effect: 'read' });
    for (let n = 2; n <= count; n++)
      await world.owner.apply({ tools: [httpTool(tool, { description: `v${n}` })] });
    return [tool, `/api/tools/${tool}`];
  }

  test('an approver on a phone reads a call in words, and a Reject that came too late says what happened', async () => {
    const { id } = (await people.clerk.invoke('refund', { amount: 1200 })).body;
    const page = await browser.signIn(people.bob, '/', phone);
    for (const text of [
      'Pays money back',
      'In yuan',
      'Write: it changes',
      'May use refund.',
      'when amount is above 1000',
    ])
      await sees(page, text);
    expect([
      await page.evaluate('document.documentElement.scrollWidth'),
      await seriousViolations(page),
    ]).toEqual([375, []]);
    await click(page, 'Reject');
    await fill(page, 'Reason (optional)', 'Too much');
    await confirm(page, 'Cancel');
    await click(page, 'Approve');
    expect(await page.getByLabel('Reason (optional)').inputValue()).toBe('');
    await confirm(page, 'Cancel');

    await click(page, 'Reject');
    await people.ann.post(`/api/invocations/${id}/approve`);
    await page.locator('article').getByText('Approved by ann').waitFor();
    await confirm(page, 'Reject');
    await dialog(page).getByText('Not done: Reject').waitFor();
    await dialog(page).getByText('Succeeded', { exact: true }).waitFor();
    expect([await dialog(page).textContent(), browser.takeErrors()]).toEqual([
      expect.stringContaining('Approved by ann'),
      ['409'],
    ]);
  });

  test('an approver sees how a call ended, after a reload too', async () => {
    world.upstream.handler = json({}, 400);
    await people.clerk.invoke('refund', { amount: 1300 });
    const page = await browser.signIn(people.ann);
    await click(page, 'Approve');
    await confirm(page, 'Approve');
    await sees(page, 'Upstream error');
    await page.reload();
    await sees(page, 'Decided by you');
    await sees(page, 'Upstream error');
  });

  test('a held Enter opens the question, and does not answer it', async () => {
    const { id } = (await people.clerk.invoke('refund', { amount: 1400 })).body;
    const page = await browser.signIn(people.ann);
    const posts: string[] = [];
    page.on(
      'request',
      (request) => request.method() === 'POST' && posts.push(request.url().split('/').at(-1)!),
    );
    await page.getByRole('button', { name: 'Approve' }).focus();
    await page.keyboard.down('Enter');
    await dialog(page).waitFor();
    for (let n = 0; n < 3; n++) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await confirm(page, 'Cancel');
    await click(page, 'Reject');
    await confirm(page, 'Reject');
    expect([(await people.clerk.ended(id)).status, posts]).toEqual(['refused', ['reject']]);
  });

  test('a held step shows its workflow and what has run, and says when it can no longer run', async () => {
    const [fee, pay] = [await world.tool(), await world.tool()];
    const steps = [
      { id: 'fee', tool: fee },
      { id: 'main', tool: pay },
    ];
    await world.owner.apply({ tools: [{ name: 'flow', workflow: { steps } }] });
    const caller = await world.owner.withRules('flows', [
      { decision: 'allow', tools: ['flow', fee, pay] },
      { decision: 'ask', tools: [pay] },
    ]);
    const { id } = (await caller.invoke('flow')).body;
    const [page, panel] = [
      await browser.signIn(people.ann),
      await browser.signIn(people.admin, `/calls?call=${id}`),
    ];
    await sees(page, 'main, of the workflow flow');
    for (const one of [page, panel]) await one.locator('.list li', { hasText: /^fee.*Succeeded/ }).waitFor();
    await world.owner.post(`/api/tools/${pay}/disable`);
    await sees(page, 'It can no longer run: The tool is disabled.');
    await click(page, 'Reject');
    await confirm(page, 'Reject');
    await panel.locator('.panel .list li', { hasText: /^main.*Refused/ }).waitFor();
    await caller.ended(id);
    expect((await world.owner.get('/api/statistics?tool=flow')).body.successRate).toBe(0);
    const plain = (await world.caller.invoke('flow')).body.id;
    expect((await people.ann.get(`/api/invocations/${plain}/steps`)).status).toBe(404);
  });

  test('a call that was approved after its turn is shown, and told to the model, as paid', async () => {
    const asker = await world.owner.principal('asker', ['clerk', 'player']);
    const page = await browser.signIn(asker, '/playground/chat');
    model.handler = inTurn(calls(['refund', { amount: 1500 }]), says('It waits.'));
    await fill(page, 'Message', 'Refund 1500');
    await click(page, 'Send');
    await sees(page, 'Awaiting approval');
    const [{ id }] = await people.ann.all('/api/invocations?principal=asker');
    await people.ann.post(`/api/invocations/${id}/approve`);
    await sees(page, 'Succeeded');
    await loseAnswer(page, '**/chat?once=*');
    await fill(page, 'Message', 'And now?');
    await click(page, 'Send');
    await sees(page, 'the answer was lost');
    expect([JSON.parse(model.last.body).messages[2].content, browser.takeErrors().length]).toEqual([
      expect.stringMatching(/^It waits.*1500\}: succeeded/s),
      1,
    ]);
  });

  test('Advance is for the step that was seen, and its dialog says where it leads', async () => {
    const [tool, path] = await withVersions(2);
    await world.owner.post(`${path}/rollout`, { version: 2, steps: [5, 50, 100] });
    const page = await browser.signIn(people.admin, `/tools/${tool}/rollout`);
    await click(page, 'Advance');
    await sees(page, 'Move v2 from 5% to 50%');
    await world.owner.post(`${path}/rollout/advance`);
    await sees(page, 'v2 · 50%');
    await confirm(page, 'Advance');
    await sees(page, 'Rollout · v2 · Advanced · 50%');
    expect([(await world.owner.get(path)).body.stable, browser.takeErrors()]).toEqual([1, ['409']]);
    await confirm(page, 'Close');
    await click(page, 'Advance');
    await sees(page, 'Serve v2 to everyone now?');
    await sees(page, 'Its effect changes from Read to Write.');
    await confirm(page, 'Advance');
    await sees(page, 'Promoted');
    await click(page, 'Roll back');
    await confirm(page, 'Roll back');
    await sees(page, 'later rolled back');
    expect(await page.getByText('Promoted', { exact: true }).count()).toBe(0);
    await sees(page, 'Now serving v1');
    expect(await page.getByText('Start a rollout').count()).toBe(0);
  });

  test('Release names the rollout that it ends, and never undoes a colleague’s release', async () => {
    const [tool, path] = await withVersions(4);
    await world.owner.post(`${path}/rollout`, { version: 2 });
    const list = await browser.signIn(people.admin, `/tools?q=${tool}`);
    expect(await list.locator('tbody tr').first().textContent()).toMatch(/Readv1v2 · 5%v4 · Held$/);
    const page = await browser.signIn(people.admin, `/tools/${tool}/versions`);
    await page.getByRole('row', { name: /^v3/ }).getByRole('button', { name: 'Release' }).click();
    await sees(page, 'The rollout of v2, now at 5%, ends.');
    await world.owner.post(`${path}/release`, { version: 4 });
    await refreshed(page, path);
    await confirm(page, 'Release');
    await sees(page, `owner changed the tool ${tool} after you read it`);
    expect([(await world.owner.get(path)).body.stable, browser.takeErrors()]).toEqual([4, ['409']]);
  });

  test('a key whose answer was lost is not issued twice, and the only owner key has a warning', async () => {
    const page = await browser.signIn(world.owner, '/access?principal=bob');
    await loseAnswer(page, '**/keys?if*');
    await click(page, 'Issue a key');
    await confirm(page, 'Issue a key');
    await sees(page, 'may or may not have been done');
    await confirm(page, 'Issue a key');
    await sees(page, 'Not done again');
    await sees(page, 'If nobody has it, revoke it.');
    expect([(await world.owner.all('/api/principals/bob/keys')).length, browser.takeErrors().length]).toEqual(
      [2, 2],
    );
    await page.goto(`${world.server.admin}/access?principal=owner`);
    await click(page, 'Revoke');
    await sees(page, 'the only key of any owner');
  });

  test('a double click, or a second try after a lost answer and a reload, refunds once', async () => {
    const page = await browser.signIn(people.player, '/playground/call?tool=refund');
    await fill(page, 'amount', '5');
    await page.getByRole('button', { name: 'Run', exact: true }).dblclick();
    await sees(page, 'Succeeded');
    await click(page, 'Routing', 'link');
    await page.goBack();
    await click(page, 'Run');
    await sees(page, 'so it did not run again');
    await click(page, 'Run it again');
    expect(world.upstream.requests.length).toBe(1);
    world.upstream.handler = json({ try: 'the second' });
    await confirm(page, 'Run it again');
    await sees(page, 'the second');
    await click(page, 'Run');
    await sees(page, 'so it did not run again');
    await sees(page, 'the second');
    await fill(page, 'amount', '7');
    expect(await page.getByRole('button', { name: 'Run it again' }).getAttribute('aria-disabled')).toBe(
      'true',
    );

    await loseAnswer(page, '**/invoke?*');
    await fill(page, 'amount', '6');
    await click(page, 'Run');
    await sees(page, 'may or may not have been done');
    await page.reload();
    await click(page, 'Run');
    await sees(page, 'so it did not run again');
    expect([
      world.upstream.requests.map(({ body }) => JSON.parse(body).amount),
      browser.takeErrors().length,
    ]).toEqual([[5, 5, 6], 1]);
  });

  test('a conversation stays with its agent, can be stopped, and tells the model of every refund', async () => {
    const page = await browser.signIn(people.player, '/playground/chat');
    const send = async (text: string) => {
      await fill(page, 'Message', text);
      await click(page, 'Send');
    };
    model.handler = inTurn(calls(['refund', { amount: 7 }]), json({ error: { message: 'No.' } }, 400));
    await send('Refund 7');
    await sees(page, 'The model refused');

    const slow = gate();
    world.upstream.handler = slow.handler;
    model.handler = inTurn(calls(['refund', { amount: 8 }]), says('Never said'));
    await send('Refund 8');
    await until(() => world.upstream.requests.length === 2);
    await click(page, 'Stop');
    await refreshed(page, '/api/playground/chat/');
    slow.open();
    await sees(page, 'after making the calls above');

    await click(page, 'Routing', 'link');
    await page.goBack();
    await page.reload();
    model.handler = says('Both are paid.');
    await send('Well?');
    await sees(page, 'Both are paid.');
    expect(
      JSON.parse(model.last.body)
        .messages.slice(1)
        .map(({ content }) => content),
    ).toEqual([
      'Refund 7',
      expect.stringContaining('refund {"amount":7}: succeeded'),
      'Refund 8',
      expect.stringContaining('refund {"amount":8}: succeeded'),
      'Well?',
    ]);
    await page.getByLabel('Agent').selectOption('other');
    await send('Hello');
    await sees(page, 'Both are paid.');
    expect(model.last.body).not.toContain('Refund');
  });

  test('an owner takes a role from the playground, and makes a first call', async () => {
    const page = await browser.signIn(world.owner, '/playground/call');
    await click(page, 'Take player');
    await click(page, 'refund');
    await fill(page, 'amount', '1');
    await click(page, 'Run');
    await sees(page, 'Succeeded');
  });

  test('a retired tool is found and brought back', async () => {
    const tool = await world.tool();
    const page = await browser.signIn(people.admin, `/tools/${tool}`);
    await click(page, 'Retire');
    await confirm(page, 'Retire');
    await sees(page, 'Bring it back');
    await click(page, 'Tools', 'link');
    await page.getByLabel('State').selectOption('retired');
    await click(page, tool, 'link');
    await click(page, 'Bring it back');
    await confirm(page, 'Bring it back');
    await click(page, 'Release');
    await confirm(page, 'Release');
    await sees(page, 'Stable');
    expect((await world.caller.invoke(tool)).body.version).toBe(2);
  });
});
