import { createHash } from 'node:crypto';
import { dump, sql } from '../support/database.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { sleep } from '../support/until.js';
import { json } from '../support/upstream.js';

const world = useToolgate();

test('the record is committed before the upstream hears of the call, and explains it afterwards', async () => {
  const tool = await world.tool({ parameters: objectOf({ n: { type: 'integer' } }) });
  let duringCall;
  world.upstream.handler = async (response, seen) => {
    duringCall = await world.owner.all(`/api/invocations?tool=${tool}&status=running`);
    json({ done: true }, 201)(response, seen);
  };
  const traceId = '4bf92f3577b34da6a3ce929d0e0e4736';
  const headers = {
    'x-end-user': Buffer.from('张三').toString('latin1'),
    traceparent: `00-${traceId}-00f067aa0ba902b7-01`,
  };
  const { body } = await world.caller.invoke(tool, { n: '1' }, headers);
  expect(duringCall).toMatchObject([{ id: body.id, arguments: { n: 1 } }]);
  expect(await world.owner.record(body.id)).toMatchObject({
    ...body,
    principal: 'everything',
    endUser: '张三',
    keyId: world.caller.keyId,
    protocol: 'rest',
    revision: (await world.owner.get('/api/status')).body.revision,
    rule: { role: 'everything', index: 0, decision: 'allow' },
    repairs: [{ kind: 'number_from_string', path: 'n' }],
    attempts: 1,
    upstreamStatus: 201,
    traceId,
    parentId: null,
  });
});

test('records are filtered and paged, newest first', async () => {
  const [a, b] = [await world.tool(), await world.tool()];
  const ids = [];
  for (const [tool, args, user] of [
    [a, {}, "o'neil%"],
    [b, {}, 'ann'],
    [a, '{', 'ann'],
  ])
    ids.unshift((await world.caller.invoke(tool as string, args, { 'x-end-user': user as string })).body.id);
  await sleep(5);
  const middle = new Date().toISOString();
  const late = (await world.owner.invoke(a)).body.id;
  const found = async (query: string) =>
    (await world.owner.all(`/api/invocations?limit=1&${query}`)).map(({ id }) => id);

  expect(await found(`tool=${a}`)).toEqual([late, ids[0], ids[2]]);
  expect(await found(`tool=${a}&principal=everything&status=refused`)).toEqual([ids[0]]);
  expect(await found(`tool=${a}&version=1&to=${middle}`)).toEqual([ids[0], ids[2]]);
  expect(await found(`from=${middle.replace('Z', '+00:00')}`)).toEqual([late]);
  expect(await found("endUser=o'neil%25")).toEqual([ids[2]]);
  expect(await found('endUser=%25')).toEqual([]);
  for (const query of [
    'toool=a',
    'from=yesterday',
    'to=0000-01-01T00:00:00Z',
    'status=fine',
    'cursor=1',
    'tool=',
  ]) {
    const { status, body } = await world.owner.get(`/api/invocations?${query}`);
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(query.split('=')[0])]);
  }
});

test('an admin sees calls without their payloads', async () => {
  const admin = await world.owner.principal('ada', ['admin']);
  const tool = await world.tool({
    parameters: { type: 'object', additionalProperties: { type: 'integer' } },
  });
  world.upstream.handler = json({ message: 'no account private-reply' }, 404);
  const calls = [
    await world.caller.invoke(tool, { 'private-key': '1' }),
    await world.caller.invoke(tool, { 'private-name': [] }),
  ];
  expect(await admin.record(calls[0].body.id)).toMatchObject({
    status: 'failed',
    error: { code: 'upstream_error' },
    repairs: [{ kind: 'number_from_string' }],
  });
  expect((await admin.get(`/api/invocations?tool=${tool}`)).text).not.toMatch(/private|"arguments"|"result"/);
  expect((await world.owner.get(`/api/invocations?tool=${tool}`)).text).toContain('private-reply');
});

