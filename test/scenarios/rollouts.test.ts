import { randomBytes } from 'node:crypto';
import { toolgate } from '../support/process.js';
import { objectOf, ownerKey, startToolgate, useToolgate, type Server } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, json, Upstream, type Handler } from '../support/upstream.js';

let hooks: Upstream;
beforeAll(async () => {
  hooks = await Upstream.start();
});
afterAll(() => hooks.close());

const env = () => ({
  TOOLGATE_WEBHOOK_URL: hooks.url,
  TOOLGATE_WEBHOOK_SECRET: randomBytes(32).toString('base64'),
});
const world = useToolgate(env);
let replica: Server;
beforeAll(async () => {
  replica = await startToolgate(world.database, env(), ['--only', 'gateway']);
});

const version = (name: string, path: string, more = {}) => ({
  name,
  effect: 'read',
  retries: 0,
  http: { upstream: 'up', method: 'POST', path },
  ...more,
});
const rolloutOf = async (tool: string) => (await world.owner.get(`/api/tools/${tool}`)).body.rollout;
const steer = (tool: string, action: string) => world.owner.post(`/api/tools/${tool}/rollout/${action}`);
const eventsOf = async (tool: string) =>
  (await world.owner.all(`/api/changes?kind=rollout&name=${tool}`)).reverse();
const onCandidate =
  (handler: Handler): Handler =>
  (response, seen) =>
    (seen.url === '/new' ? handler : json({}))(response, seen);
// What a revision may take to reach the other replica.
const settle = () => sleep(1000);

let tools = 0;
async function rollOut(plan: object, candidate = {}, stable = {}) {
  const name = `tool_${++tools}`;
  await world.owner.apply({ tools: [version(name, '/old', stable)] });
  await world.owner.apply({
    tools: [
      version(name, '/new', {
        ...stable,
        ...candidate,
        release: { steps: [50, 100], stepSeconds: 0, minCalls: 10, ...plan },
      }),
    ],
  });
  await settle();
  return name;
}

/** One call for each user, 16 at a time, over both gateways. */
async function traffic(tool: string, users: number, { first = 0, args = {}, side = 0 } = {}) {
  const answers: any[] = [];
  let next = 0;
  const lane = async () => {
    for (let n = next++; n < users; n = next++) {
      const caller = world.caller.on((n + side) % 2 ? replica : world.server);
      answers[n] = (await caller.invoke(tool, args, { 'x-end-user': `user-${first + n}` })).body;
    }
  };
  await Promise.all(Array.from({ length: 16 }, lane));
  return answers;
}

async function trafficUntilEnd(tool: string, args = {}) {
  for (let first = 0; first < 10_000 && (await rolloutOf(tool)).actions.length > 0; first += 100)
    await traffic(tool, 100, { first, args });
  return rolloutOf(tool);
}

const judged = (tool: string, calls: number) =>
  until(async () => {
    const rollout = await rolloutOf(tool);
    return (
      rollout.evidence && rollout.evidence.calls.stable + rollout.evidence.calls.candidate >= calls && rollout
    );
  });

