import { stopAll } from '../support/process.js';
import { describeOnRedis, onBothBackends, useRedis } from '../support/redis.js';
import { startToolgate, useToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, hang, inTurn, json } from '../support/upstream.js';

const noWorker = ['--only', 'gateway,admin'];

onBothBackends((env) => {
  const world = useToolgate(env, noWorker);
  const startWorker = async (more = {}) =>
    (await startToolgate(world.database, { ...env(), ...more }, ['--only', 'worker'])).command;
  afterAll(stopAll);

  test('with workers killed part-way, 200 writes all end and none is sent twice, and a read runs again', async () => {
    const [write, read] = [
      await world.tool({ execution: 'queued' }),
      await world.tool({ execution: 'queued', effect: 'read' }),
    ];
    const ids = await Promise.all(
      Array.from({ length: 200 }, async (_, n) => (await world.caller.invoke(write, { n })).body.id),
    );
    const readId = (await world.caller.invoke(read)).body.id;
    const writes = () => world.upstream.requests.filter(({ url }) => url.endsWith(write));
    const reading = inTurn(hang, json({ again: true }));
    world.upstream.handler = (response, seen) => {
      if (seen.url.endsWith(read)) return reading(response, seen);
      // The first is sure to be in flight at a kill.
      return writes().length === 1 ? undefined : sleep(400).then(() => json({})(response, seen));
    };

    let sent = 0;
    for (let round = 0; round < 2; round++) {
      const worker = await startWorker();
      await until(
        () => writes().length >= sent + 40 && world.upstream.requests.length > writes().length,
        60_000,
      );
      await worker.stop('SIGKILL');
      sent = writes().length;
    }
    const survivor = await startWorker();

    const ended = await Promise.all(ids.map((id) => world.caller.ended(id)));
    const seen = writes().map(({ body }) => JSON.parse(body).n);
    expect(new Set(seen).size).toBe(seen.length);
    expect(new Set(ended.map(({ status }) => status))).toEqual(new Set(['succeeded', 'unknown']));
    expect(ended.filter(({ status }, n) => status === 'succeeded' && !seen.includes(n))).toEqual([]);
    expect(ended[seen[0]].error).toMatchObject({
      code: 'interrupted',
      message: expect.stringContaining('Do not repeat'),
    });

    expect(await world.caller.ended(readId)).toMatchObject({ status: 'succeeded', result: { again: true } });
    const reads = world.upstream.requests.filter(({ url }) => url.endsWith(read));
    expect(new Set(reads.map(({ headers }) => headers['idempotency-key']))).toEqual(new Set([readId]));
    expect((await world.owner.record(readId)).events.map(({ kind }) => kind).slice(0, 3)).toEqual([
      'started',
      'runner_lost',
      'started',
    ]);
    await survivor.stop();
  }, 180_000);

  test('a call longer than a lease runs once, and SIGTERM lets it finish but starts no other', async () => {
    const tool = await world.tool({ execution: 'queued' });
    const { handler, open } = gate();
    world.upstream.handler = handler;
    const worker = await startWorker();
    const { id } = (await world.caller.invoke(tool)).body;
    await until(() => world.upstream.requests.length === 1);
    worker.child.kill('SIGTERM');
    await until(() => worker.logs.some(({ msg }) => msg === 'stopping'));
    const next = (await world.caller.invoke(tool)).body;
    await sleep(12_000);
    open();
    expect([(await world.caller.ended(id)).status, (await worker.exited).code]).toEqual(['succeeded', 0]);
    expect([
      (await world.caller.get(`/v1/invocations/${next.id}`)).body.status,
      world.upstream.requests.length,
    ]).toEqual(['queued', 1]);
    await world.caller.post(`/v1/invocations/${next.id}/cancel`);
  });

  test('what outlasts the drain is cut: a write is unknown, and a read goes back into the queue', async () => {
    world.upstream.handler = hang;
    const worker = await startWorker({ TOOLGATE_DRAIN_SECONDS: '0' });
    const ids = [];
    for (const effect of ['write', 'read', 'idempotent'])
      ids.push((await world.caller.invoke(await world.tool({ execution: 'queued', effect }))).body.id);
    await until(() => world.upstream.requests.length === 3);
    expect((await worker.stop()).code).toBe(0);
    expect(await Promise.all(ids.map(async (id) => (await world.owner.record(id)).status))).toEqual([
      'unknown',
      'queued',
      'queued',
    ]);

    // Stopped before its second run, it must not say that nothing ran.
    await world.owner.post(`/api/tools/${(await world.owner.record(ids[2])).tool}/disable`);
    world.upstream.reset();
    await startWorker();
    expect([(await world.caller.ended(ids[1])).status, (await world.caller.ended(ids[2])).status]).toEqual([
      'succeeded',
      'unknown',
    ]);
  });
});

describeOnRedis('when Redis fails', () => {
  const redis = useRedis();
  const world = useToolgate(() => ({ REDIS_URL: redis.url }), noWorker);
  const startWorker = async () =>
    (await startToolgate(world.database, { REDIS_URL: redis.url }, ['--only', 'worker'])).command;
  afterAll(stopAll);

  test('a job holds only an id, and is made again after Redis loses its data', async () => {
    const tool = await world.tool({ execution: 'queued' });
    const { id } = (await world.caller.invoke(tool, { customer: 'private' })).body;
    const job = await until(() => redis.use(async (client) => (await client.keys('*:calls:1'))[0]));
    expect(await redis.use((client) => client.hget(job, 'data'))).toBe(JSON.stringify(id));
    await redis.use((client) => client.flushall());
    const worker = await startWorker();
    expect([(await world.caller.ended(id)).status, world.upstream.requests.length]).toEqual(['succeeded', 1]);
    await worker.stop();
  });

  test('inline tools and rate limits go on, and a queued call runs once it is back', async () => {
    const inline = await world.tool({
      effect: 'read',
      cache: { seconds: 60 },
      rateLimit: { calls: 2, perSeconds: 600 },
    });
    const slow = await world.tool({ execution: 'queued' });
    const before = await startWorker();
    await world.caller.invoke(inline, { n: 1 });
    await redis.kill();

    const [during, doomed] = await Promise.all([startWorker(), startWorker()]);
    expect([
      (await world.caller.invoke(inline, { n: 2 })).status,
      (await world.caller.invoke(inline, { n: 3 })).status,
    ]).toEqual([200, 429]);
    const accepted = await world.caller.invoke(slow);
    expect([accepted.status, (await doomed.stop()).code]).toEqual([202, 0]);
    await redis.start();
    expect((await world.caller.ended(accepted.body.id)).status).toBe('succeeded');

    await during.stop();
    expect((await world.caller.invoke(slow, {}, { prefer: 'wait=30' })).status).toBe(200);
    expect([(await before.stop()).code, world.upstream.requests.length]).toEqual([0, 4]);
  });

  test('a worker that started without it takes jobs once it is there', async () => {
    await redis.kill();
    await startWorker();
    await redis.start();
    expect(
      (await world.caller.invoke(await world.tool({ execution: 'queued' }), {}, { prefer: 'wait=30' }))
        .status,
    ).toBe(200);
  });
});