describe('masking', () => {
  const secret = 'S3CR3T-98765';
  const parameters = {
    ...objectOf({
      pin: { $ref: '#/$defs/pin' },
      cards: { type: 'array', items: objectOf({ number: { type: 'string', writeOnly: true } }) },
      max_tokens: { type: 'integer' },
      more: {},
    }),
    $defs: { pin: { type: 'string', writeOnly: true, maxLength: 20 } },
  };
  beforeAll(() => world.owner.apply({ tools: [httpTool('pay', { parameters })] }));

  test('the upstream and the caller get the real values, and the record does not', async () => {
    const args = {
      pin: secret,
      cards: [{ number: '4111111111' }],
      max_tokens: 5,
      more: { 'API-Key': 'k', 密码: 'p', page_token: 't' },
    };
    world.upstream.handler = json({ note: `pin ${secret} ok`, accessToken: 'fresh' });
    const { body } = await world.caller.invoke('pay', args);
    expect([JSON.parse(world.upstream.last.body), body.result.accessToken]).toEqual([args, 'fresh']);
    expect(await world.owner.record(body.id)).toMatchObject({
      arguments: {
        pin: '[masked]',
        cards: [{ number: '[masked]' }],
        max_tokens: 5,
        more: { 'API-Key': '[masked]', 密码: '[masked]', page_token: 't' },
      },
      result: { note: 'pin [masked] ok', accessToken: '[masked]' },
    });
  });

  test('a secret is known by the words in its name or by its shape, and is stored nowhere', async () => {
    const more = {
      MasterUserPassword: 'UNSEEN-1',
      dsn: 'postgres://app:UNSEEN-2@db/shop',
      command: 'deploy --api-key=UNSEEN-3 --now',
      note: '卡号 4111 1111 1111 1111',
      secret_name: 'prod-db',
    };
    world.upstream.handler = json({ auth: { client_token: 'UNSEEN-4' }, log: 'no login with UNSEEN-2' });
    const asker = await world.owner.withRules('asker', [
      { decision: 'allow', tools: ['pay'] },
      { decision: 'ask', tools: ['pay'] },
    ]);
    const held = await asker.invoke('pay', { more });
    await world.owner.post(`/api/invocations/${held.body.id}/reject`, { reason: 'Use password: UNSEEN-5' });
    const { body } = await world.caller.invoke('pay', { more });
    expect([JSON.parse(world.upstream.last.body), body.result.auth]).toEqual([
      { more },
      { client_token: 'UNSEEN-4' },
    ]);
    expect((await world.owner.record(body.id)).arguments.more).toEqual({
      MasterUserPassword: '[masked]',
      dsn: 'postgres://app:[masked]@db/shop',
      command: 'deploy --api-key=[masked] --now',
      note: '卡号 [masked]',
      secret_name: 'prod-db',
    });
    expect(await dump(world.database)).not.toMatch(/UNSEEN|4111 1111/);
  });

  test('no refusal, repair or error stores a secret', async () => {
    world.upstream.handler = json({ message: `bad pin ${secret}` }, 400);
    const calls = [
      { pin: secret },
      { pin: secret.repeat(3) },
      { PIN: secret },
      { other: 1, more: { pin: secret } },
      { cards: JSON.stringify([{ number: secret }]) },
      { cards: `[{"number":"${secret}` },
      { more: JSON.stringify({ password: secret }) },
      `{"pin":"${secret}`,
      `{"pin":${secret}}`,
    ];
    for (const args of calls) await world.caller.invoke('pay', args);
    await world.caller.invoke('pya', { pin: secret });
    await world.caller.invoke('pya', { cards: `[{number: '${secret}'}]` });
    await world.owner.invoke('pay', { pin: secret, cards: `['${secret}']` });
    expect(await dump(world.database)).not.toContain(secret);
    expect(world.server.command.stderr).not.toContain(secret);
  });

  test('nor does an echo as a key, in bytes, in a form, or cut in half', async () => {
    const replies = [
      json({ [secret]: 1 }),
      json({ message: 'x'.repeat(290) + secret }, 400),
      json({ detail: { long: 'x'.repeat(2013) + secret } }, 400),
      (response) => response.writeHead(200, { 'content-type': 'application/octet-stream' }).end(secret),
      (response) =>
        response
          .writeHead(200, { 'content-type': 'application/x-www-form-urlencoded' })
          .end('access_token=S3CR3T%2Fother&scope=repo'),
    ];
    for (const reply of replies) {
      world.upstream.handler = reply;
      const { body } = await world.caller.invoke('pay', { pin: secret });
      const { text } = await world.owner.get(`/api/invocations/${body.id}`);
      expect(text).not.toMatch(new RegExp(`S3CR|${Buffer.from(secret).toString('base64')}`));
    }
  });

  test('arguments that cannot be parsed are recorded as a size, a digest and the complaint', async () => {
    const { body } = await world.caller.invoke('pay', '{"pin":"12');
    const record = await world.owner.record(body.id);
    expect(record.arguments).toBeUndefined();
    expect(record.unparsedArguments).toEqual({
      bytes: 10,
      digest: expect.stringMatching(/^[\da-f]{64}$/),
      complaint: expect.stringContaining('cut off'),
    });
  });

  test('paths that a tool names are masked in its results, and the caller gets them', async () => {
    const tool = await world.tool({ result: { mask: ['customers.name', 'cards.*.tail'] } });
    const result = {
      name: 'Orders',
      customers: [{ name: '欧阳小明', city: '杭州' }, { name: '李' }],
      cards: { visa: { tail: 42 } },
      note: 'for 欧阳小明',
    };
    world.upstream.handler = json(result);
    const { body } = await world.caller.invoke(tool, { name: 'asked' });
    expect(body.result).toEqual(result);
    expect(await world.owner.record(body.id)).toMatchObject({
      arguments: { name: 'asked' },
      result: {
        name: 'Orders',
        customers: [{ name: '[masked]', city: '杭州' }, { name: '[masked]' }],
        cards: { visa: { tail: '[masked]' } },
        note: 'for [masked]',
      },
    });
    world.upstream.handler = json({ detail: result }, 409);
    await world.caller.invoke(tool);
    expect(await dump(world.database)).not.toMatch(/欧阳|李/);
  });

  test('secrets are found by index, in escaped JSON and in XML', async () => {
    const tool = await world.tool({ result: { mask: ['cards.0.number', '电话'] } });
    const result = {
      cards: [{ number: 'UNSEEN-1' }, { number: 'second' }],
      json: '{"\\u5bc6\\u7801":"UNSEEN-2","\\u7535\\u8bdd":"UNSEEN-3"}',
      xml: '<a:password type="x">UNSEEN-4</a:password><电话><![CDATA[UNSEEN-5]]></电话><city>杭州</city>',
    };
    world.upstream.handler = json(result);
    const { text } = await world.owner.get(`/api/invocations/${(await world.caller.invoke(tool)).body.id}`);
    expect([text.includes('UNSEEN'), /second.*杭州/.test(text)]).toEqual([false, true]);
  });

  test.each([
    's3cr3t\\/tok+en=1234',
    's3cr3t/tok\\u002Ben=1234',
    's3cr3t&#x2F;tok&#43;en&equals;1234',
    's3cr3t%2ftok+en%3d1234',
  ])("an upstream's credential is hidden from the caller where it is echoed as %s", async (echo) => {
    await world.owner.apply({
      upstreams: [
        { name: 'keyed', url: world.upstream.url, headers: { Authorization: 'Bearer s3cr3t/tok+en=1234' } },
      ],
    });
    const tool = await world.tool({ http: { upstream: 'keyed', method: 'POST', path: '/' } });
    world.upstream.handler = json({ message: `bad ${echo}` }, 401);
    expect((await world.caller.invoke(tool)).body.error.message).toMatch(/bad \[masked\]\.$/);
  });

  test("an upstream's credential is known by its name's words or its shape too", async () => {
    const headers = {
      'X-Db-Pwd': 'open-sesame',
      'X-Github': `ghp_${'a1'.repeat(18)}`,
      'X-Tenant': 'north-depot',
    };
    await world.owner.apply({ upstreams: [{ name: 'keyed', url: world.upstream.url, headers }] });
    const tool = await world.tool({ http: { upstream: 'keyed', method: 'POST', path: '/' } });
    world.upstream.handler = json(Object.values(headers));
    expect((await world.caller.invoke(tool)).body.result).toEqual(['[masked]', '[masked]', 'north-depot']);
  });

  test('a large result is stored cut, with the size and digest of the whole', async () => {
    const tool = await world.tool({ result: { maxBytes: 4 << 20 } });
    const wholeOf = (bytes: Buffer) => ({
      bytes: bytes.length,
      sha256: createHash('sha256').update(bytes).digest('hex'),
    });
    const text = JSON.stringify({ rows: '数'.repeat(500_000) });
    world.upstream.handler = json(text);
    const record = await world.owner.record((await world.caller.invoke(tool)).body.id);
    expect([record.truncated, record.storedCut]).toEqual([true, { result: wholeOf(Buffer.from(text)) }]);
    expect(record.result.rows.length).toBeLessThan(400_000);
    const image = Buffer.alloc(2 << 20, 7);
    world.upstream.handler = (response) =>
      response.writeHead(200, { 'content-type': 'image/png' }).end(image);
    expect((await world.owner.record((await world.caller.invoke(tool)).body.id)).storedCut).toEqual({
      'content.0': wholeOf(image),
    });
  });

  test('a caller cannot hide an argument by also passing it as a secret', async () => {
    const more = { order: '202405180001', token: '202405180001', sql: '/* "token": { */ DROP TABLE orders' };
    const { body } = await world.caller.invoke('pay', { more });
    expect((await world.owner.record(body.id)).arguments).toEqual({ more: { ...more, token: '[masked]' } });
  });
});

