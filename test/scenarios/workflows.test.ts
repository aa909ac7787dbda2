import { limits } from '../../libs/kernel/src/limits.js';
import { createDatabase, dump, sql } from '../support/database.js';
import { relayTo } from '../support/relay.js';
import { httpTool, objectOf, startToolgate, useToolgate, Client } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, hang, json, type Handler } from '../support/upstream.js';

const world = useToolgate();

const from = (path: string) => ({ from: path });
const step = (id: string, tool: string, more: object = {}) => ({ id, tool, ...more });
const echo: Handler = (response, seen) => json(seen.body)(response, seen);
const byPath =
  (handlers: Record<string, Handler>): Handler =>
  (response, seen) =>
    (handlers[seen.url.slice(1)] ?? echo)(response, seen);
const sent = () => world.upstream.requests.map(({ url }) => url.slice(1));
const stepsOf = async (id: string, owner: Client = world.owner) =>
  (await owner.all(`/api/invocations?parentId=${id}`)).reverse();
const statuses = ({ steps }) => steps.map(({ id, status }) => `${id} ${status}`);

let count = 0;
async function workflow(steps: object[], more: any = {}) {
  const { output, ...rest } = more;
  const name = `flow_${++count}`;
  await world.owner.apply({ tools: [{ name, workflow: { steps, output }, ...rest }] });
  return name;
}

const tools = [
  ...['a', 'b', 'c'].map((name) => httpTool(name, { effect: 'read', retries: 0 })),
  httpTool('pay'),
  httpTool('ship'),
  httpTool('slow', { execution: 'queued' }),
];
beforeAll(() => world.owner.apply({ tools }));
beforeEach(() => (world.upstream.handler = echo));

