import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import pg from 'pg';
import { dump, sql } from '../support/database.js';
import { Command, scratchFolder, toolgate } from '../support/process.js';
import { useToolgate, type Client } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { json } from '../support/upstream.js';

const world = useToolgate();
let auditor: Client;
let admin: Client;

beforeAll(async () => {
  auditor = await world.owner.principal('audrey', ['auditor']);
  admin = await world.owner.principal('ada', ['admin']);
});

const forUser = (name: string) => ({ 'x-end-user': Buffer.from(name).toString('latin1') });
const call = async (tool: string, args: unknown = {}, headers = {}) =>
  (await world.caller.invoke(tool, args, headers)).body.id as string;
const found = async (query: string, who = auditor) =>
  (await who.all(`/api/invocations?${query}`)).map(({ id }) => id);
const cli = (key = auditor.key) => ({ TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: key });

describe('filters', () => {
  test('an argument is found by its path and value, straight after the call', async () => {
    const tool = await world.tool();
    const a = await call(tool, {
      order_id: '202405180001',
      amount: 19.9,
      gift: true,
      items: [{ sku: 'A1' }, { sku: '水壶' }],
    });
    const b = await call(
      tool,
      '{"order_id": 202405180001, "amount": "19.90", "big": 9007199254740993, "a.b": null}',
    );
    const c = await call(tool, {
      order_id: '0202405180001',
      note: `100% "o'k"_`,
      password: 'hunter22',
      items: [{ sku: '水壶' }],
    });
    const cases: [string, string[]][] = [
      ['order_id=202405180001', [b, a]],
      ['order_id=20240518000', []],
      ['amount=19.90', [b, a]],
      ['amount=19.9', [a]],
      ['big=9007199254740993', [b]],
      ['big=9007199254740992', []],
      ['gift=true', [a]],
      ['a.b=null', [b]],
      ['items.sku=水壶', [c, a]],
      ['items.0.sku=水壶', [c]],
      ['items.sku=水壶&arg.items.sku=A1', [a]],
      [`note=${encodeURIComponent(`100% "o'k"_`)}`, [c]],
      ['note=%25', []],
      ['order_id=____________', []],
      [`order_id=${encodeURIComponent("' OR 1=1 --")}`, []],
      ['password=hunter22', []],
      ['note=%00', []],
    ];
    for (const [filter, ids] of cases)
      expect([filter, await found(`limit=1&arg.${filter}`)]).toEqual([filter, ids]);
    expect(await found(`arg.order_id=202405180001&status=failed`)).toEqual([]);
  });

  test('so is one in a call that is too large to index', async () => {
    const tool = await world.tool();
    const many = (start: number) => ({ ids: Array.from({ length: 3000 }, (_, n) => start + n) });
    const [first] = [await call(tool, many(0)), await call(tool, many(5000))];
    expect(await found('limit=1&arg.ids=2999')).toEqual([first]);
    expect(
      await sql(world.database, 'SELECT FROM argument_values WHERE invocation_id = $1', [first]),
    ).toHaveLength(1);
  });

  test('lists inside lists are searched in one pass', async () => {
    const id = await call(await world.tool(), `{"deep":${'['.repeat(60)}"v"${']'.repeat(60)}}`);
    expect([
      await found(`arg.deep${'.0'.repeat(30)}=v`),
      await found(`arg.deep${'.0'.repeat(30)}.1=v`),
    ]).toEqual([[id], []]);
  });

  test('error code and duration, alone and with the others', async () => {
    const tool = await world.tool();
    const quick = await call(tool, {}, forUser('ann'));
    world.upstream.handler = (response, seen) => sleep(600).then(() => json({}, 400)(response, seen));
    const slow = await call(tool, {}, forUser('ann'));
    const invalid = await call(tool, '{');
    expect(await found(`tool=${tool}&errorCode=upstream_error`)).toEqual([slow]);
    expect(await found(`tool=${tool}&errorCode=invalid_arguments`)).toEqual([invalid]);
    expect(await found(`tool=${tool}&minDurationMs=600&endUser=ann`)).toEqual([slow]);
    expect(await found(`tool=${tool}&minDurationMs=60000`)).toEqual([]);
    expect(await found(`tool=${tool}&status=succeeded&endUser=ann&principal=everything&version=1`)).toEqual([
      quick,
    ]);
  });

  test('times are instants, dates or spans, and anything else is refused by name', async () => {
    const tool = await world.tool();
    const id = await call(tool);
    const at = Date.parse((await auditor.record(id)).startedAt);
    const date = (hours: number) => new Date(at + hours * 3_600_000).toISOString().slice(0, 10);
    for (const period of [
      'from=24h',
      `from=${date(0)}&to=${date(0)}`,
      `from=${date(8)}+08:00&to=${date(8)}%2B08:00`,
      `from=${date(0)}T00:00Z`,
    ])
      expect(await found(`tool=${tool}&${period}`)).toEqual([id]);
    for (const period of ['to=1h', `to=${date(-24)}`, `from=${date(24)}`])
      expect(await found(`tool=${tool}&${period}`)).toEqual([]);
    const bad = [
      'from=2027-02-30',
      'to=2027-01-01T10:00:00',
      'from=24',
      'from=1h&to=2h',
      'args.x=1',
      'arg=1',
      'errorCode=nope',
      'minDurationMs=',
      'minDurationMs=-1',
      '__proto__=1',
    ];
    for (const path of ['invocations', 'audit/export', 'audit/tail']) {
      for (const query of bad) {
        const { status, body } = await auditor.get(`/api/${path}?${query}`);
        expect([query, status, body?.error?.message]).toEqual([
          query,
          400,
          expect.stringContaining(query.split('=')[0]),
        ]);
      }
    }
  });

  test('pages neither skip nor repeat while calls arrive', async () => {
    const tool = await world.tool();
    await world.caller.toolCalls(Array.from({ length: 60 }, () => [tool, { batch: 'b' }]));
    const before = await found(`tool=${tool}`);
    const paged = [];
    for (let cursor = ''; cursor !== null; await call(tool, { batch: 'b' })) {
      const { body } = await auditor.get(
        `/api/invocations?arg.batch=b&limit=7${cursor && `&cursor=${cursor}`}`,
      );
      paged.push(...body.items.map(({ id }) => id));
      cursor = body.nextCursor;
    }
    expect([paged.length, paged]).toEqual([60, before]);
  });

  test('a query past its time limit is refused with advice, and calls go on', async () => {
    const tool = await world.tool();
    await auditor.get('/api/statistics');
    const blocker = new pg.Client(world.database);
    await blocker.connect();
    await blocker.query('BEGIN; LOCK open_calls');
    const searches = Array.from({ length: 5 }, () => auditor.get('/api/invocations?status=running'));
    await until(
      async () =>
        (
          await sql(
            world.database,
            `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%lead.id%'`,
          )
        ).length >= 3,
    );
    const first = await Promise.race([world.caller.invoke(tool), ...searches]);
    const answers = await Promise.all(searches);
    await blocker.end();
    expect(first.body.status).toBe('succeeded');
    for (const { status, body } of answers)
      expect([status, body.error]).toEqual([
        422,
        {
          code: 'too_slow',
          message: expect.stringContaining('Narrow it'),
          wording: { code: 'query_too_slow', values: { seconds: 10 } },
        },
      ]);
  });
});

