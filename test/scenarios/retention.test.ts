import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { allSealed, createDatabase, dump, sql, tamper } from '../support/database.js';
import { scratchFolder, toolgate } from '../support/process.js';
import {
  daysAgo,
  httpTool,
  launch,
  ownerKey,
  serverEnv,
  startToolgate,
  type Server,
} from '../support/toolgate.js';
import { until } from '../support/until.js';
import { json, Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeAll(async () => (upstream = await Upstream.start()));
beforeEach(() => upstream.reset());
afterAll(() => upstream.close());

async function load({ owner }: Server) {
  await owner.apply({
    upstreams: [
      { name: 'up', kind: 'http', url: upstream.url, headers: { 'X-Token': 'the-upstream-token' } },
    ],
    tools: [httpTool('pay'), httpTool('held')],
  });
  return owner.withRules('bot', [
    { decision: 'allow', tools: ['*'] },
    { decision: 'ask', tools: ['held'] },
  ]);
}

const verify = async ({ owner }: Server) => (await owner.post('/api/audit/verify')).body;

test('retention keeps everything by default, and with a setting drops old months verifiably', async () => {
  const database = await createDatabase();
  const past = await startToolgate(database, daysAgo(200));
  const caller = await load(past);
  const old = (await caller.invoke('pay', { order: 'old-order' })).body.id;
  await past.owner.record(old);
  await past.command.stop();
  // A month without a partition of its own.
  const stray = await startToolgate(database, daysAgo(400));
  for (const { name } of await sql(
    database,
    `SELECT tablename AS name FROM pg_tables WHERE tablename LIKE $1`,
    [`%\\_${new Date(Date.now() - 400 * 86_400_000).toISOString().slice(0, 7).replace('-', '_')}`],
  ))
    await sql(database, `DROP TABLE ${name}`);
  await caller.on(stray).invoke('pay', { order: 'old-order' });
  await stray.command.stop();

  const keeping = await startToolgate(database);
  const recent = (await caller.on(keeping).invoke('pay')).body.id;
  expect(await keeping.owner.all('/api/invocations?arg.order=old-order')).toHaveLength(2);
  await keeping.command.stop();

  const server = await startToolgate(database, { TOOLGATE_RETENTION_DAYS: '90' });
  await until(async () => (await server.owner.get('/api/statistics?from=500d')).body.calls === 1);
  expect((await server.owner.all('/api/invocations')).map(({ id }) => id)).toEqual([recent]);
  expect(await sql(database, 'SELECT FROM seal_lists WHERE $1 = ANY(ids)', [old])).toEqual([]);
  expect(await dump(database)).not.toContain('old-order');
  const [event, ...others] = await server.owner.all('/api/changes?kind=audit');
  expect([event, others]).toMatchObject([
    { actor: 'system:retention', action: 'expired', after: { retentionDays: 90 } },
    [],
  ]);
  expect(await verify(server)).toMatchObject({ ok: true, sealed: 1, keptFrom: event.after.keptFrom });
  await expect(sql(database, 'DELETE FROM invocations_default')).rejects.toThrow('append only');

  // What retention keeps is still guarded: recent calls, and the oldest changes.
  await tamper(database, `DELETE FROM invocations; DELETE FROM change_events WHERE name = 'up'`);
  expect((await verify(server)).problems.map(({ table }) => table).sort()).toEqual([
    'change_events',
    'invocations',
  ]);
  await server.command.stop();
});

test("erasing an end user's payloads keeps who, what and when, and still verifies", async () => {
  const database = await createDatabase();
  const server = await startToolgate(database);
  const { owner } = server;
  const caller = await load(server);
  const ann = { 'x-end-user': 'ann' };
  upstream.handler = json({ address: 'private-address' });
  const keyed = { ...ann, 'idempotency-key': 'once' };
  const first = (await caller.invoke('pay', { name: 'private-name' }, keyed)).body.id;
  const rejected = (await caller.invoke('held', { name: 'private-name' }, ann)).body.id;
  await owner.post(`/api/invocations/${rejected}/reject`, { reason: 'private-reason' });
  await caller.post(
    '/v1/chat/completions',
    {
      model: 'none',
      messages: [{ role: 'user', content: 'hi' }],
      temperature: 0,
      metadata: { a: 'private-word' },
    },
    ann,
  );
  upstream.reset();
  const waiting = (await caller.invoke('held', { name: 'waits' }, ann)).body.id;
  const others = (await caller.invoke('pay', { name: 'bob' }, { 'x-end-user': 'bob' })).body.id;
  expect(await owner.all('/api/invocations?arg.name=private-name')).toHaveLength(2);

  const env = { TOOLGATE_ADMIN_URL: server.admin, TOOLGATE_KEY: ownerKey };
  expect((await toolgate(['audit', 'erase', 'ann'], env)).code).toBe(2);
  expect(JSON.parse((await toolgate(['audit', 'erase', 'ann', '--yes', '--json'], env)).stdout)).toEqual({
    invocations: 2,
    runs: 1,
    stillOpen: 1,
  });
  expect(await dump(database)).not.toContain('private-');
  expect(
    (await sql(database, 'SELECT invocation_id AS id FROM argument_values ORDER BY 1')).map(({ id }) => id),
  ).toEqual([waiting, others]);
  const record = await owner.record(first);
  expect(record).toMatchObject({
    principal: 'bot',
    endUser: 'ann',
    tool: 'pay',
    status: 'succeeded',
    erased: true,
    events: [{ kind: 'erased', detail: { by: 'owner' } }],
  });
  expect([record.arguments, record.result]).toEqual([undefined, undefined]);
  expect((await caller.get(`/v1/invocations/${rejected}`)).text).not.toContain('private-');
  const repeat = await caller.invoke('pay', { name: 'private-name' }, keyed);
  expect([repeat.body.id, repeat.body.result, upstream.requests.length]).toEqual([first, undefined, 1]);
  expect(await owner.all('/api/changes?kind=audit')).toMatchObject([
    { actor: 'owner', name: 'ann', action: 'erased' },
  ]);
  expect((await verify(server)).problems).toEqual([]);

  // An erasure that Toolgate did not write excuses nothing.
  await allSealed(database);
  await tamper(
    database,
    `DELETE FROM payloads WHERE invocation_id = '${others}';
     INSERT INTO invocation_events SELECT '${others}', id, at, kind, detail, mac FROM invocation_events WHERE kind = 'erased' LIMIT 1`,
  );
  expect((await verify(server)).problems).toMatchObject([{ invocationId: others, reason: 'inserted' }]);
  await server.command.stop();
});

describe('rotating the secret key', () => {
  const newKey = () => randomBytes(32).toString('base64');

  test('keeps seals, credentials, waiting calls, idempotency keys and searches working', async () => {
    const database = await createDatabase();
    let env = serverEnv(database);
    let server = await launch(env);
    const caller = await load(server);
    const keyed = { 'idempotency-key': 'once' };
    const first = (await caller.invoke('pay', { order: 'A1' }, keyed)).body;
    const waiting = (await caller.invoke('held', { order: 'B2' })).body.id;
    await server.owner.all('/api/invocations?arg.order=A1');
    const rotate = (next: string) =>
      toolgate(['secret', 'rotate'], { ...env, TOOLGATE_NEW_SECRET_KEY: next });
    expect(await rotate(newKey())).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('still running'),
    });

    const firstKey = env.TOOLGATE_SECRET_KEY;
    for (const next of [newKey(), newKey()]) {
      await caller.on(server).invoke('pay');
      await server.command.stop('SIGKILL');
      await until(async () => (await rotate(next)).code === 0);
      expect((await rotate(next)).code).toBe(0);

      const before = await dump(database);
      const wrong = await toolgate(['start'], env);
      expect([wrong.code, wrong.stderr]).toEqual([
        1,
        expect.stringContaining('TOOLGATE_SECRET_KEY is not the key'),
      ]);
      expect(await dump(database)).toBe(before);
      env = { ...env, TOOLGATE_SECRET_KEY: next };
      expect((await rotate(firstKey)).stderr).toContain('used before');
      server = await launch(env);
    }

    upstream.reset();
    expect((await caller.on(server).invoke('pay', { order: 'A1' }, keyed)).body).toEqual(first);
    await server.owner.post(`/api/invocations/${waiting}/approve`);
    await caller.on(server).ended(waiting);
    expect(upstream.requests).toMatchObject([
      { body: '{"order":"B2"}', headers: { 'x-token': 'the-upstream-token' } },
    ]);
    expect(await server.owner.all('/api/invocations?arg.order=A1')).toHaveLength(1);
    expect(await server.owner.all('/api/changes?kind=secret_key')).toHaveLength(2);
    await allSealed(database);
    expect(await verify(server)).toMatchObject({ ok: true, sealed: 4 });
    await tamper(database, `UPDATE invocations SET principal = 'x' WHERE id = '${first.id}'`);
    expect((await verify(server)).problems).toMatchObject([{ invocationId: first.id, reason: 'changed' }]);
    await server.command.stop();
  });

  test('works for a generated key, and a lost one is not silently replaced', async () => {
    const folder = scratchFolder();
    const env = {
      TOOLGATE_DATA_DIR: folder,
      TOOLGATE_PORT: '0',
      TOOLGATE_ADMIN_PORT: '0',
      TOOLGATE_OWNER_KEY: ownerKey,
    };
    const file = join(folder, 'secret-key');
    const before = await launch(env);
    const caller = await load(before);
    await before.command.stop();
    const old = readFileSync(file, 'utf8');
    renameSync(file, `${file}.away`);
    expect([(await toolgate(['start'], env)).stderr, existsSync(file)]).toEqual([
      expect.stringContaining('secret-key is missing'),
      false,
    ]);
    renameSync(`${file}.away`, file);

    const kept = /which is now (.+)\.$/m.exec((await toolgate(['secret', 'rotate'], env)).stdout)![1];
    expect([readFileSync(file, 'utf8') === old, readFileSync(kept, 'utf8')]).toEqual([false, old]);
    const server = await launch(env);
    expect([(await caller.on(server).invoke('pay')).status, (await verify(server)).ok]).toEqual([200, true]);
    await server.command.stop();
  });
});
