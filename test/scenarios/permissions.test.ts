import { PassThrough } from 'node:stream';
import pg from 'pg';
import { request } from 'undici';
import { problemsOf, withoutWording } from '#kernel';
import { dump, sql } from '../support/database.js';
import { Client, httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';

const world = useToolgate();

const refund = objectOf({
  amount: {},
  region: { type: 'string' },
  note: { type: 'string' },
  lines: { type: 'array', items: objectOf({ qty: { type: 'integer' } }) },
});
const allowRefund = { decision: 'allow', tools: ['refund'] };

beforeAll(() =>
  world.owner.apply({
    tools: [
      httpTool('refund', { group: 'orders', parameters: refund }),
      httpTool('get_order', { group: 'orders' }),
      httpTool('export_payroll'),
    ],
  }),
);

let principals = 0;
const callerWith = (rules: object[], attributes = {}) =>
  world.owner.withRules(`p${++principals}`, rules, { attributes });
const statuses = (caller: Client, calls: unknown[], tool = 'refund') =>
  Promise.all(calls.map(async (args) => (await caller.invoke(tool, args)).status));

describe('rules', () => {
  test('a tool that no rule grants looks like none at all, and the record tells which', async () => {
    const intern = await callerWith([
      { decision: 'allow', groups: ['orders'] },
      { decision: 'deny', tools: ['export_payroll'] },
    ]);
    const [hidden, absent] = [
      await intern.invoke('export_payroll', '{broken'),
      await intern.invoke('export_nothing'),
    ];
    expect([hidden.status, hidden.body.version, hidden.body.error.message]).toEqual([
      404,
      null,
      absent.body.error.message.replace('nothing', 'payroll'),
    ]);
    expect([
      (await world.owner.record(hidden.body.id)).reason,
      (await world.owner.record(absent.body.id)).reason,
    ]).toEqual(['not_granted', 'no_such_tool']);
    expect((await world.owner.invoke('get_order')).status).toBe(404);
    expect(world.upstream.requests).toEqual([]);
  });

  test('deny wins over allow, in any order and across roles', async () => {
    await world.owner.apply({
      roles: [
        { name: 'a_no', rules: [{ decision: 'deny', tools: ['*_pay*'] }] },
        { name: 'z_no', rules: [{ decision: 'deny', groups: ['orders'] }] },
      ],
    });
    for (const roles of [
      ['a_no', 'everything', 'z_no'],
      ['z_no', 'everything', 'a_no'],
    ]) {
      const caller = await world.owner.principal('mixed', roles);
      const { status, body } = await caller.invoke('export_payroll');
      expect([
        status,
        body.error.code,
        (await caller.invoke('get_order')).status,
        await caller.all('/v1/tools'),
      ]).toEqual([403, 'denied', 403, []]);
      expect((await world.owner.record(body.id)).rule).toEqual({
        role: 'a_no',
        index: 0,
        decision: 'deny',
        tools: ['*_pay*'],
      });
    }
    expect(world.upstream.requests).toEqual([]);
  });

  test.each([
    ['an allow', [{ ...allowRefund, when: { amount: { lte: 100 } } }], 'only when amount is at most 100'],
    [
      'a deny',
      [{ decision: 'deny', tools: ['refund'], when: { amount: { gt: 100 } } }, allowRefund],
      'when amount is above 100',
    ],
  ])('%s fails closed on a missing or mistyped value', async (_, rules, told) => {
    const caller = await callerWith(rules);
    const bad = [100.01, undefined, null, '50', '1,000', true, {}, [50], [500, 1]];
    expect(
      await statuses(caller, [...bad.map((amount) => ({ amount })), '{"amount":100.00000000000000001}']),
    ).toEqual(Array(10).fill(403));
    expect(world.upstream.requests).toEqual([]);
    expect(await statuses(caller, [{ amount: 100 }])).toEqual([200]);
    expect((await caller.invoke('refund', { amount: 101 })).body.error.message).toContain(told);
  });

  test('exists: true leaves an omitted argument alone, but not a null or miscased one', async () => {
    const caller = await callerWith([
      { decision: 'allow', tools: ['*'] },
      { decision: 'deny', tools: ['get_order'], when: { force: { exists: true, eq: true } } },
    ]);
    expect(
      await statuses(
        caller,
        [
          {},
          { force: false },
          { force: true },
          { force: null },
          { Force: true },
          { force: false, FORCE: true },
        ],
        'get_order',
      ),
    ).toEqual([200, 200, 403, 403, 403, 403]);
  });

  test('an empty list, which a query cannot carry, is judged as missing', async () => {
    await world.owner.apply({
      tools: [{ name: 'stores', http: { upstream: 'up', method: 'GET', path: '/' } }],
    });
    const caller = await callerWith([
      { decision: 'allow', tools: ['stores'] },
      { decision: 'deny', tools: ['stores'], when: { regions: { some: { eq: 'south' } } } },
    ]);
    expect(await statuses(caller, [{}, { regions: [] }, { regions: ['north'] }], 'stores')).toEqual([
      403, 403, 200,
    ]);
  });

  test("conditions can name the caller's attributes and the items of a list", async () => {
    const when = { region: { in: { caller: 'attributes.regions' } }, lines: { every: { qty: { lt: 3 } } } };
    const [north, nowhere] = [
      await callerWith([{ ...allowRefund, when }], { regions: ['华北'] }),
      await callerWith([{ ...allowRefund, when }]),
    ];
    const call = { region: '华北', lines: [{ qty: '2' }] };
    expect(
      await statuses(north, [
        call,
        { ...call, region: '华南' },
        { ...call, lines: [{ qty: 1 }, { qty: 3 }] },
        { ...call, lines: [{}] },
      ]),
    ).toEqual([200, 403, 403, 403]);
    expect(await statuses(nowhere, [call])).toEqual([403]);
  });

  test.each([
    [{ amount: { lessThan: 5 } }, 'amount.lessThan', 'is not an operator'],
    [{ amount: { $lte: 5 } }, 'amount.$lte', 'is not an operator'],
    [{ amount: 5 }, 'amount', 'needs an operator'],
    [{ amount: { lte: '5' } }, 'amount.lte', 'takes a number'],
    [{ amount: { eq: { caller: 'region' } } }, 'amount.eq', 'attributes.KEY'],
    [{ amont: { lte: 5 } }, 'amont', 'refund has no argument amont'],
    [{ 'lines.qty': { lte: 5 } }, '["lines.qty"]', 'use every or some'],
    [{ lines: { some: { quantity: { gt: 1 } } } }, 'lines.some.quantity', 'has no argument quantity'],
    [{ lines: { some: { qty: { more: 1 } } } }, 'lines.some.qty.more', 'is not an operator'],
    [{ region: { eq: 5 } }, 'region.eq', 'takes region as a string'],
    [{ region: { matches: '(' } }, 'region.matches', 'not a usable pattern'],
  ])('apply refuses the condition %j', async (when, path, cause) => {
    const { status, body } = await world.owner.post('/api/apply', {
      roles: [{ name: 'typo', rules: [{ ...allowRefund, when }] }],
    });
    expect([status, problemsOf(withoutWording(body.error))]).toEqual([
      400,
      [
        {
          path: `roles[0].rules[0].when${path.startsWith('[') ? '' : '.'}${path}`,
          message: expect.stringContaining(cause),
        },
      ],
    ]);
  });

  test('apply refuses to release a tool without an argument that a rule tests, and warns of a rule that matches nothing', async () => {
    const renamed = httpTool('refund', {
      parameters: objectOf({ sum: {}, region: {}, lines: {} }),
      release: 'now',
    });
    expect((await world.owner.post('/api/apply', { tools: [renamed] })).body.error.message).toMatch(
      /tools\[0\]\.parameters: refund has no argument amount.*the role p\d+/,
    );
    const { warnings } = await world.owner.apply({
      roles: [{ name: 'typo', rules: [{ decision: 'deny', tools: ['refnud'], groups: ['ordres'] }] }],
    });
    expect(warnings.map(({ path }) => path)).toEqual([
      'roles[0].rules[0].tools[0]',
      'roles[0].rules[0].groups[0]',
    ]);
  });

  test('explain gives the decision, its rule and the version, and runs nothing', async () => {
    await world.owner.withRules('asked', [{ ...allowRefund, when: { amount: { lte: 100 } } }]);
    const recorded = (await world.owner.all('/api/invocations')).length;
    const explain = async (more: object) =>
      (await world.owner.post('/api/explain', { principal: 'asked', tool: 'refund', ...more })).body;
    expect(await explain({ arguments: { amount: 5 } })).toMatchObject({
      decision: 'allow',
      version: 1,
      rule: { role: 'asked', index: 0 },
    });
    expect(await explain({})).toMatchObject({ decision: 'allow', version: 1 });
    expect(await explain({ arguments: '{amount: 500}' })).toMatchObject({
      decision: 'deny',
      reason: 'no_allow_matched',
      rule: null,
    });
    expect(await explain({ arguments: { other: 1 } })).toMatchObject({
      decision: 'invalid',
      refusal: { code: 'invalid_arguments' },
    });
    expect(await explain({ tool: 'get_order' })).toMatchObject({ decision: 'deny', reason: 'not_granted' });
    expect(await explain({ principal: 'nobody' })).toMatchObject({ error: { code: 'not_found' } });
    expect([world.upstream.requests, (await world.owner.all('/api/invocations')).length]).toEqual([
      [],
      recorded,
    ]);
  });
});

describe('keys', () => {
  test('are shown once and stored hashed', async () => {
    const { key } = await world.owner.principal('hashed', []);
    const shown = await Promise.all(
      ['principals/hashed/keys', 'changes', 'manifest'].map((path) => world.owner.get(`/api/${path}`)),
    );
    for (const text of [...shown.map((read) => read.text), await dump(world.database)])
      expect(text.includes(key!.slice(3))).toBe(false);
  });

  test('expire', async () => {
    const expiresAt = new Date(Date.now() + 3000);
    const caller = new Client(
      world.server,
      (await world.owner.post('/api/principals/everything/keys', { expiresAt })).body.key,
    );
    expect((await caller.invoke('get_order')).status).toBe(200);
    await sleep(expiresAt.getTime() - Date.now() + 10);
    expect((await caller.invoke('get_order')).body.error).toEqual({
      code: 'unauthenticated',
      message: 'The key has expired.',
    });
    expect((await world.owner.post('/api/principals/everything/keys', { expiresAt })).status).toBe(400);
  });

  test('a revocation reaches another replica', async () => {
    const replica = await startToolgate(world.database, {}, ['--only', 'gateway']);
    const caller = await world.owner.principal('leaver', ['everything']);
    await until(async () => (await caller.on(replica).get('/v1/tools')).status === 200);
    await world.owner.delete(`/api/keys/${caller.keyId}`);
    expect((await caller.get('/v1/tools')).status).toBe(401);
    await sleep(1000);
    expect((await caller.on(replica).invoke('get_order')).status).toBe(401);
  });

  test('a request whose body arrives after the revocation, or after its role was taken, does nothing', async () => {
    const [caller, admin] = [
      await world.owner.principal('slow', ['everything']),
      await world.owner.principal('demoted', ['admin']),
    ];
    const bodies = [new PassThrough(), new PassThrough()];
    const answers = [
      [caller, `${world.server.gateway}/v1/tools/get_order/invoke`] as const,
      [admin, `${world.server.admin}/api/apply`] as const,
    ].map(([{ key }, url], index) =>
      request(url, { method: 'POST', headers: { authorization: `Bearer ${key}` }, body: bodies[index] }),
    );
    for (const body of bodies) body.write('{');
    await sleep(500);
    await world.owner.delete(`/api/keys/${caller.keyId}`);
    await world.owner.apply({ principals: [{ name: 'demoted', roles: [] }] });
    for (const body of bodies) body.end('}');
    expect([
      (await Promise.all(answers)).map(({ statusCode }) => statusCode),
      world.upstream.requests,
    ]).toEqual([[401, 403], []]);
  });

  test('do not come back with a retired principal', async () => {
    const first = await world.owner.principal('returner', ['everything']);
    await world.owner.delete('/api/principals/returner');
    const second = await world.owner.principal('returner', ['everything']);
    expect([(await first.get('/v1/tools')).status, (await second.get('/v1/tools')).status]).toEqual([
      401, 200,
    ]);
  });

  test('failed sign-ins are counted, and logged at a bounded rate without the key', async () => {
    const server = await startToolgate(world.database);
    for (let n = 0; n < 200; n++) await new Client(server, 'tg_guessed').get('/v1/tools');
    expect((await server.owner.get('/api/status')).body.counters.sign_in_failed).toBe(200);
    const lines = () => server.command.logs.filter(({ msg }) => msg === 'sign_in_failed');
    await until(() => lines().reduce((sum, { count }) => sum + count, 0) === 200);
    expect(lines().length).toBeLessThan(5);
    expect(server.command.stderr).not.toContain('guessed');
  });
});

describe('built-in roles', () => {
  test('only an owner gives or takes them, or touches the keys of those who hold them', async () => {
    const admin = await world.owner.principal('ada', ['admin']);
    const auditor = await world.owner.principal('aud', ['auditor']);
    const attempts = [
      await admin.post('/api/apply', { principals: [{ name: 'ada', roles: ['admin', 'auditor'] }] }),
      await admin.post('/api/apply', { principals: [{ name: 'puppet', roles: ['owner'] }] }),
      await admin.post('/api/apply', { principals: [{ name: 'aud', roles: [] }] }),
      await admin.post('/api/apply?prune=true', { principals: [{ name: 'owner', roles: ['owner'] }] }),
      await admin.delete('/api/principals/aud'),
      await admin.post('/api/principals/aud/keys'),
      await admin.post('/api/principals/ada/keys'),
      await admin.delete(`/api/keys/${auditor.keyId}`),
    ];
    expect(attempts.map(({ status }) => status)).toEqual(Array(8).fill(403));
    expect((await admin.post('/api/apply', { roles: [{ name: 'auditor', rules: [] }] })).status).toBe(400);
    expect((await admin.apply((await admin.get('/api/manifest')).body)).changes).toEqual([]);
    expect((await admin.post('/api/principals/everything/keys')).status).toBe(200);
  });

  test.each([
    ['its role is taken', `UPDATE principals SET roles = '{}' WHERE name = $1`],
    ['its key is revoked', 'UPDATE api_keys SET revoked_at = now() WHERE principal = $1'],
  ])('a change that waits to commit is refused once %s', async (what, takeAway) => {
    const name = what.replaceAll(' ', '-');
    const admin = await world.owner.principal(name, ['admin']);
    const earlier = new pg.Client(world.database);
    await earlier.connect();
    try {
      await earlier.query('BEGIN; SELECT FROM installation FOR UPDATE');
      const waiting = admin.post('/api/apply', { roles: [{ name }] });
      const blocked =
        'SELECT FROM pg_stat_activity WHERE datname = current_database() AND cardinality(pg_blocking_pids(pid)) > 0';
      await until(async () => (await sql(world.database, blocked)).length > 0);
      await earlier.query(takeAway, [name]);
      await earlier.query('COMMIT');
      expect((await waiting).body.error.code).toBe('forbidden');
    } finally {
      await earlier.end();
    }
    expect((await world.owner.get(`/api/roles/${name}`)).status).toBe(404);
  });

  test('the last owner stays, even when two remove each other at once', async () => {
    expect((await world.owner.delete('/api/principals/owner')).status).toBe(409);
    expect(
      (await world.owner.post('/api/apply', { principals: [{ name: 'owner', roles: ['admin'] }] })).status,
    ).toBe(409);
    const second = await world.owner.principal('second', ['owner']);
    const answers = await Promise.all([
      second.delete('/api/principals/owner'),
      world.owner.delete('/api/principals/second'),
    ]);
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
  });
});