test('statistics count by tool, version, principal and error, over time', async () => {
  const tool = await world.tool();
  const other = await world.owner.withRules('other', [{ decision: 'allow', tools: [tool] }]);
  await world.caller.toolCalls(Array.from({ length: 17 }, () => [tool, {}]));
  world.upstream.handler = (response, seen) => sleep(400).then(() => json({}, 400)(response, seen));
  await Promise.all([1, 2, 3].map(() => other.invoke(tool)));
  await other.invoke(tool, '{');
  const statistics = async (query: string) => (await admin.get(`/api/statistics?tool=${tool}&${query}`)).body;

  const all = await statistics('from=1h');
  expect(all).toMatchObject({
    interval: 'minute',
    calls: 21,
    succeeded: 17,
    failed: 3,
    refused: 1,
    successRate: 0.85,
    groups: [],
  });
  expect(all.series.reduce((sum, { calls }) => sum + calls, 0)).toBe(21);
  const [exact] = await sql(
    world.database,
    'SELECT percentile_disc(ARRAY[0.5, 0.95]) WITHIN GROUP (ORDER BY run_ms) AS ms FROM outcomes WHERE tool = $1',
    [tool],
  );
  for (const [index, ms] of [all.p50Ms, all.p95Ms].entries())
    expect(Math.abs(ms - exact.ms[index])).toBeLessThanOrEqual(1 + 0.05 * exact.ms[index]);
  expect((await statistics('by=principal')).groups).toMatchObject([
    { principal: 'everything', calls: 17, successRate: 1 },
    { principal: 'other', calls: 4, successRate: 0 },
  ]);
  expect((await statistics('by=error&from=30d')).groups).toMatchObject([
    { errorCode: 'upstream_error', calls: 3 },
    { errorCode: 'invalid_arguments', calls: 1 },
  ]);
  expect((await statistics('by=version&principal=other')).groups).toMatchObject([
    { tool, version: 1, calls: 4 },
  ]);
  expect((await admin.get('/api/statistics?by=tool&principal=other&limit=1')).body.groups).toMatchObject([
    { tool, calls: 4 },
  ]);
  const local = await statistics('from=30d&utcOffset=+08:00');
  expect([local.calls, local.series[0].at]).toEqual([21, expect.stringContaining('T16:00')]);
  expect(await statistics('to=2d')).toMatchObject({ calls: 0, successRate: null, p50Ms: null, series: [] });
  for (const period of ['to=0001-01-01T00:00:00Z', 'from=9999-12-31T00:00:00Z'])
    expect((await statistics(period)).from).toEqual(expect.any(String));
  expect((await statistics('from=30d&interval=minute')).error.message).toContain('Use hour');
});