describe('running', () => {
  test('three independent reads are in flight at once, each with a record under the parent', async () => {
    const name = await workflow(
      ['a', 'b', 'c'].map((id) => step(id, id, { arguments: { n: from(`input.${id}`) } })),
      { output: { all: [from('steps.a.n'), from('steps.b'), from('steps.c.n.0')], fixed: 1 } },
    );
    const held = gate();
    world.upstream.handler = held.handler;
    const call = world.caller.invoke(name, '{"a":9007199254740993,"b":"二","c":[3]}', {
      'x-end-user': 'ann',
    });
    await until(() => world.upstream.requests.length === 3);
    held.open();
    const { body, text } = await call;
    expect(text).toContain('"result":{"all":[9007199254740993,{"n":"二"},3],"fixed":1}');
    const parent = await world.owner.record(body.id);
    expect(parent).toMatchObject({ status: 'succeeded', effect: 'read', parentId: null, attempts: 1 });
    const inherited = {
      parentId: body.id,
      principal: 'everything',
      endUser: 'ann',
      keyId: world.caller.keyId,
      traceId: parent.traceId,
      status: 'succeeded',
      pin: null,
    };
    expect(await stepsOf(body.id)).toMatchObject(
      ['a', 'b', 'c'].map((id) => ({ ...inherited, step: id, tool: id })),
    );
  });

  test('a write waits for all before it, and all after it wait for the write', async () => {
    const name = await workflow(['a', 'b', 'pay', 'ship', 'c'].map((id) => step(id, id)));
    const log: string[] = [];
    world.upstream.handler = async (response, seen) => {
      log.push(`>${seen.url.slice(1)}`);
      await sleep(40);
      log.push(`${seen.url.slice(1)}<`);
      echo(response, seen);
    };
    const { body } = await world.caller.invoke(name);
    expect(log.slice(4)).toEqual(['>pay', 'pay<', '>ship', 'ship<', '>c', 'c<']);
    expect([Object.keys(body.result), (await world.owner.record(body.id)).effect]).toEqual([
      ['a', 'b', 'pay', 'ship', 'c'],
      'write',
    ]);
  });

  test('when skips a step, whose value is then null, and an optional step may fail', async () => {
    const name = await workflow(
      [
        step('weather', 'a', { arguments: { sky: from('input.sky') } }),
        step('extra', 'b', { optional: true }),
        step('sunny', 'pay', { when: { 'steps.weather.sky': { eq: 'sunny' } } }),
        step('instead', 'c', { when: { 'steps.sunny': { exists: false } } }),
      ],
      { output: { paid: from('steps.sunny'), deep: from('steps.sunny.id'), extra: from('steps.extra') } },
    );
    world.upstream.handler = byPath({ b: json({}, 500) });
    for (const sky of ['rain', 7, null]) {
      const { body } = await world.caller.invoke(name, { sky });
      expect([body.result, statuses(body)]).toEqual([
        { paid: null, deep: null, extra: null },
        ['weather succeeded', 'extra failed', 'sunny skipped', 'instead succeeded'],
      ]);
    }
    expect(sent()).not.toContain('pay');
    expect(statuses((await world.caller.invoke(name, { sky: 'sunny' })).body).slice(2)).toEqual([
      'sunny succeeded',
      'instead skipped',
    ]);
  });

  test('data that looks like a reference stays data', async () => {
    const name = await workflow([
      step('first', 'a', {
        arguments: {
          got: from('input.value'),
          route: { from: 'Beijing', to: from('input.to') },
          since: { from: '2027-01-01' },
        },
      }),
      step('second', 'b', { arguments: from('steps.first') }),
    ]);
    const value = { from: 'input.to', list: [{ from: 'steps.first' }] };
    await world.caller.invoke(name, { value, to: '上海' });
    const expected = { got: value, route: { from: 'Beijing', to: '上海' }, since: { from: '2027-01-01' } };
    expect(world.upstream.requests.map(({ body }) => JSON.parse(body))).toEqual([expected, expected]);
  });

  test('a missing value fails its step and sends nothing, unless it is optional', async () => {
    const name = await workflow([
      step('one', 'pay', {
        arguments: { id: from('input.order.constructor'), note: { from: 'input.note', optional: true } },
      }),
    ]);
    const { body } = await world.caller.invoke(name, { order: {} });
    expect([body.status, body.error, sent()]).toEqual([
      'failed',
      { code: 'invalid_arguments', message: expect.stringMatching(/one .*input\.order\.constructor/) },
      [],
    ]);
    await world.caller.invoke(name, { order: { constructor: null } });
    expect(world.upstream.last.body).toBe('{"id":null}');
  });

  test('part of a result that was cut is never passed on as the whole', async () => {
    await world.owner.apply({ tools: [httpTool('long', { effect: 'read', result: { maxBytes: 200 } })] });
    world.upstream.handler = byPath({
      long: json({ total: 100, ids: Array.from({ length: 100 }, (_, n) => n) }),
    });
    const passing = async (path: string) =>
      (
        await world.caller.invoke(
          await workflow([step('list', 'long'), step('use', 'pay', { arguments: { value: from(path) } })]),
        )
      ).body;
    expect([(await passing('steps.list.ids')).error.code, sent()]).toEqual(['too_large', ['long']]);
    expect(await passing('steps.list.total')).toMatchObject({ status: 'succeeded', truncated: true });
  });

  test('a denied step stops the rest, and the model is told what has happened', async () => {
    const name = await workflow([
      step('charge', 'pay', { arguments: { receipt: 'R-1' } }),
      step('send', 'ship'),
      step('after', 'a'),
    ]);
    const clerk = await world.owner.withRules('clerk', [{ decision: 'allow', tools: [name, 'pay', 'a'] }]);
    const { body } = await clerk.invoke(name);
    expect(body).toMatchObject({
      status: 'failed',
      error: {
        code: 'unknown_tool',
        message: expect.stringMatching(/send \(ship\) was refused.*taken effect: charge\. Do not call/),
      },
      steps: [
        { id: 'charge', status: 'succeeded', result: { receipt: 'R-1' } },
        { id: 'send', status: 'refused' },
      ],
    });
    expect(sent()).toEqual(['pay']);
    expect(await stepsOf(body.id)).toMatchObject([
      { status: 'succeeded' },
      { status: 'refused', reason: 'not_granted' },
    ]);
    expect((await world.owner.record(body.id)).status).toBe('failed');
    expect((await clerk.toolCalls([[name, {}]]))[0].content).toContain('R-1');
    const overMcp = await clerk.post(
      '/mcp',
      { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } },
      { accept: 'application/json, text/event-stream' },
    );
    expect(overMcp.body.result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('R-1') }],
    });
  });

  test('rules see the arguments of each step, and a repeat with its key runs nothing', async () => {
    const name = await workflow([
      step('one', 'ship'),
      step('two', 'pay', { arguments: { amount: from('input.n') } }),
    ]);
    const limited = await world.owner.withRules('limited', [
      { decision: 'allow', tools: ['*'] },
      { decision: 'deny', tools: ['pay'], when: { amount: { gt: 100 } } },
    ]);
    const call = () => limited.invoke(name, { n: 101 }, { 'idempotency-key': 'k' });
    const [first, second] = await Promise.all([call(), call()]);
    expect([first.status, first.body.error.code, second.body, sent()]).toEqual([
      403,
      'denied',
      first.body,
      ['ship'],
    ]);
  });

  test('the whole has one deadline, and a write that it cuts short is unknown', async () => {
    world.upstream.handler = byPath({ b: hang, pay: hang, slow: hang });
    const ending = async (tool: string) => {
      const { body } = await world.caller.invoke(
        await workflow(
          [step('first', 'a'), step('then', tool, { arguments: from('steps.first') }), step('never', 'ship')],
          { timeoutMs: 1500 },
        ),
      );
      const { status, error } = await world.caller.ended(body.id);
      return [status, error.code];
    };
    expect(await Promise.all(['b', 'pay', 'slow'].map(ending))).toEqual([
      ['failed', 'timeout'],
      ['unknown', 'timeout'],
      ['unknown', 'timeout'],
    ]);
    await until(() => world.upstream.requests.filter(({ aborted }) => aborted).length === 3);
    expect(sent()).not.toContain('ship');
  });

  test('cancelling it cancels its steps, also inside another workflow', async () => {
    world.upstream.handler = hang;
    const inner = await workflow([step('b', 'b')]);
    const name = await workflow([step('a', 'a'), step('inner', inner), step('never', 'pay')], {
      execution: 'queued',
    });
    const { id } = (await world.caller.invoke(name)).body;
    await until(() => world.upstream.requests.length === 2);
    expect((await world.caller.post(`/v1/invocations/${id}/cancel`)).body.status).toBe('cancelled');
    await until(() => world.upstream.requests.every(({ aborted }) => aborted));
    expect([(await stepsOf(id)).map(({ status }) => status), sent().length]).toEqual([
      ['cancelled', 'cancelled'],
      2,
    ]);
  });
});