describe('cohorts', () => {
  test('at 10%, about a tenth of 5,000 end users get the candidate, on both gateways alike, and a higher step only adds', async () => {
    const tool = await rollOut({ steps: [10, 30, 100], stepSeconds: 3600 });
    const versions = async (users: number, side: number) =>
      (await traffic(tool, users, { side })).map((answer) => answer.version);
    const first = await versions(5000, 0);
    expect(Math.abs(first.filter((n) => n === 2).length - 500)).toBeLessThanOrEqual(100);
    expect(await versions(5000, 1)).toEqual(first);
    expect(await judged(tool, 10_000)).toMatchObject({
      state: 'running',
      percent: 10,
      verdict: 'healthy',
      reason: expect.stringContaining('held until'),
    });

    await steer(tool, 'advance');
    await settle();
    const later = await versions(300, 0);
    expect(later.filter((n, user) => n < first[user])).toEqual([]);
    expect(later.filter((n, user) => n > first[user]).length).toBeGreaterThan(30);
  }, 180_000);

  test('listing, explaining and calling agree, and the candidate cannot be pinned', async () => {
    const tool = await rollOut({ stepSeconds: 3600 }, { parameters: objectOf({ added: {} }) });
    const seen = new Set();
    for (let user = 0; user < 30; user++) {
      const headers = { 'x-end-user': `user-${user}` };
      const listed = (await world.caller.get('/v1/tools', headers)).body.items.find(
        ({ name }) => name === tool,
      );
      const explained = (
        await world.owner.post('/api/explain', { principal: 'everything', tool, endUser: `user-${user}` })
      ).body;
      const record = await world.owner.record((await world.caller.invoke(tool, {}, headers)).body.id);
      expect([explained.version, record.version, record.arm]).toEqual([
        listed.version,
        listed.version,
        explained.arm,
      ]);
      const pins = await Promise.all(
        [1, 2].map((n) => world.caller.post(`/v1/tools/${tool}/invoke`, { version: n }, headers)),
      );
      expect(pins.map(({ status }) => status)).toEqual([200, 404]);
      seen.add(`${listed.version} ${record.arm} ${'added' in listed.parameters.properties}`);
    }
    expect(seen).toEqual(new Set(['1 stable false', '2 candidate true']));
  });

  test('a new tool goes to named principals and roles first, and others do not see it', async () => {
    const [tester, byRole] = [
      await world.owner.principal('tester', ['everything']),
      await world.owner.withRules('beta', [{ decision: 'allow', tools: ['*'] }]),
    ];
    await world.owner.apply({
      tools: [
        version('fresh', '/new', { release: { steps: [0, 100], principals: ['tester'], roles: ['beta'] } }),
      ],
    });
    const sees = async (caller) => [
      (await caller.get('/v1/tools')).text.includes('"fresh"'),
      (await caller.invoke('fresh')).status,
    ];
    expect([await sees(tester), await sees(byRole), await sees(world.caller)]).toEqual([
      [true, 200],
      [true, 200],
      [false, 404],
    ]);
    expect((await world.owner.apply((await world.owner.get('/api/manifest')).body)).changes).toEqual([]);

    world.upstream.handler = json({}, 500);
    for (let n = 0; n < 12; n++) await tester.invoke('fresh');
    await until(async () => (await rolloutOf('fresh')).state === 'rolled_back');
    expect((await rolloutOf('fresh')).reason).toContain('a threshold of 5%');
    await until(async () => (await tester.invoke('fresh')).status === 404);
  });

  test('splitBy: call spreads one busy service, and gets it a verdict', async () => {
    const tool = await rollOut({ splitBy: 'call', minCalls: 200 });
    const calls = Array.from({ length: 50 }, (): [string, object] => [tool, {}]);
    for (let round = 0; round < 200 && (await rolloutOf(tool)).state === 'running'; round++)
      await world.caller.toolCalls(calls);
    expect(await rolloutOf(tool)).toMatchObject({ state: 'promoted', verdict: 'healthy' });
    expect((await rolloutOf(tool)).evidence.calls.candidate).toBeGreaterThanOrEqual(200);
  });

  test("a candidate's queued call runs while the rollout lasts, and not after a rollback", async () => {
    const tool = await rollOut({ principals: ['everything'] }, {}, { execution: 'queued', maxConcurrent: 1 });
    const { handler, open } = gate();
    world.upstream.handler = handler;
    const [running, waiting] = [
      (await world.caller.invoke(tool)).body,
      (await world.caller.invoke(tool)).body,
    ];
    await until(() => world.upstream.requests.length === 1);
    await steer(tool, 'abort');
    open();
    expect([await world.caller.ended(running.id), await world.caller.ended(waiting.id)]).toMatchObject([
      { version: 2, status: 'succeeded' },
      { status: 'refused' },
    ]);
  });
});

