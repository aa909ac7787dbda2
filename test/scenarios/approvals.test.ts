import { randomBytes } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { toolgate } from '../support/process.js';
import { httpTool, objectOf, useToolgate, type Client } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, inTurn, json, Upstream } from '../support/upstream.js';

const secret = `whsec_${randomBytes(32).toString('base64')}`;
let hooks: Upstream;
beforeAll(async () => {
  hooks = await Upstream.start();
});
afterAll(() => hooks.close());

const world = useToolgate(() => ({
  TOOLGATE_WEBHOOK_URL: `${hooks.url}/hook`,
  TOOLGATE_WEBHOOK_SECRET: secret,
}));

const parameters = objectOf({ amount: { type: 'number' }, pin: { type: 'string', writeOnly: true } });
const allow = { decision: 'allow', tools: ['refund*'] };
const ask = { decision: 'ask', tools: ['refund*'], when: { amount: { gt: 100 } } };
let clerk: Client, ann: Client, bob: Client;

beforeAll(async () => {
  await world.owner.apply({ tools: [httpTool('refund', { parameters })] });
  clerk = await world.owner.withRules('clerk', [
    ask,
    allow,
    { decision: 'deny', tools: ['refund'], when: { amount: { gt: 5000 } } },
  ]);
  [ann, bob] = [
    await world.owner.principal('ann', ['approver', 'clerk']),
    await world.owner.principal('bob', ['approver']),
  ];
});

const held = async (caller = clerk, headers = {}, tool = 'refund') =>
  (await caller.invoke(tool, { amount: '250', pin: 'S3CR3T' }, headers)).body.id;
const decide = (approver: Client, id: string, decision = 'approve', body = {}) =>
  approver.post(`/api/invocations/${id}/${decision}`, body);

test('ask holds what allow permits and deny does not forbid, and grants nothing itself', async () => {
  const answers = [
    await clerk.invoke('refund', { amount: 100 }),
    await clerk.invoke('refund', { amount: 101 }),
    await clerk.invoke('refund', { amount: 5001 }),
  ];
  expect(answers.map(({ status, body }) => `${status} ${body.status}`)).toEqual([
    '200 succeeded',
    '202 awaiting_approval',
    '403 refused',
  ]);
  expect((await (await world.owner.withRules('asker', [ask])).invoke('refund', { amount: 101 })).status).toBe(
    404,
  );
  expect(
    (
      await world.owner.post('/api/explain', {
        principal: 'clerk',
        tool: 'refund',
        arguments: { amount: 101 },
      })
    ).body,
  ).toMatchObject({ decision: 'ask', rule: { index: 0 } });
  const told = JSON.parse((await clerk.toolCalls([['refund', { amount: 101 }]]))[0].content);
  expect(told).toEqual({
    status: 'awaiting_approval',
    id: expect.any(String),
    notice: expect.stringContaining('approve'),
  });
  expect(world.upstream.requests).toHaveLength(1);
});

test('an approver sees the calls that wait, with their arguments, and no others', async () => {
  const [id, done] = [await held(), (await clerk.invoke('refund', { amount: 1 })).body.id];
  expect(await bob.record(id)).toMatchObject({
    status: 'awaiting_approval',
    arguments: { amount: 250, pin: '[masked]' },
    rule: { decision: 'ask' },
  });
  expect(new Set((await bob.all('/api/invocations')).map(({ status }) => status))).toEqual(
    new Set(['awaiting_approval']),
  );
  expect([
    (await bob.get(`/api/invocations/${done}`)).status,
    await bob.all('/api/invocations?status=succeeded'),
  ]).toEqual([404, []]);
  const [admin, both] = [
    await world.owner.principal('ada', ['admin']),
    await world.owner.principal('both', ['admin', 'approver']),
  ];
  expect(
    [await admin.record(id), await both.record(id), await both.record(done)].map(
      (record) => 'arguments' in record,
    ),
  ).toEqual([false, true, false]);
});

test('two approvals together run the call once, with exactly its arguments and version', async () => {
  await world.owner.apply({ tools: [httpTool('refund_v', { parameters })] });
  const id = await held(clerk, {}, 'refund_v');
  await world.owner.apply({
    tools: [{ ...httpTool('moved', { parameters, release: 'now' }), name: 'refund_v' }],
  });
  const answers = await Promise.all(
    [ann, bob, ann, bob].map((approver) => decide(approver, id, 'approve', { reason: '客户已确认' })),
  );
  expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 409, 409, 409]);
  expect(await clerk.ended(id)).toMatchObject({ status: 'succeeded', version: 1 });
  expect(world.upstream.requests).toMatchObject([
    { url: '/refund_v', body: '{"amount":250,"pin":"S3CR3T"}' },
  ]);
  expect(await world.owner.record(id)).toMatchObject({
    approver: expect.stringMatching(/^(ann|bob)$/),
    approvalReason: '客户已确认',
    events: [{ kind: 'approval_requested' }, { kind: 'approved' }, { kind: 'started' }],
  });
});

test('an approval does not outlive a rollback of its version, or the permission', async () => {
  const onVersion2 = await held(clerk, {}, 'refund_v');
  await world.owner.post('/api/tools/refund_v/release', { version: 1 });
  const leaver = await world.owner.principal('leaver', ['clerk']);
  const ofLeaver = await held(leaver);
  await world.owner.apply({ principals: [{ name: 'leaver', roles: [] }] });
  for (const id of [onVersion2, ofLeaver]) await decide(bob, id);
  expect([(await clerk.ended(onVersion2)).error.message, (await leaver.ended(ofLeaver)).status]).toEqual([
    expect.stringContaining('withdrawn'),
    'refused',
  ]);
  expect(world.upstream.requests).toEqual([]);
});

