import { join } from 'node:path';
import pg from 'pg';
import { createPool } from '../../libs/platform/src/create-pool.js';
import { createDatabase } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { pgBouncer } from '../support/pgbouncer.js';
import { scratchFolder, stopAll, toolgate } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { httpTool, serverEnv, startToolgate } from '../support/toolgate.js';
import { Upstream } from '../support/upstream.js';

async function connected(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  return client;
}

describeWith('pgbouncer')('behind a PgBouncer with little room', () => {
  afterEach(stopAll);

  test.each(['full', 'paused'])(
    'while it is %s, callers are refused and no more logins pile up',
    async (state) => {
      const server = process.env.TEST_POSTGRES_URL!;
      const url = (await pgBouncer('default_pool_size = 1', `admin_users = ${new URL(server).username}`))(
        server,
      );
      const admin = await connected(url.replace(/postgres$/, 'pgbouncer'));
      // Paused before its first connection to Postgres, it holds the login itself.
      const holder = state === 'full' ? await connected(url) : undefined;
      await (holder?.query('SELECT') ?? admin.query('PAUSE'));
      const pool = createPool(url, { max: 2, connectionTimeoutMillis: 300 });
      const waiting = async () =>
        (await admin.query('SHOW CLIENTS')).rows.filter((client) => client.state.startsWith('waiting'))
          .length;
      try {
        for (let round = 0; round < 4; round++)
          await Promise.all(
            [1, 2, 3].map(() => expect(pool.query('SELECT')).rejects.toThrow('A pooler does that')),
          );
        expect(await waiting()).toBe(2);
        await (holder?.end() ?? admin.query('RESUME'));
        await new Promise((resolve) => pool.once('connect', resolve));
        expect((await pool.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
      } finally {
        await Promise.all([pool.end(), admin.end()]);
      }
    },
  );

  test('doctor and start refuse a pool that would leave no room for a backup', async () => {
    const env = serverEnv((await pgBouncer('default_pool_size = 4'))(await createDatabase()));
    const cause = 'room for 4 connections. A replica keeps 3';
    expect(await doctor(env)).toMatchObject({ code: 1, Connections: expect.stringContaining(cause) });
    expect(await toolgate(['start'], env)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  });

  test('replicas that start together or later need one shared connection for every two', async () => {
    const direct = await createDatabase();
    const [small, enough] = [
      await pgBouncer('default_pool_size = 7'),
      await pgBouncer('default_pool_size = 8'),
    ];
    const start = (url: string) => startToolgate(url, {}, ['--only', 'gateway,admin']);
    await Promise.all([start(small(direct)), start(small(direct))]);
    await expect(start(small(direct))).rejects.toThrow(
      'needs at least 2 more to work, which it shares with the 2 running',
    );
    await stopAll();

    const replicas = await Promise.all([1, 2, 3].map(() => start(enough(direct))));
    const answers = await Promise.all(
      replicas.flatMap(({ owner }) => [1, 2, 3, 4].map(() => owner.get('/api/invocations'))),
    );
    expect(answers.map(({ status }) => status)).toEqual(Array(12).fill(200));
  });

  test('a process that is never idle does not keep others from the pool', async () => {
    const direct = await createDatabase();
    const url = (await pgBouncer('default_pool_size = 5'))(direct);
    await (await startToolgate(direct)).command.stop();
    const pool = createPool(url, { max: 5 });
    let busy = true;
    const load = Array.from({ length: 10 }, async () => {
      while (busy) await pool.query('SELECT pg_sleep(0.005)');
    });
    const backup = await toolgate(['backup', join(scratchFolder(), 'backup')], serverEnv(url));
    busy = false;
    await Promise.all(load).finally(() => pool.end());
    expect(backup).toMatchObject({ code: 0, stderr: '' });
  });

  test("the smallest pool runs a queued call, doctor and a backup, whatever Prisma's parameters are", async () => {
    const direct = await createDatabase();
    const url = `${(await pgBouncer('default_pool_size = 5'))(direct)}?schema=public&connection_limit=5`;
    const upstream = await Upstream.start();
    const { owner } = await startToolgate(url);
    await owner.apply({
      upstreams: [{ name: 'up', url: upstream.url }],
      tools: [httpTool('later', { execution: 'queued' })],
    });
    const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
    expect((await caller.invoke('later', {}, { prefer: 'wait=30' })).body.status).toBe('succeeded');
    expect(await doctor(serverEnv(url))).toMatchObject({ code: 0 });
    await upstream.close();
    const hostless = serverEnv(`${url.replace('@127.0.0.1', '@')}&host=127.0.0.1`);
    expect(await toolgate(['backup', join(scratchFolder(), 'backup')], hostless)).toMatchObject({
      code: 0,
      stderr: '',
    });
  });
});