describe('export', () => {
  test('CSV opens in a spreadsheet as text, and JSON Lines is exact', async () => {
    const tool = await world.tool();
    const users = ['张三', '=1+1', '@SUM(A1)', 'a;=cmd', '202405180001', 'x,"y"'];
    for (const user of users) await call(tool, '{"备注":"水壶\\n坏了","n":9007199254740993}', forUser(user));
    const { text, headers } = await auditor.get(`/api/audit/export?tool=${tool}`);
    const bytes = Buffer.from(
      await (
        await fetch(`${world.server.admin}/api/audit/export?tool=${tool}`, {
          headers: { authorization: `Bearer ${auditor.key}` },
        })
      ).arrayBuffer(),
    );
    expect([[...bytes.subarray(0, 3)], headers['content-type']]).toEqual([
      [0xef, 0xbb, 0xbf],
      'text/csv; charset=utf-8',
    ]);
    const rows: any[] = parse(text, { bom: true, columns: true, record_delimiter: '\r\n' });
    expect(rows.map(({ endUser }) => endUser).reverse()).toEqual([
      '张三',
      "'=1+1",
      "'@SUM(A1)",
      "a;'=cmd",
      "'202405180001",
      'x,"y"',
    ]);
    expect(rows[0].arguments).toBe('{"备注":"水壶\\n坏了","n":9007199254740993}');

    const lines = (await auditor.get(`/api/audit/export?tool=${tool}&format=jsonl`)).text
      .trimEnd()
      .split('\n');
    expect(lines.map((line) => JSON.parse(line))).toEqual(await auditor.all(`/api/invocations?tool=${tool}`));
    expect(lines[0]).toContain('9007199254740993');
  });

  test('the command writes every page to a file, and leaves none after a refusal', async () => {
    const tool = await world.tool();
    for (let batch = 0; batch < 5; batch++)
      await world.caller.toolCalls(Array.from({ length: 110 }, () => [tool, {}]));
    const folder = scratchFolder();
    const done = await toolgate(['audit', 'export', join(folder, 'calls.jsonl'), '--tool', tool], cli());
    const refused = await toolgate(['audit', 'export', join(folder, 'other.csv'), '--from', 'then'], cli());
    expect([done.code, refused.code, refused.stderr, readdirSync(folder)]).toEqual([
      0,
      1,
      expect.stringContaining('from'),
      ['calls.jsonl'],
    ]);
    expect(new Set(readFileSync(join(folder, 'calls.jsonl'), 'utf8').trimEnd().split('\n')).size).toBe(550);
  });
});

