import { describeInBrowser, click, sees, seriousViolations, useBrowser } from '../support/browser.js';
import { createDatabase, disarm, sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { stopAll } from '../support/process.js';
import { httpTool, serverEnv, startToolgate, type Client } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeEach(async () => {
  upstream = await Upstream.start();
});
afterEach(() => Promise.all([stopAll(), upstream.close()]));

async function start() {
  const database = await createDatabase();
  const server = await startToolgate(database, { TOOLGATE_METRICS_PORT: '0' });
  await server.owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [httpTool('pay'), httpTool('pay_later', { execution: 'queued' })],
  });
  const caller = await server.owner.withRules('payer', [{ decision: 'allow', tools: ['pay*'] }]);
  return { ...server, database, caller };
}

const fillDisk = (database: string, each = 'STATEMENT') =>
  sql(
    database,
    `CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$;
     ${['invocations', 'sessions', 'change_events']
       .map(
         (table) =>
           `CREATE TRIGGER disk_full BEFORE INSERT ON ${table} FOR EACH ${each} EXECUTE FUNCTION disk_full();`,
       )
       .join('')}`,
  );
const freeDisk = (database: string) => disarm(database, 'disk_full');

function setReadOnly(database: string, on: boolean) {
  const name = new URL(database).pathname.slice(1);
  return sql(
    process.env.TEST_POSTGRES_URL!,
    `ALTER DATABASE ${name} SET default_transaction_read_only = ${on}`,
  ).then(
    // Only new connections get the setting. Those that are read-only are left open, for Toolgate to replace.
    () =>
      on &&
      sql(
        process.env.TEST_POSTGRES_URL!,
        'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1',
        [name],
      ),
  );
}

const readiness = async (client: Client) => {
  const { body } = await client.get('/readyz');
  return body.status ?? body.error.details?.cause;
};

test.each([
  ['disk_full', /disk is full/, fillDisk, freeDisk],
  [
    'read_only',
    /is read-only/,
    (url: string) => setReadOnly(url, true),
    (url: string) => setReadOnly(url, false),
  ],
])('%s is found, named and seen to end, all without a call', async (cause, words, spoil, mend) => {
  const { database, owner, caller, gateway, metrics } = await start();
  const gauge = async () =>
    (await owner.get(`${metrics}/metrics`)).text.match(/^toolgate_write_fault.* 1$/gm);
  await spoil(database);
  await until(async () => (await readiness(owner)) === cause);

  const failure = { code: 'unavailable', message: expect.stringMatching(words), details: { cause } };
  const worded = { ...failure, wording: { code: cause, values: {} } };
  for (const [answer, error] of [
    [await owner.get(`${gateway}/readyz`), failure],
    [await owner.get(`${metrics}/readyz`), failure],
    [await owner.post('/api/apply', { roles: [{ name: 'new' }] }), worded],
    [await owner.post('/api/session'), worded],
  ] as const)
    expect([answer.status, answer.body.error]).toEqual([503, error]);
  expect(await gauge()).toEqual([`toolgate_write_fault{cause="${cause}"} 1`]);
  expect(await doctor({ ...serverEnv(database), TOOLGATE_PORT: new URL(gateway).port })).toMatchObject({
    code: 1,
    Postgres: expect.stringMatching(words),
    TOOLGATE_PORT: expect.stringMatching(words),
  });

  await mend(database);
  await until(async () => (await readiness(owner)) === 'ready');
  expect([(await caller.invoke('pay')).body.status, await gauge()]).toEqual(['succeeded', null]);
  expect((await owner.post('/api/apply', { roles: [{ name: 'new' }] })).status).toBe(200);
  expect((await caller.invoke('pay_later', {}, { prefer: 'wait=30' })).body.status).toBe('succeeded');
});

test('a fault that only real records meet shows at the first refused call', async () => {
  const { database, owner, caller } = await start();
  await fillDisk(database, 'ROW');
  expect((await caller.invoke('pay')).body.error.code).toBe('audit_unavailable');
  expect([await readiness(owner), upstream.requests]).toEqual(['disk_full', []]);
  await freeDisk(database);
  await until(async () => (await readiness(owner)) === 'ready');
});

describeInBrowser('the console', () => {
  const browser = useBrowser();

  test('says so while nothing can be written, also to someone who cannot sign in', async () => {
    const { database, owner, caller, admin } = await start();
    await caller.invoke('pay');
    const page = await browser.signIn(owner);
    await setReadOnly(database, true);
    await until(async () => (await readiness(owner)) === 'read_only');
    await page.reload();
    await page.locator('.write-fault', { hasText: 'Postgres is read-only' }).waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    expect(await page.getByText('Nothing needs a person').count()).toBe(0);
    const stranger = await browser.open(admin);
    await click(stranger, '中文');
    await sees(stranger, 'Postgres 处于只读状态');

    await setReadOnly(database, false);
    await page.locator('.write-fault').waitFor({ state: 'detached' });
    await Promise.all([page.close(), stranger.close()]);
    // Statistics are refused, since they first seal the newest calls.
    expect(browser.takeErrors().filter((error) => error !== '503')).toEqual([]);
  });
});
