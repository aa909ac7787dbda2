import { sql } from '../support/database.js';
import { describeOnRedis, useRedis } from '../support/redis.js';
import { httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { closedUrl, gate, hang, inTurn, json, Upstream, type Handler } from '../support/upstream.js';

const reset: Handler = (response) => response.destroy();

describe('in one process', () => {
  const world = useToolgate();
  const read = (more = {}) => world.tool({ effect: 'read', ...more });
  const codes = async (tool: string, count: number) => {
    const found = [];
    for (let n = 0; n < count; n++) found.push((await world.caller.invoke(tool)).body.error?.code);
    return found;
  };

  describe('retries', () => {
    test.each(['inline', 'queued'])(
      'an %s call is tried again under one key, and each attempt is recorded',
      async (execution) => {
        world.upstream.handler = inTurn(
          reset,
          json({}, 429),
          json({}, 502),
          json({}, 503),
          json({}, 504),
          json({ ok: true }),
        );
        const { body } = await world.caller.invoke(
          await world.tool({ effect: 'idempotent', execution, retries: 5, timeoutMs: 30_000 }),
          {},
          { prefer: 'wait=60' },
        );
        expect([
          body.status,
          world.upstream.requests.map(({ headers }) => headers['idempotency-key']),
        ]).toEqual(['succeeded', Array(6).fill(body.id)]);
        const { attempts, events } = await world.owner.record(body.id);
        const attempted = events
          .filter(({ kind }) => kind === 'attempted')
          .map(({ detail }) => detail.upstreamStatus ?? detail.cause);
        expect([attempts, attempted]).toEqual([6, ['the connection was closed', 429, 502, 503, 504, 200]]);
      },
    );

    test.each([
      ['read', 503, 3],
      ['read', 500, 1],
      ['read', 404, 1],
      ['write', 503, 1],
      ['write', 429, 1],
    ])('a %s that gets %i is sent %i times', async (effect, status, times) => {
      world.upstream.handler = json({}, status);
      expect((await world.caller.invoke(await world.tool({ effect }))).body.error.details.status).toBe(
        status,
      );
      expect(world.upstream.requests).toHaveLength(times);
    });

    test('Retry-After is waited out, or passed on where it lies past the deadline', async () => {
      const times: number[] = [];
      const limited = inTurn(
        json({}, 429, { 'retry-after': '1' }),
        json({}, 503, { 'retry-after': new Date(Date.now() + 600_000).toUTCString() }),
      );
      world.upstream.handler = (response, seen) => (times.push(performance.now()), limited(response, seen));
      const { body, headers } = await world.caller.invoke(await read());
      expect([times.length, body.error.code]).toEqual([2, 'upstream_error']);
      expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
      expect(Number(headers['retry-after'])).toBeGreaterThan(500);
    });

    test('a write is tried again only while its connection is refused', async () => {
      const url = await closedUrl();
      await world.owner.apply({ upstreams: [{ name: 'late', url }] });
      const tool = await world.tool({ http: { upstream: 'late', method: 'POST', path: '/' } });
      const { body } = await world.caller.invoke(tool);
      expect([body.status, (await world.owner.record(body.id)).attempts]).toEqual(['failed', 3]);

      const late = await Upstream.start('127.0.0.1', Number(new URL(url).port));
      late.handler = reset;
      expect([(await world.caller.invoke(tool)).body.status, late.requests.length]).toEqual(['unknown', 1]);
      await late.close();
    });
  });

  describe('Idempotency-Key', () => {
    const key = (value: string, more = {}) => ({ 'idempotency-key': value, ...more });

    test('is a conflict with another tool or other arguments, and belongs to one principal and end user', async () => {
      const [tool, other] = [await world.tool(), await world.tool()];
      const first = await world.caller.invoke(tool, { n: 1 }, key('a'));
      for (const { status, body } of [
        await world.caller.invoke(tool, { n: 2 }, key('a')),
        await world.caller.invoke(other, { n: 1 }, key('a')),
      ]) {
        expect([status, (await world.owner.record(body.id)).error.code]).toEqual([
          409,
          'idempotency_conflict',
        ]);
      }
      const stranger = await world.owner.principal('stranger', ['everything']);
      const ids = [
        first,
        await stranger.invoke(tool, { n: 1 }, key('a')),
        await world.caller.invoke(tool, { n: 1 }, key('a', { 'x-end-user': 'ann' })),
      ].map(({ body }) => body.id);
      expect([new Set(ids).size, world.upstream.requests.length]).toEqual([3, 3]);
      expect((await world.caller.invoke(tool, {}, key(''))).status).toBe(400);
    });

    test('is not used up by a refusal, and is by a failure', async () => {
      const tool = await world.tool({ rateLimit: { calls: 1, perSeconds: 600 } });
      await world.caller.invoke(tool);
      expect([
        (await world.caller.invoke(tool, '{', key('b'))).status,
        (await world.caller.invoke(tool, {}, key('b'))).status,
      ]).toEqual([422, 429]);
      await world.owner.apply({ tools: [httpTool(tool)] });
      world.upstream.handler = reset;
      const [first, repeat] = [
        await world.caller.invoke(tool, {}, key('b')),
        await world.caller.invoke(tool, {}, key('b')),
      ];
      expect([first.body.status, repeat.status, repeat.body, world.upstream.requests.length]).toEqual([
        'unknown',
        502,
        first.body,
        2,
      ]);
    });

    test('still finds the first call after the tool has changed, and names it to a caller who lost the right', async () => {
      const tool = await world.tool({ parameters: objectOf({ n: { type: 'integer' } }) });
      const caller = await world.owner.principal('repeater', ['everything']);
      const send = async () => (await caller.invoke(tool, { n: '1' }, key('d'))).body;
      const first = await send();
      await world.owner.apply({
        tools: [httpTool(tool, { parameters: objectOf({ other: {} }, ['other']), release: 'now' })],
      });
      expect(await send()).toEqual(first);
      await world.owner.post(`/api/tools/${tool}/disable`);
      expect(await send()).toEqual(first);
      await world.owner.apply({ principals: [{ name: 'repeater', roles: [] }] });
      expect([await send(), world.upstream.requests.length]).toMatchObject([
        { status: 'refused', error: { message: expect.stringContaining(first.id) } },
        1,
      ]);
    });

    test('grows a record by a bounded number of repeats', async () => {
      const tool = await world.tool();
      const answers = await Promise.all(
        Array.from({ length: 150 }, () => world.caller.invoke(tool, {}, key('e'))),
      );
      expect((await world.owner.record(answers[0].body.id)).events).toHaveLength(100);
    });

    test("combines with each tool call's id, even where the ids are all the same", async () => {
      const tool = await world.tool();
      const batch = (...ids: string[]) =>
        world.caller.post(
          '/v1/tool-calls',
          { tool_calls: ids.map((id) => ({ id, function: { name: tool, arguments: '{}' } })) },
          key('c'),
        );
      await batch('a', '', '');
      const { body } = await batch('', 'b', 'a', '');
      expect([body.messages.map(({ content }) => content), world.upstream.requests.length]).toEqual([
        Array(4).fill('{"ok":true}'),
        4,
      ]);
    });
  });

  describe('the breaker', () => {
    test('opens for one version, lets one call probe, and closes', async () => {
      const tool = await world.tool();
      world.upstream.handler = json({}, 500);
      expect(await codes(tool, 12)).toEqual([
        ...Array(10).fill('upstream_error'),
        'circuit_open',
        'circuit_open',
      ]);
      const headers = { 'idempotency-key': 'rest' };
      const refused = await world.caller.invoke(tool, {}, headers);
      expect([
        refused.status,
        (await world.owner.record(refused.body.id)).status,
        world.upstream.requests.length,
      ]).toEqual([503, 'refused', 10]);

      await world.owner.apply({ tools: [httpTool(tool, { description: 'Mended.', release: 'now' })] });
      expect(await codes(tool, 1)).toEqual(['upstream_error']);
      await world.owner.post(`/api/tools/${tool}/release`, { version: 1 });

      await sleep(Number(refused.headers['retry-after']) * 1000);
      const { handler, open } = gate();
      world.upstream.handler = handler;
      const probe = world.caller.invoke(tool, {}, headers);
      await until(() => world.upstream.requests.length === 12);
      expect(await codes(tool, 1)).toEqual(['circuit_open']);
      open();
      expect([(await probe).status, await codes(tool, 1)]).toEqual([200, [undefined]]);
    });

    test.each([400, 404, 429])('is not tripped by %i', async (status) => {
      world.upstream.handler = json({}, status);
      expect(await codes(await world.tool(), 15)).toEqual(Array(15).fill('upstream_error'));
    });
  });

  test('past the bound of an upstream or a tool, inline calls are overloaded and queued ones wait', async () => {
    await world.owner.apply({ upstreams: [{ name: 'narrow', url: world.upstream.url, maxConcurrent: 2 }] });
    const http = { upstream: 'narrow', method: 'POST', path: '/' };
    const [inline, queued, single] = [
      await world.tool({ http }),
      await world.tool({ http, execution: 'queued' }),
      await world.tool({ maxConcurrent: 1 }),
    ];
    const { handler, open } = gate();
    world.upstream.handler = handler;
    const second = await world.owner.principal('second', ['everything']);
    const held = [world.caller.invoke(inline), second.invoke(inline), world.caller.invoke(single)];
    await until(() => world.upstream.requests.length === 3);
    expect([await codes(inline, 1), await codes(single, 1)]).toEqual([['overloaded'], ['overloaded']]);
    const waiting = (await world.caller.invoke(queued, {}, { prefer: 'wait=1' })).body;
    open();
    await Promise.all(held);
    expect([waiting.status, (await world.caller.ended(waiting.id)).status, await codes(single, 1)]).toEqual([
      'queued',
      'succeeded',
      [undefined],
    ]);
  });

  test('a stuck queued tool leaves room on its upstream, and its backlog makes few jobs', async () => {
    await world.owner.apply({ upstreams: [{ name: 'shared', url: world.upstream.url, maxConcurrent: 4 }] });
    const on = (path: string) => ({ http: { upstream: 'shared', method: 'POST', path } });
    const [stuck, quick] = [
      await world.tool({ ...on('/stuck'), execution: 'queued', maxConcurrent: 256 }),
      await world.tool(on('/quick')),
    ];
    const { handler, open } = gate();
    world.upstream.handler = (response, seen) => (seen.url === '/stuck' ? handler : json({}))(response, seen);
    const jobsMade = async () =>
      Number(
        (
          await sql(
            world.database,
            'SELECT max(id) AS id FROM (SELECT last_value AS id FROM pg_sequences WHERE schemaname <> $1) s',
            ['public'],
          )
        )[0].id,
      );
    const before = await jobsMade();
    const calls = await Promise.all(Array.from({ length: 60 }, () => world.caller.invoke(stuck)));
    await until(() => world.upstream.requests.length === 2);
    expect(await codes(quick, 1)).toEqual([undefined]);
    open();
    for (const { body } of calls) expect((await world.caller.ended(body.id)).status).toBe('succeeded');
    // The queue's busiest sequence counts a few events for each job.
    const made = (await jobsMade()) - before;
    expect([made > 0, made < 60 * 25]).toEqual([true, true]);
  });

  test("a flood past a rate limit is refused as such, and takes nobody else's turn", async () => {
    const [limited, other] = [
      await world.tool({ execution: 'queued', rateLimit: { calls: 1, perSeconds: 600 } }),
      await world.tool({ execution: 'queued' }),
    ];
    const flooder = await world.owner.principal('flooder', ['everything']);
    const batch = Array.from({ length: 128 }, (): [string, object] => [limited, {}]);
    const flood = Promise.all(Array.from({ length: 20 }, () => flooder.toolCalls(batch)));
    expect((await world.caller.invoke(other, {}, { prefer: 'wait=60' })).status).toBe(200);
    const refused = (await flood).flat().filter(({ content }) => content.includes('rate_limited'));
    expect(refused).toHaveLength(20 * 128 - 1);
  });

  describe('a fallback', () => {
    test('does not bring back what the upstream has since refused', async () => {
      world.upstream.handler = inTurn(json({}), json({}, 403), json({}, 500));
      expect(await codes(await read({ fallback: { maxAgeSeconds: 600 } }), 3)).toEqual([
        undefined,
        'upstream_error',
        'upstream_error',
      ]);
    });

    test('gives the last good result for the same key, and says so', async () => {
      const tool = await read({ retries: 0, fallback: { maxAgeSeconds: 3 } });
      world.upstream.handler = inTurn(json({ celsius: 24 }), json({}, 500));
      await world.caller.invoke(tool, { city: 'a' });
      const { status, body } = await world.caller.invoke(tool, { city: 'a' });
      expect([status, body]).toMatchObject([
        200,
        { status: 'succeeded', degraded: true, result: { celsius: 24 } },
      ]);
      const [{ content }] = await world.caller.toolCalls([[tool, { city: 'a' }]]);
      expect(JSON.parse(content)).toEqual({
        degraded: true,
        notice: expect.stringContaining('last good result'),
        result: { celsius: 24 },
      });
      expect(await world.owner.record(body.id)).toMatchObject({
        degraded: true,
        degradedBy: 'upstream_error',
        upstreamStatus: 500,
      });

      expect((await world.caller.invoke(tool, { city: 'b' })).status).toBe(502);
      expect((await world.caller.invoke(tool, { city: 'a' }, { 'x-end-user': 'bob' })).status).toBe(502);
      await sleep(3100);
      expect((await world.caller.invoke(tool, { city: 'a' })).status).toBe(502);
    });

    test('stands in for an outage, and never for a no', async () => {
      const tool = await read({ retries: 0, timeoutMs: 700, fallback: { value: [] } });
      const causes = [];
      for (const handler of [json({}, 403), json({}, 429), hang, reset, ...Array(9).fill(json({}, 503))]) {
        world.upstream.handler = handler;
        const { body } = await world.caller.invoke(tool);
        causes.push([body.result, (await world.owner.record(body.id)).degradedBy]);
      }
      const degraded = [
        'timeout',
        'upstream_unreachable',
        ...Array(8).fill('upstream_error'),
        'circuit_open',
      ].map((cause) => [[], cause]);
      expect(causes).toEqual([[undefined, undefined], [undefined, undefined], ...degraded]);
    });
  });

  describe('the cache', () => {
    const hit = async (answer: Promise<{ body }>) => (await answer).body.cached === true;

    test('is for one version, arguments, principal and end user, behind the permission check', async () => {
      const tool = await read({ cache: { seconds: 600 } });
      const other = await world.owner.principal('neighbour', ['everything']);
      await world.caller.invoke(tool, { a: 1, b: 2 });
      const { body } = await world.caller.invoke(tool, '{b: 2, a: 1}');
      expect(await world.owner.record(body.id)).toMatchObject({
        cached: true,
        attempts: 0,
        result: { ok: true },
      });
      const args = { a: 1, b: 2 };
      expect([
        await hit(world.caller.invoke(tool, { a: 2 })),
        await hit(other.invoke(tool, args)),
        await hit(world.caller.invoke(tool, args, { 'x-end-user': 'ann' })),
      ]).toEqual([false, false, false]);

      await world.owner.apply({
        tools: [httpTool(tool, { effect: 'read', cache: { seconds: 600, shared: true }, release: 'now' })],
      });
      expect([await hit(world.caller.invoke(tool, args)), await hit(other.invoke(tool, args))]).toEqual([
        false,
        true,
      ]);
      await world.owner.apply({
        principals: [{ name: 'neighbour', roles: [] }],
        upstreams: [{ name: 'up', url: `${world.upstream.url}/` }],
      });
      expect([(await other.invoke(tool, args)).status, await hit(world.caller.invoke(tool, args))]).toEqual([
        404,
        false,
      ]);
    });

    test('keeps no failure, and nothing past its time', async () => {
      const tool = await read({ cache: { seconds: 1 }, fallback: { maxAgeSeconds: 600 } });
      world.upstream.handler = inTurn(json({}, 404), json({}));
      await codes(tool, 2);
      await sleep(1100);
      expect([await hit(world.caller.invoke(tool)), world.upstream.requests.length]).toEqual([false, 3]);
    });

    test("concurrent misses share one request, and outlive its caller's cancelling it", async () => {
      const tool = await read({ execution: 'queued', cache: { seconds: 600 } });
      const { handler, open } = gate();
      world.upstream.handler = handler;
      const leader = (await world.caller.invoke(tool)).body;
      await until(() => world.upstream.requests.length === 1);
      const followers = await Promise.all(Array.from({ length: 10 }, () => world.caller.invoke(tool)));
      await until(
        async () => (await world.owner.all(`/api/invocations?tool=${tool}&status=running`)).length === 11,
      );
      expect(world.upstream.requests).toHaveLength(1);
      expect((await world.caller.post(`/v1/invocations/${leader.id}/cancel`)).body.status).toBe('cancelled');
      open();
      const ended = await Promise.all(followers.map(({ body }) => world.caller.ended(body.id)));
      expect([ended.filter(({ cached }) => cached).length, world.upstream.requests.length]).toEqual([9, 2]);
    });
  });

  test('rate limits hold across replicas, for a tool and for a principal, and say when to come back', async () => {
    const [scarce, plenty, brief] = [
      await world.tool({ rateLimit: { calls: 5, perSeconds: 600 } }),
      await world.tool(),
      await world.tool({ rateLimit: { calls: 1, perSeconds: 2 } }),
    ];
    const thrifty = await world.owner.principal('thrifty', ['everything'], {
      rateLimit: { calls: 8, perSeconds: 300 },
    });
    const replica = await startToolgate(world.database, {}, ['--only', 'gateway']);
    const burst = async (caller, tool: string) => {
      const answers = await Promise.all(
        Array.from({ length: 20 }, (_, n) => caller.on(n % 2 ? replica : world.server).invoke(tool)),
      );
      return answers.filter(({ status }) => status !== 429).length;
    };
    expect([
      await burst(thrifty, scarce),
      await burst(thrifty, plenty),
      await burst(world.caller, scarce),
    ]).toEqual([5, 3, 5]);
    const { headers, body } = await thrifty.invoke(scarce);
    expect([
      Number(headers['retry-after']) > 300,
      (await world.owner.record(body.id)).error.code,
      world.upstream.requests.length,
    ]).toEqual([true, 'rate_limited', 13]);

    await world.caller.invoke(brief);
    await sleep(Number((await world.caller.invoke(brief)).headers['retry-after']) * 1000);
    expect((await world.caller.invoke(brief)).status).toBe(200);
  });
});

describeOnRedis('with Redis', () => {
  const redis = useRedis();
  const world = useToolgate(() => ({ REDIS_URL: redis.url }));

  test('replicas share cached results, which Redis cannot read', async () => {
    const tool = await world.tool({ effect: 'read', cache: { seconds: 600 } });
    const replica = await startToolgate(world.database, { REDIS_URL: redis.url }, ['--only', 'gateway']);
    world.upstream.handler = json({ salary: 'private' });
    await world.caller.invoke(tool);
    expect((await world.caller.on(replica).invoke(tool)).body).toMatchObject({
      cached: true,
      result: { salary: 'private' },
    });
    const stored = await redis.use(async (client) => client.mget(await client.keys('*:result:*')));
    expect(
      stored.map((value) => `${value}${Buffer.from(value!, 'base64').toString()}`.includes('private')),
    ).toEqual([false]);
  });
});
