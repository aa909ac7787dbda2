import { dump, sql } from '../support/database.js';
import { onBothBackends } from '../support/redis.js';
import { httpTool, objectOf, startToolgate, useToolgate, type Server } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, hang, json } from '../support/upstream.js';

onBothBackends((env) => {
  const world = useToolgate(env);
  let replica: Server;
  beforeAll(async () => {
    replica = await startToolgate(world.database, env());
  });
  afterAll(() => Promise.all([world.server.command.stop(), replica.command.stop()]));

  const queued = (more = {}) => world.tool({ execution: 'queued', ...more });
  const arrived = (count: number) => until(() => world.upstream.requests.length >= count);

  /** A tool whose one slot is taken, so that the next call waits. */
  async function blocked(more = {}) {
    const tool = await queued({ maxConcurrent: 1, ...more });
    const { handler, open } = gate();
    world.upstream.handler = handler;
    await world.caller.invoke(tool, { blocker: true });
    await arrived(1);
    return { tool, open };
  }

  test('the end of an inline call reaches those who wait for it on any replica, by its id or by its key', async () => {
    for (const byKey of [false, true]) {
      const tool = await world.tool();
      const { handler, open } = gate();
      world.upstream.reset();
      world.upstream.handler = handler;
      const headers = { 'idempotency-key': tool, prefer: 'wait=300' };
      const first = world.caller.invoke(tool, { n: 1 }, headers);
      await arrived(1);
      const id = String(world.upstream.last.headers['idempotency-key']);
      await until(async () =>
        (await world.caller.on(replica).get('/v1/tools?limit=1000')).text.includes(`"${tool}"`),
      );
      const waiters = [world.caller, world.caller.on(replica)].map((client) =>
        byKey ? client.invoke(tool, { n: 1 }, headers) : client.get(`/v1/invocations/${id}`, headers),
      );
      // Past the one reading that every waiter makes.
      await sleep(500);
      open();
      for (const { body } of await Promise.all([first, ...waiters]))
        expect(body).toMatchObject({ id, status: 'succeeded', result: { n: 1 } });
    }
  });

  test('a queued call is accepted at once, runs with its exact arguments, and is waited for on any replica', async () => {
    const tool = await queued({
      parameters: objectOf({ pin: { type: 'string', writeOnly: true }, n: { type: 'integer' }, odd: {} }),
    });
    const { handler, open } = gate();
    world.upstream.handler = handler;
    const args = '{"pin":"S3CR3T-1","n":1844674407370955161,"odd":"\\u0000\\ud800"}';
    const { status, headers, body } = await world.caller.invoke(tool, args);
    expect([status, body, headers.location]).toEqual([
      202,
      { id: body.id, tool, version: 1, status: 'queued' },
      `/v1/invocations/${body.id}`,
    ]);
    await arrived(1);
    expect(world.upstream.last.body).toBe(args);
    expect((await world.caller.get(`/v1/invocations/${body.id}?wait=0.2`)).body.status).toBe('running');
    expect(await dump(world.database)).not.toContain('S3CR3T');

    const waited = world.caller.on(replica).get(`/v1/invocations/${body.id}?wait=60`);
    open();
    expect((await waited).text).toContain(`"status":"succeeded","result":${args}`);
    expect(await world.owner.record(body.id)).toMatchObject({
      result: { pin: '[masked]' },
      attempts: 1,
      events: [{ kind: 'started' }],
    });
    expect(await dump(world.database)).not.toContain('S3CR3T');
  });

  test('Prefer: wait and tool calls wait for the end, and past their time tell the model the id', async () => {
    const tool = await queued();
    expect((await world.caller.invoke(tool, {}, { prefer: 'respond-async, wait=30' })).body).toMatchObject({
      status: 'succeeded',
      result: { ok: true },
    });
    expect((await world.caller.toolCalls([[tool, {}]]))[0].content).toBe('{"ok":true}');

    const { handler, open } = gate();
    world.upstream.handler = handler;
    const told = JSON.parse((await world.caller.toolCalls([[tool, {}]], { prefer: 'wait=1' }))[0].content);
    expect(told.notice).toContain('still running');
    open();
    expect((await world.caller.ended(told.id)).status).toBe('succeeded');
  });

  test("another's invocation is not found, and an inline one has its status but no masked copy", async () => {
    const other = await world.owner.principal('other', ['everything']);
    for (const tool of [await queued(), await world.tool()]) {
      const { id } = (await world.caller.invoke(tool, {}, { prefer: 'wait=30', 'x-end-user': 'ann' })).body;
      const path = `/v1/invocations/${id}`;
      const answers = [
        await other.get(path),
        await other.post(`${path}/cancel`),
        await world.owner.get(path),
        await world.caller.get(path, { 'x-end-user': 'bob' }),
      ];
      expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 404]);
      expect((await world.caller.post(`${path}/cancel`)).body).toMatchObject({ id, status: 'succeeded' });
    }
    const [{ id }] = await world.owner.all('/api/invocations?endUser=ann');
    expect(Object.keys(await world.caller.ended(id))).toEqual([
      'id',
      'tool',
      'version',
      'status',
      'durationMs',
    ]);
  });

  test.each([
    ['read', 'cancelled', 'failed'],
    ['write', 'unknown', 'unknown'],
  ])('a cancelled or timed-out %s closes its socket', async (effect, whenCancelled, whenLate) => {
    world.upstream.handler = hang;
    const { id } = (await world.caller.invoke(await queued({ effect }))).body;
    await arrived(1);
    await world.caller.on(replica).post(`/v1/invocations/${id}/cancel`);
    expect((await world.caller.ended(id)).status).toBe(whenCancelled);
    await until(() => world.upstream.last.aborted);

    const late = await world.caller.invoke(
      await queued({ effect, timeoutMs: 700 }),
      {},
      { prefer: 'wait=30' },
    );
    expect([late.status, late.body.status, late.body.error.code]).toEqual([504, whenLate, 'timeout']);
    await until(() => world.upstream.last.aborted);
    expect(world.upstream.requests).toHaveLength(2);
  });

  test('a call that is cancelled, waits too long, or finds the queue full, is never sent', async () => {
    const { tool, open } = await blocked({ maxQueued: 2, queueTimeoutMs: 3000 });
    const [first, second, third] = [
      await world.caller.invoke(tool),
      await world.caller.invoke(tool),
      await world.caller.invoke(tool),
    ];
    expect([third.status, third.body.error.code, third.headers['retry-after']]).toEqual([
      503,
      'overloaded',
      '1',
    ]);
    expect((await world.caller.post(`/v1/invocations/${first.body.id}/cancel`)).body.status).toBe(
      'cancelled',
    );
    expect(await world.caller.ended(second.body.id)).toMatchObject({
      status: 'refused',
      error: { code: 'queue_timeout' },
    });
    open();
    await world.caller.invoke(tool, { last: true }, { prefer: 'wait=30' });
    expect(world.upstream.requests.map(({ body }) => body)).toEqual(['{"blocker":true}', '{"last":true}']);
  });

  test('maxConcurrent holds across workers, in order, and a stuck tool holds up no other', async () => {
    const [stuck, narrow] = [await queued(), await queued({ maxConcurrent: 3 })];
    const { handler, open } = gate();
    let [running, most] = [0, 0];
    world.upstream.handler = async (response, seen) => {
      if (seen.url.endsWith(stuck)) return handler(response, seen);
      most = Math.max(most, ++running);
      await until(() => most >= 3);
      await sleep(30);
      running--;
      return json({})(response, seen);
    };
    const stuckCalls = await Promise.all(Array.from({ length: 100 }, () => world.caller.invoke(stuck)));
    const calls = [];
    for (let n = 0; n < 20; n++)
      calls.push((await world.caller.on(n % 2 ? replica : world.server).invoke(narrow, { n })).body);
    for (const { id } of calls) expect((await world.caller.ended(id)).status).toBe('succeeded');

    const order = world.upstream.requests
      .filter(({ url }) => url.endsWith(narrow))
      .map(({ body }) => JSON.parse(body).n);
    expect([most, order.filter((n, place) => n - place >= 3)]).toEqual([3, []]);
    await arrived(20 + 32);
    expect(world.upstream.requests).toHaveLength(20 + 32);
    open();
    for (const { body } of stuckCalls) expect((await world.caller.ended(body.id)).status).toBe('succeeded');
  });

  test('a role removed, a key revoked or a limit lowered while a call waits stops it', async () => {
    const { tool, open } = await blocked();
    const allow = { decision: 'allow', tools: [tool] };
    const callers = [
      await world.owner.withRules('demoted', [allow]),
      await world.owner.withRules('revoked', [allow]),
      await world.owner.withRules('limited', [allow]),
    ];
    const ids = await Promise.all(
      callers.map(async (caller) => (await caller.invoke(tool, { n: 5 })).body.id),
    );
    await world.owner.apply({
      principals: [{ name: 'demoted', roles: [] }],
      roles: [{ name: 'limited', rules: [{ ...allow, when: { n: { lt: 5 } } }] }],
    });
    await world.owner.delete(`/api/keys/${callers[1].keyId}`);
    open();

    await until(
      async () => (await world.owner.all(`/api/invocations?tool=${tool}&status=refused`)).length === 3,
    );
    const records = await Promise.all(ids.map((id) => world.owner.record(id)));
    expect(records.map(({ error, events }) => `${error.code} ${events[0].detail.reason}`)).toEqual([
      'unknown_tool not_granted',
      'denied key_ended',
      'denied no_allow_matched',
    ]);
    expect(world.upstream.requests).toHaveLength(1);
  });

  test('so does disabling the tool, while a new release leaves the call its version', async () => {
    const { tool, open } = await blocked();
    const { id } = (await world.caller.invoke(tool)).body;
    await world.owner.post(`/api/tools/${tool}/disable`);
    open();
    expect((await world.caller.ended(id)).error.message).toContain('switched off');

    world.upstream.reset();
    const other = await blocked();
    const waiting = (await world.caller.invoke(other.tool)).body;
    await world.owner.apply({
      tools: [{ ...httpTool('moved'), name: other.tool, maxConcurrent: 1, release: 'now' }],
    });
    other.open();
    expect([(await world.caller.ended(waiting.id)).version, world.upstream.last.url]).toEqual([
      1,
      `/${other.tool}`,
    ]);
  });

  test.each(['inline', 'queued'])(
    '50 concurrent repeats of one key over two gateways make one %s request',
    async (execution) => {
      const tool = await world.tool({ execution, rateLimit: { calls: 1, perSeconds: 600 } });
      await until(async () => (await world.caller.on(replica).get('/v1/tools')).text.includes(`"${tool}"`));
      world.upstream.handler = (response, seen) =>
        sleep(300).then(() => json({ token: 'exact' })(response, seen));
      const headers = { 'idempotency-key': tool, prefer: 'wait=60' };
      const answers = await Promise.all(
        Array.from({ length: 50 }, (_, n) =>
          world.caller
            .on(n % 2 ? replica : world.server)
            .invoke(tool, n % 3 ? { a: 1, b: 2 } : '{b: 2, a: 1.0}', headers),
        ),
      );
      expect(answers[0].body).toMatchObject({ status: 'succeeded', result: { token: 'exact' } });
      expect(answers.map(({ status, body }) => [status, body])).toEqual(
        Array(50).fill([200, answers[0].body]),
      );
      expect(world.upstream.requests).toHaveLength(1);
      const [record, ...others] = await world.owner.all(`/api/invocations?tool=${tool}`);
      expect([others, record.events.filter(({ kind }) => kind === 'repeated').length]).toEqual([[], 49]);
    },
  );

  test('working state is dropped a day after the end, and the record stays', async () => {
    const { id } = (await world.caller.invoke(await queued(), {}, { prefer: 'wait=30' })).body;
    const [{ hours }] = await sql(
      world.database,
      'SELECT round(extract(epoch FROM due_at - now()) / 3600)::int AS hours FROM open_calls WHERE id = $1',
      [id],
    );
    await sql(world.database, 'UPDATE open_calls SET due_at = now() WHERE id = $1', [id]);
    await until(async () => !('result' in (await world.caller.ended(id))));
    expect([hours, (await world.caller.ended(id)).status, (await world.owner.record(id)).result]).toEqual([
      24,
      'succeeded',
      { ok: true },
    ]);
  });
});