test('nobody decides their own call, or one made for them', async () => {
  for (const id of [await held(ann), await held(clerk, { 'x-end-user': 'Ann' })]) {
    expect([
      (await decide(ann, id)).status,
      (await decide(ann, id, 'reject')).status,
      (await decide(clerk, id)).status,
    ]).toEqual([403, 403, 403]);
  }
});

test('a rejected, expired or cancelled call never runs, and cannot be decided after', async () => {
  const hasty = await world.owner.withRules('hasty', [allow, ask, { ...ask, expiresSeconds: 1 }]);
  const [rejected, expired, cancelled] = [
    await held(clerk, { 'idempotency-key': 'r' }),
    await held(hasty),
    await held(),
  ];
  await decide(bob, rejected, 'reject', { reason: 'Not our customer' });
  await clerk.post(`/v1/invocations/${cancelled}/cancel`);
  const repeat = await clerk.invoke('refund', { amount: 250, pin: 'S3CR3T' }, { 'idempotency-key': 'r' });
  expect([repeat.status, repeat.body.id, repeat.body.error]).toEqual([
    403,
    rejected,
    { code: 'approval_rejected', message: expect.stringContaining('Not our customer') },
  ]);
  expect((await hasty.ended(expired)).error.code).toBe('approval_expired');
  for (const id of [rejected, expired, cancelled]) expect((await decide(ann, id)).status).toBe(409);
  expect(world.upstream.requests).toEqual([]);
});

test('an ask rule added while a call is queued holds it', async () => {
  await world.owner.apply({
    tools: [httpTool('refund_slowly', { parameters, execution: 'queued', maxConcurrent: 1 })],
  });
  const trusted = await world.owner.withRules('trusted', [allow]);
  const { handler, open } = gate();
  world.upstream.handler = handler;
  await trusted.invoke('refund_slowly', { amount: 1 });
  const id = await held(trusted, {}, 'refund_slowly');
  await world.owner.apply({ roles: [{ name: 'trusted', rules: [allow, ask] }] });
  open();
  await until(async () => (await world.owner.record(id)).status === 'awaiting_approval');
  await decide(bob, id);
  expect([(await trusted.ended(id)).status, world.upstream.requests.length]).toEqual(['succeeded', 2]);
});

test("an approved call takes a busy inline tool's next slot", async () => {
  await world.owner.apply({ tools: [httpTool('refund_one', { parameters, maxConcurrent: 1 })] });
  const id = await held(clerk, {}, 'refund_one');
  const { handler, open } = gate();
  world.upstream.handler = handler;
  const running = clerk.invoke('refund_one', { amount: 1 });
  await until(() => world.upstream.requests.length === 1);
  await decide(bob, id);
  open();
  await running;
  await until(async () => (await clerk.invoke('refund_one', { amount: 2 })).status === 200);
  expect(world.upstream.requests.map(({ body }) => JSON.parse(body).amount)).toEqual([1, 250, 2]);
});

test('the webhook is signed, holds no arguments, and is tried until it is taken', async () => {
  const failOnce = inTurn(json({}, 500), json({}));
  hooks.handler = (response, seen) =>
    (seen.body.includes('webhook-user') ? failOnce : json({}))(response, seen);
  const id = await held(clerk, { 'x-end-user': 'webhook-user' });
  const deliveries = () => hooks.requests.filter(({ body }) => body.includes(id));
  await until(() => deliveries().length === 2);
  const [first, second] = deliveries();
  expect(new Webhook(secret).verify(second.body, second.headers as never)).toEqual({
    type: 'approval.requested',
    timestamp: expect.any(String),
    data: {
      id,
      tool: 'refund',
      version: 1,
      principal: 'clerk',
      endUser: 'webhook-user',
      expiresAt: expect.any(String),
    },
  });
  expect(second.headers['webhook-id']).toBe(first.headers['webhook-id']);
  expect(Math.round((Date.parse(JSON.parse(first.body).data.expiresAt) - Date.now()) / 3_600_000)).toBe(24);
});

test('toolgate call waits while toolgate approvals lists and decides', async () => {
  const as = ({ key }: Client) => ({
    TOOLGATE_URL: world.server.gateway,
    TOOLGATE_ADMIN_URL: world.server.admin,
    TOOLGATE_KEY: key,
  });
  const calling = toolgate(['call', 'refund', '{amount: 777}', '--end-user', 'cli'], as(clerk));
  const { id } = await until(async () => (await bob.all('/api/invocations?endUser=cli'))[0]);
  expect((await toolgate(['approvals'], as(bob))).stdout).toMatch(
    new RegExp(`${id}  refund v1  by clerk for "cli".*\\n  \\{"amount":777\\}`),
  );
  expect(await toolgate(['approvals', 'approve', id], as(bob))).toMatchObject({
    code: 0,
    stdout: 'Approved the call of refund.\n',
  });
  expect(await calling).toMatchObject({ code: 0, stdout: '{"ok":true}\n' });
  expect((await toolgate(['approvals', 'reject', id], as(bob))).code).toBe(1);
  expect((await toolgate(['approvals', 'reject', await held(), '--reason', 'No'], as(bob))).code).toBe(0);
});