describe('with nobody watching', () => {
  test('a failing candidate is rolled back, once, with its evidence in the event and the webhook', async () => {
    const tool = await rollOut({ steps: [10, 100], stepSeconds: 3600 });
    world.upstream.handler = onCandidate(json({}, 500));
    const rollout = await trafficUntilEnd(tool);
    expect(rollout).toMatchObject({
      state: 'rolled_back',
      percent: 0,
      verdict: 'unhealthy',
      reason: expect.stringMatching(/candidate's \d+ calls failed, against 0 of/),
    });
    expect(await eventsOf(tool)).toMatchObject([
      { action: 'started', actor: 'owner' },
      {
        action: 'rolled_back',
        actor: 'system:rollout',
        before: { percent: 10 },
        after: { evidence: rollout.evidence },
      },
    ]);
    const told = await until(() =>
      hooks.requests
        .map(({ body }) => JSON.parse(body))
        .find(({ type, data }) => type === 'rollout.rolled_back' && data.tool === tool),
    );
    expect(told.data.evidence).toEqual(rollout.evidence);
    await settle();
    expect(new Set((await traffic(tool, 100)).map((answer) => answer.version))).toEqual(new Set([1]));
  });

  test.each([
    ['arguments', { parameters: objectOf({ n: { type: 'integer' } }) }, json({})],
    ['latency', {}, ((response, seen) => sleep(1500).then(() => json({})(response, seen))) as Handler],
    ['failures', { fallback: { value: null } }, json({}, 503)],
  ])('so is one that is worse on %s alone, even while paused', async (signal, candidate, handler) => {
    const tool = await rollOut({ steps: [20, 100] }, candidate);
    await steer(tool, 'pause');
    world.upstream.handler = onCandidate(handler);
    const { state, evidence } = await trafficUntilEnd(tool, { n: '1' });
    expect([
      state,
      Object.keys(evidence.signals).filter((name) => evidence.signals[name].verdict === 'unhealthy'),
    ]).toEqual(['rolled_back', [signal]]);
  });

  test('a good one climbs each step once, and is promoted', async () => {
    const tool = await rollOut({ steps: [30, 60, 100] });
    expect(await trafficUntilEnd(tool)).toMatchObject({
      state: 'promoted',
      percent: 100,
      verdict: 'healthy',
    });
    expect(
      (await eventsOf(tool)).map(({ action, after }) => `${action} ${after.percent} ${after.verdict}`),
    ).toEqual(['started 30 inconclusive', 'advanced 60 healthy', 'promoted 100 healthy']);
    expect((await world.owner.get(`/api/tools/${tool}`)).body).toMatchObject({
      stable: 2,
      versions: [{ state: 'superseded' }, { state: 'stable' }],
    });
  });

  test('an outage of both versions neither rolls back nor advances, nor does its end', async () => {
    const tool = await rollOut({ steps: [20, 100] });
    world.upstream.handler = json({}, 503);
    await traffic(tool, 600);
    expect(await judged(tool, 550)).toMatchObject({
      state: 'running',
      percent: 20,
      verdict: 'inconclusive',
      reason: expect.stringContaining('outage'),
    });
    world.upstream.reset();
    for (let first = 0; (await traffic(tool, 100, { first })).some(({ error }) => error); first += 100)
      await sleep(200);
    await settle();
    expect((await rolloutOf(tool)).state).toBe('running');
  });

  test('an empty cohort or one lone caller is said to be so, and cache hits and denials do not count', async () => {
    const empty = await rollOut({ steps: [0, 100] }, {}, { cache: { seconds: 600 } });
    const picky = await world.owner.withRules('picky', [
      { decision: 'allow', tools: [empty], when: { n: { lt: 0 } } },
    ]);
    for (const caller of [world.caller, world.caller, picky]) await caller.invoke(empty, { n: 1 });
    const lone = await rollOut({ steps: [0, 100], principals: ['picky'] });
    await world.owner.apply({ principals: [{ name: 'picky', roles: ['everything'] }] });
    for (const caller of [world.caller, picky])
      await caller.toolCalls(Array.from({ length: 128 }, () => [lone, {}]));
    expect(await judged(lone, 256)).toMatchObject({
      state: 'running',
      verdict: 'inconclusive',
      reason: expect.stringContaining('few callers'),
    });
    expect(await rolloutOf(empty)).toMatchObject({
      reason: expect.stringContaining('No call has reached the candidate'),
      evidence: { calls: { stable: 1, candidate: 0 } },
    });
  });
});

describe('by hand', () => {
  test('only the transitions of the table are possible, and a refusal names them', async () => {
    const tool = await rollOut({ steps: [10, 50, 100] });
    const steps = [];
    for (const action of ['resume', 'pause', 'promote', 'resume', 'advance', 'advance', 'abort']) {
      const { status, body } = await steer(tool, action);
      steps.push(
        status === 200 ? `${body.state} ${body.percent}` : `${status} ${body.error.message.split('. ')[1]}`,
      );
    }
    expect(steps).toEqual([
      '409 You can pause, advance, promote, abort.',
      'paused 10',
      '409 You can resume, abort.',
      'running 10',
      'running 50',
      'promoted 100',
      '409 You can start another, or release a version directly.',
    ]);
  });

  test('a bad plan, an unknown version or a second rollout is refused', async () => {
    await world.owner.apply({ tools: [version('strict', '/old')] });
    await world.owner.apply({ tools: [version('strict', '/new', { parameters: objectOf({ added: {} }) })] });
    const start = async (plan: object) => {
      const { status, body } = await world.owner.post('/api/tools/strict/rollout', { version: 2, ...plan });
      return `${status} ${body.error?.message ?? body.steps.join()}`;
    };
    for (const steps of [[], [10, 50], [50, 10, 100], [10, 10, 100]])
      expect(await start({ steps })).toMatch(/^400 .*rise to 100/);
    expect(await start({ version: 9 })).toMatch(/^400 .*1 to 2/);
    expect(await start({ version: 1 })).toMatch(/^409 .*is stable/);
    expect(await start({ splitBy: 'call' })).toMatch(/^400 .*same parameters/);
    expect(await start({ principals: ['nobody'] })).toMatch(/^400 .*no principal nobody/);
    expect([await start({}), await start({})]).toEqual([
      '200 5,25,50,100',
      expect.stringMatching(/^409 .*already rolling out/),
    ]);

    const planned = (release: object) =>
      world.owner.post('/api/apply', { tools: [version('strict', '/third', { release })] });
    expect([
      (await planned({})).status,
      (await planned({ step: [1] })).body.error.details.problems[0].path,
    ]).toEqual([409, 'tools[0].release.step']);
    expect([
      (await world.owner.delete('/api/tools/strict/versions/2')).status,
      (await world.owner.get('/api/tools/strict')).body.versions.length,
    ]).toEqual([409, 2]);
  });

  test.each([
    [
      'releasing the stable version',
      (tool) => world.owner.post(`/api/tools/${tool}/release`, { version: 1 }),
      'rolled_back',
      'released version 1',
      1,
    ],
    [
      'releasing the candidate',
      (tool) => world.owner.post(`/api/tools/${tool}/release`, { version: 2 }),
      'promoted',
      'released version 2',
      2,
    ],
    [
      'applying another',
      (tool) => world.owner.apply({ tools: [version(tool, '/third', { release: 'now' })] }),
      'rolled_back',
      'released version 3',
      3,
    ],
    [
      'retiring the tool',
      (tool) => world.owner.delete(`/api/tools/${tool}`),
      'rolled_back',
      'retired the tool',
      null,
    ],
  ])('%s ends a rollout, visibly', async (_, act, state, why, served) => {
    const tool = await rollOut({ principals: ['everything'] });
    await act(tool);
    expect((await eventsOf(tool)).at(-1)).toMatchObject({
      action: state,
      after: { reason: expect.stringContaining(why) },
    });
    expect([(await rolloutOf(tool)).state, (await world.caller.invoke(tool)).body.version]).toEqual([
      state,
      served,
    ]);
  });

  test('from the command line', async () => {
    const run = (...args: string[]) =>
      toolgate(args, { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey });
    for (const path of ['/old', '/new']) await world.owner.apply({ tools: [version('typed', path)] });
    expect(
      (await run('rollout', 'start', 'typed', '--steps', '10,100', '--min-calls', '5')).stdout,
    ).toContain('typed v2 against v1: running, inconclusive   [10%] → 100%');
    const watching = run('rollout', 'watch', 'typed');
    await run('rollout', 'promote', 'typed');
    expect(await watching).toMatchObject({ code: 0, stdout: expect.stringContaining('promoted') });
    expect((await run('rollback', 'typed')).stdout).toBe('Everyone gets version 1 of typed.\n');
    expect(await run('rollback', 'typed')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no earlier version'),
    });
  });
});

test('a restart loses no evidence', async () => {
  const tool = await rollOut({ stepSeconds: 3600 });
  await traffic(tool, 100);
  const before = await judged(tool, 100);
  await Promise.all([world.server, replica].map(({ command }) => command.stop('SIGKILL')));
  const again = await startToolgate(world.database);
  world.owner = again.owner;
  await world.caller.on(again).invoke(tool);
  const { calls } = (await judged(tool, 101)).evidence;
  expect([calls.stable + calls.candidate, calls.candidate >= before.evidence.calls.candidate]).toEqual([
    101,
    true,
  ]);
});