describe('a step that may have changed something', () => {
  test.each([
    ['the deadline cuts it', () => ({ tool: 'pay', timeoutMs: 800 }), 'unknown'],
    [
      'it times out',
      async () => ({
        tool: await world.tool({ timeoutMs: 200, http: { upstream: 'up', method: 'POST', path: '/pay' } }),
      }),
      'unknown',
    ],
    [
      'it is a workflow that wrote and then failed',
      async () => ({ tool: await workflow([step('ship', 'ship'), step('b', 'b')]) }),
      'failed',
    ],
  ])('stops the rest even if it is optional, where %s', async (_, make, status) => {
    const { tool, ...more } = await make();
    world.upstream.handler = byPath({ pay: hang, b: json({}, 400) });
    const name = await workflow(
      [
        step('first', tool, { optional: true }),
        step('instead', 'slow', { when: { 'steps.first': { exists: false } } }),
      ],
      more,
    );
    const { body } = await world.caller.invoke(name);
    expect(body).toMatchObject({
      status,
      error: { message: expect.stringContaining('taken effect: first.') },
      steps: [{ tookEffect: true }],
    });
  });

  test('keeps a later limit from inviting a retry, which it does invite where nothing changed', async () => {
    const limited = await world.tool({ effect: 'read', rateLimit: { calls: 1, perSeconds: 3600 } });
    await world.caller.invoke(limited);
    const after = await world.caller.invoke(await workflow([step('pay', 'pay'), step('then', limited)]));
    expect([after.status, after.body.error.code, after.headers['retry-after']]).toEqual([
      424,
      'rate_limited',
      undefined,
    ]);
    const name = await workflow([step('only', limited)]);
    const call = () => world.caller.invoke(name, {}, { 'idempotency-key': 'again' });
    const first = await call();
    expect([first.status, first.headers['retry-after'], (await call()).body.id === first.body.id]).toEqual([
      429,
      expect.any(String),
      false,
    ]);
  });
});

