import { randomBytes } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { createDatabase, dump, sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { IdentityProvider } from '../support/identity-provider.js';
import { scratchFolder, stopAll, toolgate } from '../support/process.js';
import { describeOnRedis, useRedis } from '../support/redis.js';
import { httpTool, launch, ownerKey, serverEnv, startToolgate } from '../support/toolgate.js';
import { closedUrl, Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeEach(async () => void (upstream = await Upstream.start()));
afterEach(() => Promise.all([stopAll(), upstream.close()]));

const otherKey = randomBytes(32).toString('base64');

describe('doctor', () => {
  test('passes a sound installation, running or not yet set up, and changes and sends nothing', async () => {
    const empty = await createDatabase('template0');
    expect(await doctor(serverEnv(empty))).toMatchObject({
      code: 0,
      Postgres: expect.stringContaining('applies 0001_init'),
    });
    expect(await sql(empty, `SELECT FROM pg_tables WHERE schemaname = 'public'`)).toEqual([]);
    const folder = scratchFolder();
    expect([
      (await doctor({ TOOLGATE_DATA_DIR: folder, TOOLGATE_PORT: '0', TOOLGATE_ADMIN_PORT: '0' })).code,
      readdirSync(folder),
    ]).toEqual([0, []]);

    const database = await createDatabase();
    const { owner, gateway } = await startToolgate(database);
    await owner.apply({ upstreams: [{ name: 'up', url: upstream.url }] });
    expect(
      await doctor({
        ...serverEnv(database),
        TOOLGATE_PORT: new URL(gateway).port,
        TOOLGATE_RETENTION: '30',
      }),
    ).toMatchObject({
      code: 0,
      Settings: expect.stringMatching(/^warn: .*TOOLGATE_RETENTION\b/),
      TOOLGATE_PORT: expect.stringContaining('ok: Toolgate is ready'),
      'Secret key': expect.stringMatching(/^ok/),
      'Upstream up': expect.stringMatching(/^ok/),
    });
    expect(upstream.requests).toEqual([]);
  });

  test('names every fault at once, and no secret', async () => {
    const [database, closed] = [await createDatabase(), await closedUrl()];
    const { owner, command } = await startToolgate(database);
    await owner.apply({
      upstreams: [
        { name: 'gone', url: closed },
        { name: 'fenced', url: 'http://127.9.0.1:9' },
      ],
    });
    await command.stop();
    await sql(database, `ALTER DATABASE ${new URL(database).pathname.slice(1)} SET synchronous_commit = off`);
    const found = await doctor({
      ...serverEnv(database),
      TOOLGATE_SECRET_KEY: otherKey,
      TOOLGATE_PORT: new URL(upstream.url).port,
      TOOLGATE_DENY_RANGES: '127.9.0.0/16',
      REDIS_URL: closed.replace('http://', 'redis://:a-secret@'),
      TOOLGATE_WEBHOOK_URL: `${closed}/a-secret`,
      TOOLGATE_WEBHOOK_SECRET: otherKey,
      OTEL_EXPORTER_OTLP_ENDPOINT: closed,
      TOOLGATE_OIDC_ISSUER: closed,
      TOOLGATE_OIDC_AUDIENCE: 'toolgate',
      TOOLGATE_STDIO_FILE: join(scratchFolder(), 'missing.json'),
    });
    expect(Object.keys(found).filter((subject) => String(found[subject]).startsWith('fail'))).toEqual([
      'TOOLGATE_PORT',
      'Durability',
      'Secret key',
      'Redis',
      'Sign-in',
      'Webhook',
      'Traces',
      'Stdio servers',
      'Upstream fenced',
      'Upstream gone',
    ]);
    expect([found.code, found['Upstream fenced']]).toEqual([1, expect.stringContaining('outbound policy')]);
    expect(JSON.stringify(found)).not.toMatch(new RegExp(`a-secret|${new URL(database).password}`));
    expect(await doctor({ TOOLGATE_PORT: 'eighty' })).toEqual({
      code: 1,
      Settings: 'fail: TOOLGATE_PORT must be a port number',
    });
    expect((await doctor(serverEnv(closed.replace('http', 'postgres')))).Postgres).toMatch(
      /^fail: Cannot connect/,
    );
  });

  test('says what a failover can lose where a standby is asynchronous', async () => {
    const database = await createDatabase();
    const standby = new pg.Client(`${database}?replication=database`);
    await standby.connect();
    expect(await doctor(serverEnv(database)).finally(() => standby.end())).toMatchObject({
      code: 0,
      Replication: expect.stringMatching(
        /^warn: It is asynchronous.*records, idempotency keys and revocations/,
      ),
    });
  });

  test("skips the demo's shop, until someone else has set it", async () => {
    const database = await createDatabase();
    const { owner } = await startToolgate(database, {}, ['--demo']);
    const finding = async () => (await doctor(serverEnv(database)))['Upstream demo-shop'];
    expect(await finding()).toBeUndefined();
    await owner.apply({ upstreams: [{ name: 'demo-shop', url: await closedUrl(), headers: {} }] });
    expect(await finding()).toMatch(/^fail/);
  });

  describeOnRedis('with Redis and a provider', () => {
    const redis = useRedis();
    test('reaches both, and warns of eviction', async () => {
      const provider = new IdentityProvider();
      await provider.listen();
      await provider.rotate('http://127.0.0.1');
      await redis.use((client) => client.config('SET', 'maxmemory-policy', 'allkeys-lru'));
      const env = {
        ...serverEnv(await createDatabase()),
        REDIS_URL: redis.url,
        TOOLGATE_OIDC_ISSUER: provider.issuer,
        TOOLGATE_OIDC_AUDIENCE: 'toolgate',
      };
      expect(await doctor(env).finally(() => provider.close())).toMatchObject({
        code: 0,
        Redis: expect.stringMatching(/^warn: .*noeviction/),
        'Sign-in': expect.stringMatching(/^ok/),
      });
    });
  });
});

test('a database from a newer release is refused, and left as it is', async () => {
  const database = await createDatabase();
  await sql(database, `INSERT INTO migrations (name, run_on) VALUES ('9999_future', now())`);
  const before = await dump(database);
  const { code, stderr } = await toolgate(['start'], serverEnv(database));
  expect([code, stderr, await dump(database)]).toEqual([
    1,
    expect.stringMatching(/9999_future.*newer Toolgate/),
    before,
  ]);
  expect((await doctor(serverEnv(database))).Postgres).toMatch(/^fail: .*newer Toolgate/);
});

describe.each(['private', 'own'])('a backup of a %s Postgres', (kind) => {
  const place = async (): Promise<Record<string, string>> =>
    kind === 'own'
      ? serverEnv(await createDatabase('template0'))
      : {
          TOOLGATE_DATA_DIR: scratchFolder(),
          TOOLGATE_OWNER_KEY: ownerKey,
          TOOLGATE_PORT: '0',
          TOOLGATE_ADMIN_PORT: '0',
        };

  test('restores everything, verifies, and repeats no write that ran after it was made', async () => {
    const [from, to, folder] = [await place(), await place(), scratchFolder()];
    const file = join(folder, '备份 1.dump');
    const first = await launch(from, ['--only', 'gateway,admin']);
    await first.owner.apply({
      upstreams: [
        { name: 'up', url: upstream.url, headers: { Authorization: 'Bearer the-upstreams-token' } },
      ],
      tools: [
        httpTool('pay'),
        httpTool('pay_later', { execution: 'queued' }),
        { name: 'flow', workflow: { steps: [{ id: 'a', tool: 'pay_later', arguments: {} }] } },
      ],
    });
    const caller = await first.owner.withRules('payer', [{ decision: 'allow', tools: ['*'] }]);
    const paid = await first.owner.record((await caller.invoke('pay', { note: '退款' })).body.id);
    const open = [(await caller.invoke('pay_later')).body.id, (await caller.invoke('flow')).body.id];
    expect((await toolgate(['backup', file], from)).stdout).toContain('Wrote');
    expect([statSync(file).mode & 0o077, (await toolgate(['backup', file], from)).stderr]).toEqual([
      0,
      expect.stringContaining('exists'),
    ]);
    expect((await toolgate(['restore', '--settle'], from)).stderr).toContain('is running');
    await first.command.stop();
    const second = await launch(from);
    for (const id of open) expect((await caller.on(second).ended(id)).status).toBe('succeeded');
    await second.command.stop();
    expect((await toolgate(['restore', file], from)).stderr).toContain('is not empty');

    if (kind === 'private') {
      expect((await toolgate(['restore', file], to)).stderr).toContain('secret-key is missing');
      copyFileSync(join(from.TOOLGATE_DATA_DIR, 'secret-key'), join(to.TOOLGATE_DATA_DIR, 'secret-key'));
    }
    writeFileSync(join(folder, 'cut'), readFileSync(file).subarray(0, -2000));
    expect(await toolgate(['restore', join(folder, 'cut')], to)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('cut short'),
    });
    expect((await toolgate(['restore', file], to)).stdout).toContain('now unknown: 3.');

    upstream.reset();
    const restored = await launch(to);
    expect(await restored.owner.record(paid.id)).toEqual(paid);
    for (const id of open) expect((await caller.on(restored).ended(id)).status).toBe('unknown');
    expect((await caller.on(restored).invoke('pay_later', { n: 2 }, { prefer: 'wait=30' })).status).toBe(200);
    expect(upstream.requests).toMatchObject([
      { body: '{"n":2}', headers: { authorization: 'Bearer the-upstreams-token' } },
    ]);
    expect((await restored.owner.post('/api/audit/verify')).body).toMatchObject({ ok: true, problems: [] });
  }, 180_000);
});
