import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createDatabase, sql } from '../support/database.js';
import { Command, root, scratchFolder, stopAll, toolgate } from '../support/process.js';
import { Client, launch, serverEnv, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl, Upstream } from '../support/upstream.js';

afterEach(stopAll);

const listens = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy()))).on('error', () =>
      resolve(false),
    );
  });

describe('on a private Postgres', () => {
  // The folder is 0700, as a home often is, and its name has what shells dislike.
  const dataDir = join(scratchFolder(), "数据 o'dir");
  const env = { TOOLGATE_DATA_DIR: dataDir, TOOLGATE_PORT: '0', TOOLGATE_ADMIN_PORT: '0' };
  const postmaster = () => {
    const [pid, , , port] = readFileSync(join(dataDir, 'postgres/data/postmaster.pid'), 'utf8')
      .split('\n')
      .map(Number);
    return { pid, port };
  };
  let ownerKey: string;

  test('the first start prints curl lines that work, and Ctrl-C stops everything', async () => {
    const command = new Command(['start', '--demo'], env);
    await until(() => command.stdout.includes('Ctrl-C') || command.code !== undefined, 80_000);
    const answers = [];
    for (const line of command.stdout.match(/^ +curl .*/gm) ?? [])
      answers.push(JSON.parse((await promisify(execFile)('sh', ['-c', line])).stdout));
    const [allowed, denied, audit] = answers;
    expect([allowed.status, denied.error.code]).toEqual(['succeeded', 'denied']);
    expect(audit.items.map(({ id }) => id)).toEqual([denied.id, allowed.id]);

    ownerKey = /only this once.*\n +(\S+)/.exec(command.stdout)![1];
    expect(command.stderr).not.toContain('tg_');
    expect(statSync(join(dataDir, 'secret-key')).mode & 0o077).toBe(0);
    const { port } = postmaster();
    await expect(sql(`postgres://toolgate:guess@127.0.0.1:${port}/postgres`, 'SELECT 1')).rejects.toThrow(
      'password',
    );
    expect([(await command.stop('SIGINT')).code, await listens(port)]).toEqual([0, false]);
  });

  test("the next start keeps the data and a person's changes to the demo", async () => {
    const first = await launch(env, ['--demo']);
    const owner = new Client(first, ownerKey);
    const refund = (server, name: string, amount: number) =>
      new Client(server, server.demoKeys[name]).invoke('refund_order', { order_id: '202405180002', amount });
    expect([first.ownerKey, (await owner.all('/api/invocations')).length]).toEqual([undefined, 2]);
    const answers = [
      await refund(first, 'demo-support', 100),
      await refund(first, 'demo-support', 101),
      await refund(first, 'demo-supervisor', 101),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 403, 200]);
    expect((await owner.apply((await owner.get('/api/manifest')).body)).warnings).toEqual([]);
    const supervisor = new Client(first, first.demoKeys['demo-supervisor']);
    const { id } = (await refund(first, 'demo-supervisor', 1200)).body;
    await new Client(first, first.demoKeys['demo-approver']).post(`/api/invocations/${id}/approve`);
    expect((await supervisor.ended(id)).result.status).toBe('refunded');
    expect(
      (await supervisor.invoke('sales_report', { seconds: 1 }, { prefer: 'wait=30' })).body.result.refunded,
    ).toBe(1401);
    await owner.apply({ roles: [{ name: 'support', rules: [] }] });
    await first.command.stop();

    const second = await launch(env, ['--demo']);
    expect(second.demoKeys).toEqual(first.demoKeys);
    expect([
      (await refund(second, 'demo-support', 1)).status,
      (await refund(second, 'demo-supervisor', 1)).status,
    ]).toEqual([404, 200]);
  });

  test('the example ships a bad version of a demo tool, which rolls itself back', async () => {
    const server = await launch(env, ['--demo']);
    await new Client(server, ownerKey).apply({
      roles: [{ name: 'support', rules: [{ decision: 'allow', groups: ['orders'] }] }],
    });
    const settings = {
      PATH: process.env.PATH,
      TOOLGATE_KEY: ownerKey,
      TOOLGATE_URL: server.gateway,
      TOOLGATE_ADMIN_URL: server.admin,
    };
    const { stdout } = await promisify(execFile)(join(root, 'examples/bad-release.sh'), { env: settings });
    expect(stdout).toMatch(/x[.x]*\n\n[^]*get_order v2 against v1: rolled_back, unhealthy/);
  });

  test('a second start on the folder is refused, and one after a crash takes over', async () => {
    const first = await launch(env);
    const refused = await toolgate(['start'], env);
    expect([refused.code, refused.stderr]).toEqual([
      1,
      expect.stringMatching(/^toolgate: Another Toolgate is running.*\n$/),
    ]);
    expect((await first.owner.get('/readyz')).status).toBe(200);

    await first.command.stop('SIGKILL');
    const { port } = postmaster();
    const second = await launch(env);
    expect((await new Client(second, ownerKey).get('/api/tools')).status).toBe(200);
    await second.command.stop();
    expect(await listens(port)).toBe(false);
  });

  test('a Postgres that dies is started again', async () => {
    const owner = new Client(await launch(env), ownerKey);
    const { pid, port } = postmaster();
    process.kill(pid, 'SIGQUIT');
    await until(async () => !(await listens(port)));
    await until(async () => (await owner.get('/api/tools')).status === 200);
    expect(postmaster().pid).not.toBe(pid);
  });

  test('a lost owner key is replaced, with the server up or down, and that is recorded', async () => {
    const whileDown = await toolgate(['keys', 'recover'], env);
    const server = await launch(env);
    const whileUp = await toolgate(['keys', 'recover'], env);
    for (const { stdout } of [whileDown, whileUp]) {
      await until(async () => (await new Client(server, stdout.trim()).get('/api/manifest')).status === 200);
    }
    expect(await new Client(server, ownerKey).all('/api/changes?actor=system:recovery')).toHaveLength(2);
  });

  test('data of another major version is not opened with the wrong binaries', async () => {
    writeFileSync(join(dataDir, 'postgres/data/PG_VERSION'), '99\n');
    const { code, stderr } = await toolgate(['start'], { ...env, TOOLGATE_POSTGRES_BIN: dataDir });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/^toolgate: The data was made by Postgres 99.*\n$/),
    ]);
  });
});

