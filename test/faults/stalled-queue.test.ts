import { click, describeInBrowser, sees, seriousViolations, useBrowser } from '../support/browser.js';
import { createDatabase, sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { stopAll } from '../support/process.js';
import { describeOnRedis, useRedis } from '../support/redis.js';
import { httpTool, serverEnv, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, json, Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeEach(async () => {
  upstream = await Upstream.start();
});
afterEach(() => upstream.close().then(stopAll));

const noWorker = ['--only', 'gateway,admin'];

async function start(args: string[] = [], env = {}) {
  const database = await createDatabase();
  const server = await startToolgate(database, { TOOLGATE_METRICS_PORT: '0', ...env }, args);
  const { owner, metrics } = server;
  await owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [httpTool('report', { execution: 'queued', maxConcurrent: 1 })],
  });
  const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
  return {
    ...server,
    database,
    caller,
    enqueue: async (calls: number) => {
      const ids: string[] = [];
      while (ids.length < calls) {
        const { status, body } = await caller.invoke('report');
        expect(status).toBe(202);
        ids.push(body.id);
      }
      return ids;
    },
    /** As if the calls that wait had been queued five minutes earlier. */
    age: () =>
      sql(database, `UPDATE open_calls SET due_at = due_at - interval '5 min' WHERE status = 'queued'`),
    queues: async () => (await owner.get('/api/attention')).body.queues,
    metric: async (series: string) =>
      Number(
        (await owner.get(`${metrics}/metrics`)).text.split(`\ntoolgate_${series} `)[1]?.split('\n')[0] ?? 0,
      ),
  };
}

test('with no worker, calls are accepted and their queue is named as stalled, until a worker starts', async () => {
  const { database, caller, enqueue, age, queues, metric } = await start(noWorker);
  const ids = await enqueue(3);
  expect(await queues()).toEqual([]);
  await age();
  const [queue] = await queues();
  expect(queue).toMatchObject({ tool: 'report', state: 'stalled', waiting: 3, running: 0, maxConcurrent: 1 });
  expect(Math.floor(queue.waitedMs / 60_000)).toBe(5);
  expect(await metric('stalled_calls{tool="report"}')).toBe(3);
  expect(await doctor(serverEnv(database))).toMatchObject({
    code: 1,
    'Queue report': expect.stringMatching(
      /^fail: 3 waiting, the oldest for 3\d\d s; 0 of 1 running. It is stalled/,
    ),
  });

  await startToolgate(database, {}, ['--only', 'worker']);
  for (const id of ids) expect((await caller.ended(id)).status).toBe('succeeded');
  expect([await queues(), await metric('stalled_calls{tool="report"}')]).toEqual([[], 0]);
});

test('a queue at its limit is busy, and not stalled', async () => {
  const { database, enqueue, age, queues, metric } = await start();
  const { handler, open } = gate();
  upstream.handler = handler;
  await enqueue(3);
  await until(() => upstream.requests.length === 1);
  await age();
  expect(await queues()).toMatchObject([{ state: 'busy', waiting: 2, running: 1 }]);
  expect(await metric('stalled_calls{tool="report"}')).toBe(0);
  expect(await doctor(serverEnv(database))).toMatchObject({
    code: 0,
    'Queue report': expect.stringContaining('busy'),
  });
  open();
});

test.each([
  [200, 'busy'],
  [404, 'failing'],
])('between calls, a queue whose last call got %d is %s', async (status, state) => {
  const { database, caller, enqueue, age, queues } = await start(noWorker);
  const worker = await startToolgate(database, {}, ['--only', 'worker']);
  upstream.handler = json({}, status);
  await caller.ended((await enqueue(1))[0]);
  await worker.command.stop();
  await enqueue(1);
  await age();
  expect(await queues()).toMatchObject([{ state, waiting: 1, running: 0 }]);
});

describeOnRedis('with Redis', () => {
  const redis = useRedis();

  test('a hang is counted, and calls are accepted and run all the same', async () => {
    const { caller, command, enqueue, metric } = await start([], { REDIS_URL: redis.url });
    await caller.ended((await enqueue(1))[0]);
    const failed = () => metric('events_total{event="enqueue_failed"}');
    expect(await failed()).toBe(0);
    redis.signal('SIGSTOP');
    try {
      for (const id of await enqueue(2)) expect((await caller.ended(id)).status).toBe('succeeded');
      await until(async () => (await failed()) >= 1);
      expect(command.logs).toContainEqual(
        expect.objectContaining({ msg: 'enqueue_failed', cause: 'timed out' }),
      );
    } finally {
      redis.signal('SIGCONT');
    }
    expect(upstream.requests).toHaveLength(3);
  });
});

describeInBrowser('the console', () => {
  const browser = useBrowser();

  test('names a stalled queue, and links to its calls', async () => {
    const { owner, enqueue, age } = await start(noWorker);
    const ids = await enqueue(2);
    await age();
    const page = await browser.signIn(owner);
    const line = 'report: 2 waiting, the oldest for 5 min; 0 of 1 running';
    await page.getByRole('listitem').filter({ hasText: line }).getByText('Stalled').waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    await click(page, '中文');
    await sees(page, '已停滞');
    await click(page, /^report：2/, 'link');
    await until(async () => (await page.getByRole('row', { name: /report/ }).count()) === ids.length);
    await page.close();
  });
});