test('a change is recorded with who made it, before and after', async () => {
  await world.owner.apply({ roles: [{ name: 'desk', rules: [] }] });
  const admin = await world.owner.principal('bob', ['admin']);
  const rules = [{ decision: 'allow', tools: ['*'] }];
  const { revision } = await admin.apply({ roles: [{ name: 'desk', rules }] });
  expect(await admin.all('/api/changes?kind=role&name=desk&limit=1')).toMatchObject([
    {
      actor: 'bob',
      keyId: admin.keyId,
      action: 'updated',
      revision,
      before: { rules: [] },
      after: { rules },
    },
    { actor: 'owner', action: 'created', before: null },
  ]);
});

describe('storage', () => {
  test('evidence refuses every change, in each partition too', async () => {
    const tables = await sql(
      world.database,
      `SELECT tablename FROM pg_tables WHERE tablename ~ '^(invocation|outcomes|change_events)'`,
    );
    expect(tables.length).toBeGreaterThan(15);
    for (const { tablename } of tables) {
      for (const statement of [
        `UPDATE ${tablename} SET mac = ''`,
        `DELETE FROM ${tablename}`,
        `TRUNCATE ${tablename}`,
      ]) {
        await expect(sql(world.database, statement)).rejects.toThrow('append only');
      }
    }
  });

  test('evidence holds a salted digest of the payload, and outlives it', async () => {
    const { body } = await world.caller.invoke(await world.tool(), { customer: 'erase-me' });
    const matching = `SELECT FROM invocations JOIN payloads ON invocation_id = id WHERE id = $1 AND payload_digest = sha256(salt || convert_to(body, 'UTF8'))`;
    expect(await sql(world.database, matching, [body.id])).toHaveLength(1);
    await sql(world.database, 'DELETE FROM payloads WHERE invocation_id = $1', [body.id]);
    expect(await dump(world.database)).not.toContain('erase-me');
    expect(await world.owner.record(body.id)).toMatchObject({ status: 'succeeded', principal: 'everything' });
  });

  test('concurrent calls share commits, and one bad row fails no neighbour', async () => {
    const tool = await world.tool();
    await sql(world.database, `ALTER TABLE invocations ADD CHECK (tool <> 'poison')`);
    const calls = Array.from({ length: 60 }, (_, n): [string, object] => [
      n % 20 === 7 ? 'poison' : tool,
      {},
    ]);
    const codes = (await world.caller.toolCalls(calls)).map(({ content }) => JSON.parse(content).error?.code);
    expect(codes).toEqual(calls.map(([name]) => (name === 'poison' ? 'audit_unavailable' : undefined)));
    const [{ calls: recorded, commits }] = await sql(
      world.database,
      'SELECT count(*)::int AS calls, count(DISTINCT xmin::text)::int AS commits FROM invocations WHERE tool = $1',
      [tool],
    );
    expect(recorded).toBe(57);
    expect(commits).toBeLessThan(25);
  });

  test("calls go to their month's partition, and a missing one refuses none", async () => {
    const tool = await world.tool();
    const partitionOfCall = async () => {
      const { body } = await world.caller.invoke(tool);
      return (
        await sql(world.database, 'SELECT tableoid::regclass::text AS name FROM invocations WHERE id = $1', [
          body.id,
        ])
      )[0].name;
    };
    const month = await partitionOfCall();
    expect(month).toMatch(/^invocations_\d{4}_\d\d$/);
    await sql(world.database, `DROP TABLE ${month}`);
    expect(await partitionOfCall()).toBe('invocations_default');
  });
});