test('its own reads take turns at a tool with little room, and a large value cannot be multiplied', async () => {
  const narrow = await world.tool({ effect: 'read', maxConcurrent: 1 });
  expect(
    (await world.caller.invoke(await workflow([step('x', narrow), step('y', narrow)]))).body.status,
  ).toBe('succeeded');
  const many = Array(2000).fill(from('input'));
  const args = { text: 'x'.repeat(900_000) };
  expect(
    (await world.caller.invoke(await workflow([step('x', 'a', { arguments: { many } })]), args)).body.error
      .code,
  ).toBe('too_large');
  expect(
    (await world.caller.invoke(await workflow([step('x', 'a')], { output: many }), args)).body,
  ).toMatchObject({ truncated: true, result: expect.stringContaining('[cut') });
});

test("a secret that a step echoes, or has in its text, stays masked in the next step's record", async () => {
  const login = await world.tool({ parameters: objectOf({ pin: { type: 'string', writeOnly: true } }) });
  world.upstream.handler = byPath({ b: json({ note: 'password: H1DD3N-text' }) });
  const name = await workflow(
    [
      step('in', login, { arguments: { pin: from('input.code') } }),
      step('b', 'b'),
      step('next', 'pay', { arguments: { x: from('steps.in.pin'), y: from('steps.b.note') } }),
    ],
    { output: from('steps.next') },
  );
  expect((await world.caller.invoke(name, { code: 'H1DD3N-pin' })).body.result).toEqual({
    x: 'H1DD3N-pin',
    y: 'password: H1DD3N-text',
  });
  expect(await dump(world.database)).not.toContain('H1DD3N');
});