test('an admin cannot find out payloads by any of these', async () => {
  const tool = await world.tool();
  world.upstream.handler = json({ message: 'private-reply' }, 400);
  await call(tool, { who: 'private-name' });
  for (const path of ['invocations', 'audit/export', 'audit/tail']) {
    const [hit, miss] = [
      await admin.get(`/api/${path}?arg.who=private-name`),
      await admin.get(`/api/${path}?arg.who=x`),
    ];
    expect([hit.status, hit.text]).toEqual([403, miss.text]);
  }
  for (const path of ['audit/export?', 'audit/export?format=jsonl&', 'audit/tail?', 'statistics?by=error&']) {
    const { text } = await admin.get(`/api/${path}tool=${tool}`);
    expect([text.includes('upstream_error'), text.includes('private')]).toEqual([true, false]);
  }
});

test('reading payloads and exporting are recorded, without the values searched for', async () => {
  const reader = await world.owner.principal('rita', ['auditor']);
  const tool = await world.tool();
  const id = await call(tool, { order: 'A-1' });
  await reader.record(id);
  await found('arg.order=A-1', reader);
  await found('arg.order=never-called', reader);
  await reader.get(`/api/audit/export?tool=${tool}`);
  await admin.record(id);
  expect((await auditor.all('/api/audit/readings?reader=rita&limit=2')).reverse()).toMatchObject([
    { kind: 'record', shown: [id], keyId: reader.keyId },
    { kind: 'search', shown: [id], filters: { args: ['order'] } },
    { kind: 'search', shown: [] },
    { kind: 'export', filters: { tool, format: 'csv' } },
  ]);
  expect((await auditor.all(`/api/audit/readings?shown=${id}`)).map((reading) => reading.reader)).toEqual([
    'rita',
    'rita',
  ]);
  expect(await dump(world.database)).not.toContain('never-called');

  await sql(world.database, `ALTER TABLE readings ADD CHECK (reader <> 'rita') NOT VALID`);
  for (const path of [`invocations/${id}`, `invocations?tool=${tool}`, `audit/export?tool=${tool}`])
    expect((await reader.get(`/api/${path}`)).body).toEqual({
      error: expect.objectContaining({ code: 'audit_unavailable' }),
    });
});

test('the commands search, and follow calls as they happen', async () => {
  const tool = await world.tool();
  const first = await call(tool, { order_id: 'X=1' }, forUser('李 四'));
  const searched = await toolgate(['audit', 'search', '--arg', 'order_id=X=1', '--from', '1h'], {
    ...cli(),
    TZ: 'Asia/Shanghai',
  });
  expect(searched.stdout).toMatch(
    new RegExp(
      `\\+08:00  everything for "李 四"  ${tool} v1  succeeded .* rule everything\\[0\\]\n  ${first}  {"order_id":"X=1"}`,
    ),
  );

  const tail = new Command(['audit', 'tail', '--tool', tool, '--json'], cli());
  await until(() => tail.stdout.includes(first));
  await call(await world.tool());
  await world.caller.toolCalls(Array.from({ length: 120 }, () => [tool, {}]));
  const ended = () =>
    tail.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ status }) => status === 'succeeded');
  await until(() => ended().length >= 121);
  await tail.stop();
  expect(new Set(ended().map(({ id }) => id))).toEqual(new Set(await found(`tool=${tool}`)));
});

test('a tail pages through a batch that is larger than its limit', async () => {
  const tool = await world.tool();
  let { nextCursor: cursor } = (await auditor.get(`/api/audit/tail?tool=${tool}`)).body;
  await world.caller.toolCalls(Array.from({ length: 25 }, () => [tool, {}]));
  const seen = new Set();
  await until(async () => {
    const { body } = await auditor.get(`/api/audit/tail?tool=${tool}&limit=4&cursor=${cursor}`);
    for (const { id } of body.items) seen.add(id);
    cursor = body.nextCursor;
    return seen.size === 25 && !body.more;
  });
  expect(cursor).toMatch(/^\d+$/);
});