describe('with DATABASE_URL', () => {
  test('replicas that start together migrate once and make one owner; without --demo there is no demo', async () => {
    const database = await createDatabase('template0');
    const [first] = await Promise.all([1, 2, 3].map(() => startToolgate(database)));
    expect((await first.owner.get('/api/manifest')).body).toEqual({
      upstreams: [],
      tools: [],
      roles: [],
      principals: [{ name: 'owner', roles: ['owner'], attributes: {} }],
    });
    expect([(await first.owner.all('/api/principals/owner/keys')).length, first.ownerKey]).toEqual([
      1,
      undefined,
    ]);

    const later = await startToolgate(database, { TOOLGATE_OWNER_KEY: 'x'.repeat(32) }, ['--only', 'admin']);
    expect([(await new Client(later, 'x'.repeat(32)).get('/api/tools')).status, later.gateway]).toEqual([
      401,
      undefined,
    ]);
  });

  test('what is wrong with the surroundings is one line, with no secret in it', async () => {
    const env = serverEnv(await createDatabase());
    await launch(env);
    const busy = await Upstream.start();
    const cases = [
      [{ TOOLGATE_ADMIN_PORT: new URL(busy.url).port }, /Port \d+ .* in use.*TOOLGATE_ADMIN_PORT/],
      [
        { DATABASE_URL: `postgres://me:hunter2@${new URL(await closedUrl()).host}/db` },
        /Cannot connect to Postgres.*ECONNREFUSED/,
      ],
      [{ DATABASE_URL: 'me:hunter2@host' }, /DATABASE_URL must be/],
      [{ TOOLGATE_SECRET_KEY: '' }, /TOOLGATE_SECRET_KEY is required/],
      [{ TOOLGATE_SECRET_KEY: randomBytes(32).toString('base64') }, /not the key that this database/],
      [
        { TOOLGATE_OWNER_KEY: 'hunter2', TOOLGATE_PORT: 'eighty' },
        /TOOLGATE_PORT must.*TOOLGATE_OWNER_KEY must/,
      ],
    ] as const;
    for (const [change, line] of cases) {
      const { code, stderr } = await toolgate(['start'], { ...env, ...change });
      expect([code, stderr.split('\n'), stderr.includes('hunter2')]).toEqual([
        1,
        [expect.stringMatching(line), ''],
        false,
      ]);
    }
    await busy.close();
  });
});