describe('waiting', () => {
  let asker: Client;
  beforeAll(async () => {
    asker = await world.owner.withRules('asker', [
      { decision: 'allow', tools: ['*'] },
      { decision: 'ask', tools: ['ship'] },
    ]);
  });
  const held = async () =>
    (await until(async () => (await world.owner.all('/api/invocations?status=awaiting_approval'))[0])).id;

  test('an inline workflow goes on as a queued one, through more steps than a call has runs', async () => {
    const name = await workflow(
      [step('pay', 'pay'), ...[1, 2, 3, 4, 5, 6].map((n) => step(`s${n}`, 'slow', { arguments: { n } }))],
      { output: from('steps.s6') },
    );
    const { status, body } = await world.caller.invoke(name);
    expect([status, body.status]).toEqual([202, expect.stringMatching(/queued|running/)]);
    expect((await world.caller.ended(body.id)).result).toEqual({ n: 6 });
    expect(sent()).toEqual(['pay', ...Array(6).fill('slow')]);
    expect((await world.caller.toolCalls([[name, {}]]))[0].content).toBe('{"n":6}');
  });

  test('an approval resumes it without repeating a step, and its wait does not count against the deadline', async () => {
    const inner = await workflow([step('ship', 'ship', { arguments: from('input') })], { timeoutMs: 2500 });
    const name = await workflow(
      [
        step('pay', 'pay', { arguments: { id: 'P-1' } }),
        step('inner', inner, { arguments: from('steps.pay') }),
        step('check', 'a'),
      ],
      { timeoutMs: 2500, output: from('steps.inner.ship') },
    );
    const { body } = await asker.invoke(name);
    expect(body).toMatchObject({ status: 'queued', notice: expect.stringContaining('approve') });
    // As if more than a day had passed, after which a result is kept only for a workflow.
    await sql(
      world.database,
      `UPDATE open_calls SET due_at = now() WHERE parent_id = $1 AND status = 'succeeded'`,
      [body.id],
    );
    await sleep(3500);
    expect((await world.owner.post(`/api/invocations/${body.id}/approve`)).status).toBe(409);
    await world.owner.post(`/api/invocations/${await held()}/approve`);
    expect(await asker.ended(body.id)).toMatchObject({ status: 'succeeded', result: { id: 'P-1' } });
    expect(sent()).toEqual(['pay', 'ship', 'a']);
  });

  test('a step that was skipped stays skipped, though its condition has come to hold', async () => {
    const mover = await world.owner.principal('mover', ['asker'], { attributes: { region: 'east' } });
    const name = await workflow([
      step('pay', 'pay', { when: { 'input.region': { eq: { caller: 'attributes.region' } } } }),
      step('ship', 'ship'),
    ]);
    const { id } = (await mover.invoke(name, { region: 'west' })).body;
    await world.owner.apply({
      principals: [{ name: 'mover', roles: ['asker'], attributes: { region: 'west' } }],
    });
    await world.owner.post(`/api/invocations/${await held()}/approve`);
    expect([statuses(await mover.ended(id)), sent()]).toEqual([['pay skipped', 'ship succeeded'], ['ship']]);
  });

  test('a worker that is told to stop finishes its step, and leaves the rest to the next', async () => {
    const database = await createDatabase();
    const [front, worker] = await Promise.all([
      startToolgate(database, {}, ['--only', 'gateway,admin']),
      startToolgate(database, {}, ['--only', 'worker']),
    ]);
    await front.owner.apply({
      upstreams: [{ name: 'up', url: world.upstream.url }],
      tools: [
        ...tools,
        {
          name: 'flow',
          execution: 'queued',
          workflow: { steps: [step('pay', 'pay'), step('ship', 'ship')] },
        },
      ],
    });
    const caller = await front.owner.withRules('bot', [{ decision: 'allow', tools: ['*'] }]);
    const slow = gate();
    world.upstream.handler = slow.handler;
    const { id } = (await caller.invoke('flow')).body;
    await until(() => sent().length === 1);
    const stopped = worker.command.stop();
    await until(() => worker.command.logs.some(({ msg }) => msg === 'stopping'));
    slow.open();
    await stopped;
    expect(sent()).toEqual(['pay']);
    const next = await startToolgate(database, {}, ['--only', 'worker']);
    expect([(await caller.ended(id)).status, sent()]).toEqual(['succeeded', ['pay', 'ship']]);
    await Promise.all([front.command.stop(), next.command.stop()]);
  });

  test('a rejection, a cancellation or a revoked key ends it with what had run', async () => {
    const name = await workflow([
      step('pay', 'pay', { arguments: { id: 'P-1' } }),
      step('ship', 'ship'),
      step('never', 'a'),
    ]);
    const paid = { id: 'pay', result: { id: 'P-1' } };
    const rejected = (await asker.invoke(name)).body.id;
    await world.owner.post(`/api/invocations/${await held()}/reject`);
    expect(await asker.ended(rejected)).toMatchObject({
      status: 'failed',
      error: { code: 'approval_rejected' },
      steps: [paid, { status: 'refused' }],
    });

    const cancelled = (await asker.invoke(name)).body.id;
    expect((await asker.post(`/v1/invocations/${cancelled}/cancel`)).body).toMatchObject({
      status: 'cancelled',
      notice: expect.stringContaining('pay'),
      steps: [paid, { status: 'cancelled' }],
    });

    const leaver = await world.owner.principal('asker', ['asker']);
    const revoked = (await leaver.invoke(name)).body.id;
    await world.owner.delete(`/api/keys/${leaver.keyId}`);
    await world.owner.post(`/api/invocations/${await held()}/approve`);
    const ended = await asker.ended(revoked);
    expect([ended.status, ended.error.message.includes('Nothing ran'), ended.steps[0]]).toMatchObject([
      'failed',
      false,
      paid,
    ]);
    expect(sent()).toEqual(['pay', 'pay', 'pay']);
  });

  test.each([
    ['a read', 'b', 'succeeded', ['pay', 'b', 'b', 'slow']],
    ['a write', 'ship', 'unknown', ['pay', 'ship']],
  ])('a worker that is killed during %s repeats no write', async (_, tool, status, requests) => {
    const database = await createDatabase();
    const [front, worker] = await Promise.all([
      startToolgate(database, {}, ['--only', 'gateway,admin']),
      startToolgate(database, {}, ['--only', 'worker']),
    ]);
    const steps = [
      step('pay', 'pay', { arguments: { id: 'P-1' } }),
      step('middle', tool),
      step('last', 'slow', { arguments: from('steps.pay') }),
    ];
    await front.owner.apply({
      upstreams: [{ name: 'up', url: world.upstream.url }],
      tools: [
        ...tools,
        { name: 'flow', execution: 'queued', workflow: { steps, output: from('steps.last') } },
      ],
    });
    const caller = await front.owner.withRules('bot', [{ decision: 'allow', tools: ['*'] }]);
    world.upstream.handler = byPath({ [tool]: hang });
    const { id } = (await caller.invoke('flow')).body;
    await until(() => sent().includes(tool));
    await worker.command.stop('SIGKILL');
    world.upstream.handler = echo;
    const next = await startToolgate(database, {}, ['--only', 'worker']);
    const ended = await caller.ended(id);
    expect([ended.status, sent(), ended.result ?? ended.steps[0].result]).toEqual([
      status,
      requests,
      { id: 'P-1' },
    ]);
    expect((await front.owner.post('/api/audit/verify')).body.ok).toBe(true);
    await Promise.all([front.command.stop(), next.command.stop()]);
  });

  test('losing Postgres more often than a call may be started does not end it halfway', async () => {
    const relay = await relayTo(await createDatabase());
    const { owner, command } = await startToolgate(relay.url);
    await owner.apply({
      upstreams: [{ name: 'up', url: world.upstream.url }],
      tools: [
        httpTool('first', { execution: 'queued' }),
        httpTool('second'),
        { name: 'flow', workflow: { steps: [step('a', 'first'), step('b', 'second')] } },
      ],
    });
    const caller = await owner.withRules('bot', [{ decision: 'allow', tools: ['*'] }]);
    // Each later claim starts by reading its steps with this.
    const cut = () => relay.cutAfter('AS o ON true\n     WHERE parent_id = $1');
    cut();
    const { id } = (await caller.invoke('flow')).body;
    for (let lost = 0; lost <= limits.claimsMax; lost++) {
      await until(() => !relay.willCut);
      if (lost < limits.claimsMax) cut();
    }
    expect([(await caller.ended(id)).status, sent()]).toEqual(['succeeded', ['first', 'second']]);
    await command.stop();
    relay.close();
  });
});

