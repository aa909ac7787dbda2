import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { connectTo } from '../../libs/platform/src/connect-to.js';
import { Pools } from '../../libs/platform/src/pools.js';
import { createDatabase, sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { pgBouncer } from '../support/pgbouncer.js';
import { scratchFolder, stopAll, toolgate } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { storeCertificates } from '../support/store-certificates.js';
import { Client, httpTool, ownerKey, serverEnv, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { Upstream } from '../support/upstream.js';

describeWith('pgbouncer')('behind PgBouncer', () => {
  afterEach(stopAll);

  test('with its defaults, four replicas share its 20 connections, and a backup restores', async () => {
    const through = await pgBouncer();
    const direct = await createDatabase('template0');
    const database = through(direct);
    const upstream = await Upstream.start();
    const start = (part: string) => startToolgate(database, {}, ['--only', part]);
    const replicas = [
      await start('admin'),
      await start('gateway'),
      await start('gateway'),
      await start('worker'),
    ];
    const owner = new Client({ admin: replicas[0].admin, gateway: replicas[1].gateway }, ownerKey);
    await owner.apply({
      upstreams: [{ name: 'up', url: upstream.url }],
      tools: [httpTool('now'), httpTool('later', { execution: 'queued' })],
    });
    const first = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
    const callers = [first, first.on(replicas[2])];
    for (const caller of callers) await until(async () => (await caller.invoke('now')).status === 200);
    const answers = await Promise.all(
      Array.from({ length: 40 }, (_, index) =>
        callers[index % 2].invoke(
          index % 4 < 2 ? 'now' : 'later',
          {},
          { prefer: 'wait=30', 'idempotency-key': `k${index}` },
        ),
      ),
    );
    await upstream.close();
    expect(answers.map(({ body }) => body.status)).toEqual(Array(40).fill('succeeded'));
    expect(await owner.all('/api/invocations?tool=later')).toHaveLength(20);

    // Workers also poll, so a call that ends does not show that its job arrived.
    await until(
      async () => (await sql(direct, `SELECT FROM bullmq.event WHERE event = 'completed'`)).length > 0,
    );
    const listening = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN "toolgate%'`;
    expect(await sql(direct, listening)).toHaveLength(4);
    expect(await doctor(serverEnv(database))).toMatchObject({
      Postgres: expect.stringMatching(/^ok/),
      Connections: expect.stringContaining('pooler in session mode'),
    });
    const file = join(scratchFolder(), 'backup');
    expect(await toolgate(['backup', file], serverEnv(database))).toMatchObject({ code: 0 });
    // A new key is unknown to the other replicas for a moment.
    const warnings = replicas.flatMap(({ command }) => command.logs.filter(({ level }) => level !== 'info'));
    expect(warnings.filter(({ msg }) => msg !== 'sign_in_failed')).toEqual([]);
    await stopAll();

    const copy = await createDatabase('template0');
    expect(await toolgate(['restore', file], serverEnv(through(copy)))).toMatchObject({ code: 0 });
    expect(await sql(copy, `SELECT FROM invocations WHERE tool = 'later'`)).toHaveLength(20);
  });

  test("the pools' timeouts are in force, and do not stay for the pooler's next client", async () => {
    const database = (await pgBouncer())(await createDatabase());
    const pools = new Pools(database, ['admin']);
    const timeouts = `SELECT current_setting('statement_timeout') AS statement, current_setting('idle_in_transaction_session_timeout') AS idle`;
    const found = await Promise.all(
      (['journal', 'search', 'sealing'] as const).map((name) => pools.get(name).query(timeouts)),
    );
    await pools.close();
    expect([...found.map(({ rows }) => rows[0]), ...(await sql(database, timeouts))]).toEqual([
      { statement: '2500ms', idle: '0' },
      { statement: '10s', idle: '1min' },
      { statement: '0', idle: '10s' },
      { statement: '0', idle: '0' },
    ]);
  });

  test('transaction mode is refused by start, doctor and backup, before anything is written', async () => {
    const direct = await createDatabase('template0');
    const env = serverEnv((await pgBouncer('pool_mode = transaction'))(direct));
    const cause = expect.stringMatching(/transaction or statement mode.*pool_mode = session/);
    expect(await toolgate(['start'], env)).toMatchObject({ code: 1, stderr: cause });
    expect(await doctor(env)).toMatchObject({ code: 1, Postgres: cause });
    expect(await toolgate(['backup', join(scratchFolder(), 'backup')], env)).toMatchObject({
      code: 1,
      stderr: cause,
    });
    expect(await sql(direct, `SELECT FROM pg_tables WHERE schemaname = 'public'`)).toEqual([]);
  });

  test.each([
    [['pool_mode = statement']],
    [['pool_mode = transaction', 'default_pool_size = 1']],
    [['pool_mode = transaction', 'server_round_robin = 1']],
    [['pool_mode = transaction', 'server_reset_query_always = 1']],
  ])('%j is refused, when idle and when busy', async (settings) => {
    const database = (await pgBouncer(...settings))(process.env.TEST_POSTGRES_URL!);
    await expect(connectTo(database)).rejects.toThrow('transaction or statement mode');
    const others = new pg.Pool({ connectionString: database, max: 3 });
    let busy = true;
    const load = Array.from({ length: 3 }, async () => {
      while (busy) await others.query('SELECT pg_sleep(0.001)');
    });
    const tries = await Promise.allSettled(Array.from({ length: 10 }, () => connectTo(database)));
    busy = false;
    await Promise.all(load).finally(() => others.end());
    expect(tries.map((tried) => tried.status === 'rejected' && tried.reason.message)).toEqual(
      Array(10).fill(expect.stringContaining('transaction or statement mode')),
    );
  });

  describeWith('openssl')('that demands TLS', () => {
    test('every mode but disable connects', async () => {
      const file = storeCertificates();
      for (const name of ['.', 'postgres.key']) chmodSync(file(name), 0o755);
      const through = await pgBouncer(
        'auth_type = scram-sha-256',
        'client_tls_sslmode = require',
        `client_tls_cert_file = ${file('postgres.crt')}`,
        `client_tls_key_file = ${file('postgres.key')}`,
      );
      const connect = (mode: string) =>
        connectTo(through(`${process.env.TEST_POSTGRES_URL}?sslmode=${mode}&sslrootcert=${file('ca.crt')}`));
      await expect(connect('disable')).rejects.toThrow('SSL required');
      for (const mode of ['allow', 'prefer', 'require', 'verify-ca', 'verify-full']) {
        const client = await connect(mode);
        await client.end();
        expect([mode, Boolean(client.ssl)]).toEqual([mode, true]);
      }
    });
  });

  test('a pool with no free connection is named as the cause', async () => {
    const database = (await pgBouncer('default_pool_size = 1'))(process.env.TEST_POSTGRES_URL!);
    await expect(connectTo(database)).rejects.toThrow('raise its pool size');
  });
});
