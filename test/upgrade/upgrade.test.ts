import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { Cluster } from '../../apps/cli/src/postgres/cluster.js';
import { migrate } from '../../libs/platform/src/migrate.js';
import { allSealed, createDatabase, programFor, sql } from '../support/database.js';
import { scratchFolder, toolgate } from '../support/process.js';
import { Client, launch, ownerKey, serverEnv, type Server } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { petsDocument, useServices } from './services.js';

const world = useServices();
const releases = readdirSync(import.meta.dirname).filter((name) => /^\d/.test(name));

describe.each(releases)('what Toolgate %s stored', (release) => {
  const backup = join(import.meta.dirname, release, 'backup');
  const facts = JSON.parse(readFileSync(join(import.meta.dirname, release, 'facts.json'), 'utf8'));
  const { ids } = facts;
  const waiting = [ids.held, ids.queued, ids.workflow];
  const ended = facts.records.filter(({ finishedAt }) => finishedAt);
  const sentTo = (path: string) => world.services.requests.filter(({ url }) => url === path);

  const intact = { ok: true, problems: [], sealedMore: true };

  async function verify({ owner }: Server, database: string) {
    await allSealed(database);
    const { body } = await owner.post('/api/audit/verify', { seals: [facts.lastSeal] });
    return { ok: body.ok, problems: body.problems, sealedMore: body.lastSeal.number > facts.lastSeal.number };
  }

  describe('in its data folder', () => {
    let [server, bot, database] = [] as unknown as [Server, Client, string];
    let unsealed: string[];

    beforeAll(async () => {
      const folder = scratchFolder();
      for (const [name, text] of Object.entries<string>(facts.files)) writeFileSync(join(folder, name), text);
      const cluster = await Cluster.open(join(folder, 'postgres'), facts.files['postgres-password'].trim());
      database = await cluster.start();
      execFileSync(await programFor('pg_restore', database), ['--no-owner', '-d', database, backup]);
      // What waits is given back the time that has passed since. No evidence is touched.
      const since = `(now() - '${facts.madeAt}')`;
      await sql(
        database,
        `UPDATE open_calls SET due_at = due_at + ${since}, deadline_at = deadline_at + ${since}, paused_at = paused_at + ${since};
         UPDATE sessions SET expires_at = expires_at + ${since};
         UPDATE rate_windows SET ends_at = ends_at + ${since}`,
      );
      unsealed = (await sql(database, 'SELECT unnest(ids) AS id FROM unsealed')).map(({ id }) => id);
      server = await launch({ TOOLGATE_DATA_DIR: folder, TOOLGATE_PORT: '0', TOOLGATE_ADMIN_PORT: '0' });
      bot = new Client(server, facts.keys.bot);
    }, 180_000);
    afterAll(() => server.command.stop());

    test('reads as it did', async () => {
      const { owner } = server;
      // Its export had `enabled: true`, and the candidate of get_order in place of the stable one.
      const tools = facts.manifest.tools.map(({ enabled: _enabled, release, ...tool }) =>
        release ? { ...tool, description: '查询订单' } : tool,
      );
      expect((await owner.get('/api/manifest')).body).toMatchObject({ ...facts.manifest, tools });
      expect((await owner.get('/api/tools/get_order')).body.versions.at(-1)).toMatchObject({
        state: 'candidate',
        description: '按编号查询订单',
      });
      for (const [path, items] of [
        ['/api/changes', facts.changes],
        ['/api/runs', facts.runs],
        ['/api/audit/readings', facts.readings],
      ])
        expect((await owner.all(path)).slice(-items.length)).toMatchObject(items);
      const plain = ended.filter(({ tool }) => tool !== 'connect' && tool !== 'relay');
      expect(plain.length).toBeGreaterThan(15);
      for (const record of plain) expect(await owner.record(record.id)).toMatchObject(record);
      expect((await owner.get(`/api/runs/${facts.runs[0].id}`)).text).toContain('已连接。');
    });

    test('shows no secret that it stored in clear', async () => {
      const { owner } = server;
      expect(JSON.stringify(facts.records)).toMatch(/hunter2-stored.*s3cret-stored/);
      const dsn = 'postgres://app:[masked]@db/shop';
      expect(await owner.record(ids.withSecrets)).toMatchObject({
        arguments: { db_password: '[masked]', dsn },
        result: { db_password: '[masked]', dsn },
      });
      for (const path of [
        '/api/invocations',
        '/api/audit/tail',
        '/api/audit/export?format=csv',
        '/api/audit/export?format=jsonl',
        `/api/runs/${facts.runs[0].id}`,
      ]) {
        const { text } = await owner.get(path);
        expect([path, text.includes(dsn), text.includes('-stored')]).toEqual([path, true, false]);
      }
      expect(await owner.all('/api/invocations?arg.db_password=hunter2-stored')).toEqual([]);
    });

    test('is searched and counted, sealed or not', async () => {
      const found = async (query: string) =>
        (await server.owner.all(encodeURI(`/api/invocations?${query}`))).map(({ id }) => id);
      expect(await found('arg.order=订单-1&arg.n=12345678901234567890')).toEqual([ids.found]);
      expect(unsealed).toContain(ids.unsealed);
      expect(await found('arg.order=订单-3')).toEqual([ids.unsealed]);
      expect(await found('status=awaiting_approval')).toContain(ids.held);
      const { body } = await server.owner.get(`/api/statistics?${facts.period}&interval=hour&tool=refund`);
      expect(body.calls).toBe(facts.callsOfRefund);
    });

    test('is found by an argument together with the calls made since', async () => {
      const { id } = (await bot.invoke('get_order', { order: '订单-3' })).body;
      const found = await server.owner.all(encodeURI('/api/invocations?arg.order=订单-3&limit=1'));
      expect(found.map((record) => record.id)).toEqual([id, ids.unsealed]);
    });

    test('keeps its keys, sessions, credentials, limits and imports', async () => {
      expect((await new Client(server, facts.keys.revoked).get('/v1/tools')).status).toBe(401);
      expect((await new Client(server).get('/api/status', { cookie: facts.keys.cookie })).status).toBe(200);
      for (const [tool, args] of Object.entries({ contact: {}, wiki_work: {}, pets_find: { id: 7 } }))
        expect((await bot.invoke(tool, args)).body.status).toBe('succeeded');
      expect(sentTo('/token')[0].headers.authorization).toBe(`Basic ${btoa('gate:crm-secret')}`);
      expect(sentTo('/pets/7')[0].headers.authorization).toBe('Bearer the-upstreams-token');
      expect((await bot.invoke('limited')).status).toBe(429);
      const again = await bot.invoke(
        'refund',
        { amount: '19.90', pin: '4711' },
        { 'idempotency-key': 'once' },
      );
      expect([again.body.id, again.body.result, sentTo('/refund')]).toEqual([
        ids.keyed,
        { amount: 19.9, pin: '4711' },
        [],
      ]);
      const imported = await server.owner.post('/api/upstreams/up/import', {
        document: petsDocument,
        prefix: 'pets_',
      });
      expect([imported.status, imported.body.changes]).toEqual([200, []]);
      const chat = { model: 'helper', messages: [{ role: 'user', content: '连接' }] };
      expect((await bot.post('/v1/chat/completions', chat)).text).toContain('已连接。');
    });

    test('runs each waiting call once, and none that a crash cut short', async () => {
      for (const { id } of await server.owner.all('/api/invocations?status=awaiting_approval&tool=refund'))
        expect((await server.owner.post(`/api/invocations/${id}/approve`)).status).toBe(200);
      for (const id of waiting) expect((await bot.ended(id)).status).toBe('succeeded');
      await until(async () => (await server.owner.record(ids.stuck)).status === 'unknown');
      expect(
        ['/refund', '/report', '/stuck']
          .flatMap(sentTo)
          .map(({ body }) => body)
          .sort(),
      ).toEqual(['{"amount":600,"pin":"0815"}', '{"amount":700}', '{"month":"一月"}']);
    });

    test('goes on with its rollout', async () => {
      const rollout = '/api/tools/get_order/rollout';
      expect((await server.owner.get(rollout)).body).toMatchObject({ state: 'running', percent: 5 });
      expect((await bot.invoke('get_order')).body.version).toBe(2);
      expect((await server.owner.post(`${rollout}/promote`)).body.state).toBe('promoted');
    });

    test('verifies, from before the rotation of its key until now', async () => {
      expect(await verify(server, database)).toEqual(intact);
    });
  });

  test('is migrated once a long reader has ended, and can be written meanwhile', async () => {
    const database = await createDatabase('template0');
    execFileSync(await programFor('pg_restore', database), ['--no-owner', '-d', database, backup]);
    const reader = new pg.Client(database);
    await reader.connect();
    await reader.query('BEGIN; SELECT FROM payloads');
    let waits = 0;
    const migrated = migrate(database, () => waits++);
    await until(() => waits);
    await sql(database, 'BEGIN; LOCK outcomes, invocations, payloads IN ROW EXCLUSIVE MODE; COMMIT');
    await reader.end();
    await migrated;
    expect(await sql(database, 'SELECT FROM migrations')).toHaveLength(
      readdirSync('prisma/migrations').length,
    );
  });

  test('restores from its backup', async () => {
    const database = await createDatabase('template0');
    const env = { ...serverEnv(database), TOOLGATE_SECRET_KEY: facts.files['secret-key'].trim() };
    expect(await toolgate(['restore', backup], env)).toMatchObject({ code: 0 });
    const server = await launch(env);
    const owner = new Client(server, ownerKey);
    expect(await owner.record(ids.keyed)).toMatchObject(ended.find(({ id }) => id === ids.keyed));
    for (const id of waiting) expect((await owner.record(id)).status).toBe('unknown');
    expect((await new Client(server, facts.keys.bot).invoke('contact')).status).toBe(200);
    expect(await verify(server, database)).toEqual(intact);
  }, 180_000);
});