test("secrets stay masked in the parent's record and in later steps', under any name", async () => {
  await world.owner.apply({
    tools: [
      httpTool('login', {
        parameters: objectOf({
          pin: { type: 'string', writeOnly: true },
          card: objectOf({ number: { type: 'string', writeOnly: true } }),
        }),
        result: { mask: ['user.phone'] },
      }),
    ],
  });
  const inner = await workflow(
    [step('login', 'login', { arguments: { pin: from('input.code'), card: from('input.card') } })],
    { output: { who: from('steps.login.user'), pass: from('steps.login.token') } },
  );
  const name = await workflow(
    [
      step('in', inner, { arguments: { code: from('input.word'), card: from('input.plastic') } }),
      step('use', 'slow', {
        arguments: {
          key: from('steps.in.pass'),
          again: from('input.word'),
          person: from('steps.in.who'),
          open: from('input.open'),
        },
      }),
      step('last', 'pay', { when: { 'input.fail': { eq: true } } }),
    ],
    {
      parameters: objectOf({
        word: { type: 'string' },
        plastic: { type: 'object' },
        open: { type: 'string' },
        fail: { type: 'boolean' },
      }),
      output: { tel: from('steps.in.who.phone'), echoed: from('steps.use.key') },
    },
  );
  world.upstream.handler = byPath({
    login: json({ token: 'S3CR3T-token', user: { name: 'ann', phone: 'S3CR3T-phone' } }),
    pay: json({ message: 'no' }, 400),
  });
  const args = { word: 'S3CR3T-pin', plastic: { number: 'S3CR3T-card' }, open: 'visible' };
  const done = await world.caller.ended((await world.caller.invoke(name, args)).body.id);
  expect(done.result).toEqual({ tel: 'S3CR3T-phone', echoed: 'S3CR3T-token' });
  expect(
    (await world.caller.ended((await world.caller.invoke(name, { ...args, fail: true })).body.id)).status,
  ).toBe('failed');
  await world.caller.invoke(name, { ...args, other: 1 });
  await world.caller.invoke(`${name}x`, args);
  await world.owner.invoke(name, args);
  expect(await dump(world.database)).not.toContain('S3CR3T');
  expect((await world.owner.record(done.id)).arguments).toEqual({
    word: '[masked]',
    plastic: { number: '[masked]' },
    open: 'visible',
  });
  expect((await stepsOf(done.id))[1].arguments).toEqual({
    key: '[masked]',
    again: '[masked]',
    person: { name: 'ann', phone: '[masked]' },
    open: 'visible',
  });
});

