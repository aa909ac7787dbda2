import { createDatabase } from '../support/database.js';
import { httpTool, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { inTurn, json, Upstream, type Handler } from '../support/upstream.js';

const world = useToolgate();
const poll = { doneWhen: { state: { eq: 'done' } }, failsWhen: { state: { eq: 'failed' } }, everyMs: 10 };
const polled = (more: object = {}) => ({
  execution: 'queued',
  http: { ...httpTool('export').http, poll: { ...poll, ...more } },
});
const accepted = json({}, 202, { location: '/jobs/7' });
const running = json({ state: 'running' });
const done = json({ state: 'done', rows: 3 });
const sent = ({ requests }: Upstream) => requests.map(({ method, url }) => `${method} ${url}`);

async function run(tool: object, ...handlers: Handler[]) {
  world.upstream.handler = inTurn(...handlers);
  return world.caller.ended((await world.caller.invoke(await world.tool(tool))).body.id);
}

test('a 202 is followed through outages and a redirect, and the last body is the result', async () => {
  const reset: Handler = (response) => response.destroy();
  const moved = json('', 303, { location: 'result' });
  const call = await run(
    polled(),
    accepted,
    json({}, 404),
    running,
    json({ state: 'failed' }, 503),
    reset,
    moved,
    done,
  );
  expect(call).toMatchObject({ status: 'succeeded', result: { state: 'done', rows: 3 } });
  expect(call.notice).toBeUndefined();
  expect(sent(world.upstream)).toEqual(['POST /export', ...Array(5).fill('GET /jobs/7'), 'GET /jobs/result']);
  expect((await world.owner.record(call.id)).events.map(({ kind }) => kind)).toContain('accepted_upstream');
});

test("a job's URL can be in the body, and is asked with the upstream's secrets", async () => {
  const { url } = world.upstream;
  await world.owner.apply({
    upstreams: [{ name: 'keyed', url, query: { key: 'sample-key' }, headers: { 'X-Token': 'the-token-1' } }],
  });
  const tool = polled({ url: 'links.0' });
  tool.http.upstream = 'keyed';
  const call = await run(tool, json({ links: [`${url}/jobs/8?key=sample-key&v=1`] }, 202), done);
  expect(call.status).toBe('succeeded');
  expect(world.upstream.last).toMatchObject({
    url: '/jobs/8?v=1&key=sample-key',
    headers: { 'x-token': 'the-token-1' },
  });
});

test('a job that fails is failed, and an answer other than 202 is the result', async () => {
  expect(await run(polled(), accepted, json({ state: 'failed', message: '磁盘已满' }))).toMatchObject({
    status: 'failed',
    error: { code: 'upstream_error', message: expect.stringMatching(/job failed: 磁盘已满/) },
  });
  expect(await run(polled(), json({ rows: 1 }))).toMatchObject({ status: 'succeeded', result: { rows: 1 } });
});

test.each([
  ['names no job', [json({}, 202)], /does not say where/],
  ['is on another origin', [json({}, 202, { location: 'http://127.0.0.2:1/jobs/7' })], /another origin/],
  ['is forgotten', [accepted, json({}, 404)], /answered 404/],
  ['never ends', [accepted, running], /had not finished it within 1500 ms/],
])('a write whose job %s is unknown, and is sent once', async (_, handlers, cause) => {
  const { status, error } = await run({ ...polled(), timeoutMs: 1500 }, ...handlers);
  expect([status, error.message]).toEqual(['unknown', expect.stringMatching(cause)]);
  expect(error.message).toContain('Do not repeat it');
  expect(sent(world.upstream).filter((line) => line.startsWith('POST'))).toHaveLength(1);
});

test("a job's state counts under any 2xx", async () => {
  expect((await run(polled(), json({ state: 'failed' }))).status).toBe('failed');
  expect(await run(polled(), json({ state: 'done' }, 202))).toMatchObject({ status: 'succeeded' });
  const made = json({ state: 'pending' }, 201, { location: '/things/1', 'operation-location': '/jobs/1' });
  expect((await run(polled(), made, done)).result).toEqual({ state: 'done', rows: 3 });
  expect(world.upstream.last.url).toBe('/jobs/1');
});

test("a poll takes the upstream's new key, and heeds its failsWhen", async () => {
  const withKey = (key: string) =>
    world.owner.apply({
      upstreams: [
        {
          name: 'turning',
          url: world.upstream.url,
          headers: { 'X-Key': key },
          failsWhen: { errcode: { ne: 0 } },
        },
      ],
    });
  await withKey('old');
  const tool = polled();
  tool.http.upstream = 'turning';
  const byKey: Handler = (response, seen) =>
    (seen.headers['x-key'] === 'new' ? done : running)(response, seen);
  const ended = run(tool, accepted, byKey);
  await until(() => world.upstream.requests.length > 1);
  await withKey('new');
  expect((await ended).status).toBe('succeeded');
  expect((await run(tool, accepted, json({ errcode: 6, state: 'done' }))).status).toBe('failed');
  expect(await run(tool, accepted, json({ errcode: 6, errmsg: '任务不存在' }))).toMatchObject({
    status: 'unknown',
    error: { message: expect.stringContaining('任务不存在') },
  });
});

test('a key that is replaced while its job runs stays hidden in the result', async () => {
  const withKey = (key: string) =>
    world.owner.apply({ upstreams: [{ name: 'rotating', url: world.upstream.url, query: { key } }] });
  await withKey('first-key-1111');
  const tool = polled();
  tool.http.upstream = 'rotating';
  const echo = json({ state: 'done', asked: 'with first-key-1111' }, 200, {
    link: '</x?key=first-key-1111>',
  });
  const ended = run(tool, accepted, (response, seen) =>
    (seen.url.includes('second') ? echo : running)(response, seen),
  );
  await until(() => world.upstream.requests.length > 1);
  await withKey('second-key-2222');
  const call = await ended;
  expect(call.result.asked).toBe('with [masked]');
  expect(JSON.stringify([call, await world.owner.record(call.id)])).not.toContain('first-key');
});

test('the caller can find a job whose end is unknown, also as a step of a workflow', async () => {
  expect((await run(polled(), json({ job_id: 'J-7' }, 202))).error.details).toEqual({
    status: 202,
    body: { job_id: 'J-7' },
  });
  const steps = [{ id: 'start', tool: await world.tool(polled({ url: 'data.url' })) }];
  await world.owner.apply({ tools: [{ name: 'flow', workflow: { steps } }] });
  world.upstream.handler = inTurn(json({ data: { url: '/jobs/9' } }, 202), json({}, 404));
  expect(await world.caller.ended((await world.caller.invoke('flow')).body.id)).toMatchObject({
    status: 'unknown',
    steps: [{ status: 'unknown', headers: { location: '/jobs/9' } }],
  });
});

test('a cancelled write stops polling, and is unknown', async () => {
  world.upstream.handler = inTurn(accepted, running);
  const { id } = (await world.caller.invoke(await world.tool(polled()))).body;
  await until(() => world.upstream.requests.length > 2);
  await world.caller.post(`/v1/invocations/${id}/cancel`);
  expect(await world.caller.ended(id)).toMatchObject({ status: 'unknown', headers: { location: '/jobs/7' } });
});

test('polling goes on after a stop and after a crash, and no write is sent again', async () => {
  const [database, upstream] = await Promise.all([createDatabase(), Upstream.start()]);
  let server = await startToolgate(database);
  await server.owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [{ name: 'export', ...polled() }],
  });
  const caller = await server.owner.withRules('clerk', [{ decision: 'allow', tools: ['*'] }]);
  let hasEnded = false;
  upstream.handler = (response, seen) =>
    (seen.method === 'POST'
      ? json({}, 202, {
          location: `/jobs/${upstream.requests.filter(({ method }) => method === 'POST').length}`,
        })
      : json({ state: !hasEnded ? 'running' : seen.url === '/jobs/1' ? 'done' : 'failed' }))(response, seen);
  const ids: string[] = [];
  for (const job of [1, 2]) {
    ids.push((await caller.invoke('export')).body.id);
    await until(() => sent(upstream).includes(`GET /jobs/${job}`));
  }

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    await server.command.stop(signal);
    const before = upstream.requests.length;
    server = await startToolgate(database);
    await until(() => new Set(sent(upstream).slice(before + 2)).size === 2, 60_000);
  }
  hasEnded = true;
  const ended = await Promise.all(ids.map((id) => caller.on(server).ended(id)));
  expect(ended.map(({ status }) => status)).toEqual(['succeeded', 'failed']);
  expect(sent(upstream).filter((line) => line.startsWith('POST'))).toHaveLength(2);
  const kinds = (await server.owner.record(ids[0])).events.map(({ kind }) => kind);
  expect(kinds).toEqual(expect.arrayContaining(['accepted_upstream', 'handed_back', 'runner_lost']));

  hasEnded = false;
  const { id } = (await caller.on(server).invoke('export')).body;
  await until(() => sent(upstream).includes('GET /jobs/3'));
  await server.owner.apply({ tools: [{ name: 'export', ...polled(), enabled: false }] });
  await server.command.stop();
  expect(await caller.on(await startToolgate(database)).ended(id)).toMatchObject({
    status: 'unknown',
    headers: { location: '/jobs/3' },
  });
  await upstream.close();
});