test("it is routed and gray-released like any tool, and takes the effect of its steps' versions", async () => {
  await world.owner.apply({ tools: [httpTool('look', { effect: 'read' })] });
  const name = await workflow([step('look', 'look')], { description: 'Gathers the zeppelin dossier.' });
  const early = await world.owner.principal('early', ['everything']);
  const plan = { steps: [0.001, 100], principals: ['early'] };
  await world.owner.apply({
    tools: [
      httpTool('look', { effect: 'write', release: plan }),
      {
        name,
        description: 'Gathers the zeppelin dossier.',
        workflow: { steps: [step('look', 'look')], output: 'new' },
        release: plan,
      },
    ],
  });
  const seen = async (client: Client) => {
    const { id } = (await client.invoke(name)).body;
    return [await world.owner.record(id), ...(await stepsOf(id))].map(
      ({ version, effect, arm }) => `${version} ${effect} ${arm}`,
    );
  };
  expect([await seen(world.caller), await seen(early)]).toEqual([
    Array(2).fill('1 read stable'),
    Array(2).fill('2 write candidate'),
  ]);
  expect((await world.caller.post('/v1/route', { query: 'zeppelin dossier' })).body.items[0].name).toBe(name);
  expect((await world.owner.apply((await world.owner.get('/api/manifest')).body)).changes).toEqual([]);
});

test('a timeoutMs that equals the default is told from it, through an export too', async () => {
  const steps = [step('a', 'a')];
  const [left, written] = [
    await workflow(steps, { timeoutMs: undefined }),
    await workflow(steps, { timeoutMs: 10_000 }),
  ];
  const manifest = (await world.owner.get('/api/manifest')).body;
  const timeouts = (name: string) => {
    const { timeoutMs, waitingTimeoutMs } = manifest.tools.find((tool) => tool.name === name);
    return [timeoutMs, waitingTimeoutMs];
  };
  expect([timeouts(left), timeouts(written)]).toEqual([
    [10_000, 600_000],
    [10_000, undefined],
  ]);
  expect((await world.owner.apply(manifest)).changes).toEqual([]);
  const { changes } = await world.owner.apply({
    tools: [{ name: left, timeoutMs: 10_000, workflow: { steps } }],
  });
  expect(changes).toMatchObject([{ name: left, action: 'version_created' }]);
});

describe('apply', () => {
  const flow = (name: string, steps: object[], more = {}) => ({ name, workflow: { steps }, ...more });
  const many = (tool: string, length: number) => Array.from({ length }, (_, n) => step(`s${n}`, tool));
  const withArguments = (args: object) => [
    flow('w', [step('x', 'a', { arguments: args }), step('y', 'a')], { parameters: objectOf({ id: {} }) }),
  ];
  const at = 'tools[0].workflow.steps';

  test.each<[string, object[], string]>([
    [
      'an unknown tool',
      [flow('w', [step('x', 'a'), step('y', 'nope')])],
      `${at}[1].tool: there is no tool nope`,
    ],
    [
      'a later step',
      withArguments({ v: [from('steps.y.id')] }),
      `${at}[0].arguments.v[0].from: steps.y.id names the step y, which does not come before`,
    ],
    ['its own step', withArguments({ v: from('steps.x') }), 'does not come before'],
    ['a missing step', withArguments({ v: from('steps.z') }), 'no step has that id'],
    ['a missing input', withArguments({ v: from('input.other') }), 'not among the parameters'],
    ['a mistyped reference', withArguments({ v: from('inputs.id') }), 'must start with input.'],
    ['a bare name', withArguments({ v: from('id') }), 'must start with input.'],
    ['a reference with more', withArguments({ v: { from: 'input.id', default: 1 } }), 'takes only optional'],
    [
      'a condition on nothing',
      [flow('w', [step('x', 'a', { when: { amount: { gt: 1 } } })])],
      `${at}[0].when.amount: must start`,
    ],
    [
      'a missing step in the output',
      [{ name: 'w', workflow: { steps: many('a', 1), output: from('steps.z') } }],
      'tools[0].workflow.output.from',
    ],
    ['an id twice', [flow('w', [step('x', 'a'), step('x', 'b')])], `${at}[1].id`],
    ['no steps', [flow('w', [])], 'at least one step'],
    ['too many steps', [flow('w', many('a', 33))], `${at}: has more than 32`],
    ['too many calls', [flow('w', many('v', 11)), flow('v', many('a', 9))], `${at}: makes up to 110 calls`],
    [
      'too much depth',
      [0, 1, 2, 3, 4].map((n) => flow(`w${n}`, [step('x', n < 4 ? `w${n + 1}` : 'a')])),
      `${at}[0].tool: has workflows nested more than 4`,
    ],
    ['itself', [flow('w', [step('x', 'w')])], 'cycle: w → w'],
    ['a cycle', [flow('w', [step('x', 'v')]), flow('v', [step('x', 'w')])], 'makes a cycle'],
    ['retries', [flow('w', many('a', 1), { retries: 1 })], 'tools[0].retries: is not for a workflow'],
    [
      'a cache',
      [flow('w', many('a', 1), { effect: 'read', cache: { seconds: 1 } })],
      'tools[0].cache: is not for a workflow',
    ],
    [
      'a fallback',
      [flow('w', many('a', 1), { fallback: { value: 1 } })],
      'tools[0].fallback: is not for a workflow',
    ],
  ])('refuses %s', async (_, entries, message) => {
    const { status, body } = await world.owner.post('/api/apply', { tools: entries });
    expect([status, body.error?.message]).toEqual([400, expect.stringContaining(message)]);
  });

  test('warns of arguments that a step could never pass', async () => {
    const { warnings } = await world.owner.apply({
      tools: [
        flow('typo', [step('x', 'strict', { arguments: { idd: 1 } })]),
        httpTool('strict', { parameters: objectOf({ id: {} }, ['id']) }),
      ],
    });
    expect(warnings.filter(({ path }) => path.includes('workflow')).map(({ message }) => message)).toEqual([
      expect.stringContaining('no such argument'),
      expect.stringContaining('requires id'),
    ]);
  });

  test('no retirement or rollback leaves a workflow without a tool, or in a cycle', async () => {
    const { owner } = world;
    await owner.apply({
      tools: [httpTool('part'), flow('one', [step('x', 'two')]), flow('two', [step('x', 'part')])],
    });
    expect((await owner.delete('/api/tools/part')).body.error).toMatchObject({
      code: 'conflict',
      message: expect.stringContaining('workflow two'),
    });
    const { tools: all } = (await owner.get('/api/manifest')).body;
    expect(
      (await owner.post('/api/apply?prune=true', { tools: all.filter(({ name }) => name !== 'part') })).body
        .error.message,
    ).toContain('part');
    await owner.apply({
      tools: [
        flow('one', [step('x', 'a')], { release: 'now' }),
        flow('two', [step('x', 'one')], { release: 'now' }),
      ],
    });
    expect((await owner.post('/api/tools/one/release', { version: 1 })).body.error.message).toContain(
      'cycle',
    );
    expect((await owner.delete('/api/tools/part')).body.error.message).toContain('tools retire two 1');
    await owner.delete('/api/tools/two/versions/1');
    await owner.apply({ tools: [flow('two', [step('x', 'part')], { release: 'now' })] });
    await owner.post('/api/tools/two/release', { version: 2 });
    expect((await owner.delete('/api/tools/part')).status).toBe(200);
    expect((await owner.post('/api/tools/two/release', { version: 3 })).body.error.message).toContain('part');
  });
});

test('the demo merges three reads, and has a conditional workflow', async () => {
  const demo = await startToolgate(await createDatabase(), {}, ['--demo']);
  const support = new Client(demo, demo.demoKeys['demo-support']);
  expect((await support.invoke('order_overview', { order_id: '202405180001' })).body.result).toMatchObject({
    order: { total: 299 },
    purchases: [{}, {}],
    weather: 'sunny',
  });
  const cost = async (city: string) =>
    (await support.invoke('cost_outing', { city, expression: '4 * 60' })).body.result.cost;
  expect([JSON.stringify(await cost('北京')), await cost('London')]).toEqual([
    expect.stringContaining('240'),
    null,
  ]);
  await demo.command.stop();
});
