import { mcpClient, ScriptedServer } from '../support/mcp.js';
import { reported } from '../support/reported.js';
import { pidOf, stdioFile, testServer } from '../support/stdio.js';
import { startToolgate, useToolgate, type Client, type Server } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { json } from '../support/upstream.js';

const stdioNames = ['apart', 'full', 'fair', 'idle', 'crashing', 'single'];
const env = {
  TOOLGATE_STDIO_FILE: stdioFile(
    Object.fromEntries(stdioNames.map((name) => [name, testServer([], { sandbox: false })])),
  ),
};
const world = useToolgate(() => env);
const lost = expect.stringContaining('earlier session');

let [alice, bob, app] = [] as Client[];
beforeAll(async () => {
  alice = await world.owner.principal('alice', ['everything']);
  bob = await world.owner.principal('bob', ['everything']);
  app = await world.owner.principal('app', ['everything'], { actsForUsers: true });
});

async function register(entry: { name: string; url: string; sessions?: string }) {
  const { name } = entry;
  const upstream = { kind: 'mcp', ...entry };
  await world.owner.apply({ upstreams: [upstream] });
  await world.owner.post(`/api/upstreams/${name}/import`);
  const call = async (caller: Client, tool: string, args = {}, user?: string) =>
    (await caller.invoke(`${name}_${tool}`, args, user ? { 'x-end-user': user } : {})).body;
  return {
    name,
    upstream,
    call,
    open: (caller: Client, page: string, user?: string) => call(caller, 'open', { page }, user),
    look: (caller: Client, user?: string) => call(caller, 'look', {}, user),
    /** Another tool that calls `look`. */
    define: (own: string, more: object) =>
      world.owner.apply({
        tools: [{ name: `${name}_${own}`, mcp: { upstream: name, tool: 'look' }, ...more }],
      }),
  };
}

let servers = 0;

/** Keeps one page for each session. */
async function browser({ sessions, revision, givesSessions = true } = {} as any) {
  const server = await ScriptedServer.start(revision);
  const pages = new Map();
  Object.assign(server, { givesSessions, tools: [{ name: 'open' }, { name: 'look' }] });
  server.onCall = (id) => {
    const { name, arguments: args, session } = server.calls.at(-1);
    if (name === 'open') pages.set(session, args.page);
    const shown = { page: pages.get(session) ?? 'blank' };
    const content = [{ type: 'text', text: JSON.stringify(shown) }];
    return json({ jsonrpc: '2.0', id, result: { content, structuredContent: shown } });
  };
  return { server, ...(await register({ name: `web${++servers}`, url: server.http.url, sessions })) };
}

const child = (name: string, more = {}) => register({ name, url: `stdio:${name}`, ...more });
const pageIn = ({ result }) => result.page;

describe.each([
  ['HTTP', browser, () => browser({ sessions: 'shared' })],
  ['stdio', () => child('apart'), () => child('single', { sessions: 'shared' })],
])('over %s', (_, perCaller, shared) => {
  let site: Awaited<ReturnType<typeof register>>;
  beforeAll(async () => {
    site = await perCaller();
    await site.open(alice, 'payslip-7');
  });

  test('each principal has its own session', async () => {
    expect(pageIn(await site.look(bob))).toBe(reported('mcp.session-shared-by-callers').expected.B_gets);
    const again = await site.look(alice);
    expect([pageIn(again), again.notice]).toEqual(['payslip-7', undefined]);
  });

  test('so has each person that a principal vouches for, and a mere claim opens none', async () => {
    await site.open(app, 'of-li', 'li');
    const looks = [site.look(app, 'li'), site.look(app, 'wang'), site.look(app), site.look(bob, 'li')];
    expect((await Promise.all(looks)).map(pageIn)).toEqual(['of-li', 'blank', 'blank', 'blank']);
    expect(pageIn(await site.look(alice, 'anyone'))).toBe('payslip-7');
  });

  test("a queued call, an approved one and a workflow's step use their caller's", async () => {
    await site.define('later', { execution: 'queued' });
    await world.owner.apply({
      tools: [{ name: `${site.name}_flow`, workflow: { steps: [{ id: 'a', tool: `${site.name}_look` }] } }],
    });
    for (const tool of ['later', 'flow'])
      for (const [caller, user, page] of [
        [alice, undefined, 'payslip-7'],
        [app, 'li', 'of-li'],
        [bob, undefined, 'blank'],
      ] as const) {
        const first = await site.call(caller, tool, {}, user);
        expect(JSON.stringify((await caller.ended(first.id)).result)).toContain(page);
      }

    const asker = await world.owner.withRules(`asker-${site.name}`, [
      { decision: 'allow', tools: ['*'] },
      { decision: 'ask', tools: [`${site.name}_look`] },
    ]);
    await site.open(asker, 'asked-for');
    const { id, status } = await site.look(asker);
    expect(status).toBe('awaiting_approval');
    expect((await world.owner.post(`/api/invocations/${id}/approve`)).status).toBe(200);
    expect(pageIn(await asker.ended(id))).toBe('asked-for');
  });

  test("a shared cache does not hand one caller's result to another", async () => {
    await site.define('cached', { effect: 'read', cache: { seconds: 60, shared: true } });
    const answers = [
      await site.call(alice, 'cached'),
      await site.call(bob, 'cached'),
      await site.call(alice, 'cached'),
    ];
    expect(answers.map((answer) => [pageIn(answer), answer.cached])).toEqual([
      ['payslip-7', undefined],
      ['blank', undefined],
      ['payslip-7', true],
    ]);
  });

  test('an import or a check leaves sessions as they are', async () => {
    for (const action of ['import', 'check']) await world.owner.post(`/api/upstreams/${site.name}/${action}`);
    expect(pageIn(await site.look(alice))).toBe('payslip-7');
  });

  test('sessions: shared gives all callers one', async () => {
    const one = await shared();
    await one.open(alice, 'for-all');
    expect(pageIn(await one.look(bob))).toBe('for-all');
  });
});

describe('HTTP sessions', () => {
  test('an import has its own, and ends it', async () => {
    const { server, name, look } = await browser();
    await look(alice);
    const [alices] = server.sessions;
    await world.owner.post(`/api/upstreams/${name}/check`);
    const lists = server.http.requests.filter(({ body }) => body.includes('tools/list'));
    expect(lists.map(({ headers }) => headers['mcp-session-id'] === alices)).toEqual([false, false]);
    expect([...server.sessions]).toEqual([alices]);
  });

  test.each([{ revision: '2026-07-28' }, { givesSessions: false }])(
    'a server that keeps none (%j) costs one request a call, and its cache can be shared',
    async (kind) => {
      const { server, look, define, call } = await browser(kind);
      const before = server.http.requests.length;
      const answers = [await look(alice), await look(bob), await look(app, 'li'), await look(alice)];
      expect([server.http.requests.length - before, answers.filter(({ notice }) => notice)]).toEqual([4, []]);
      await define('cached', { effect: 'read', cache: { seconds: 60, shared: true } });
      await call(alice, 'cached');
      expect((await call(bob, 'cached')).cached).toBe(true);
    },
  );

  test('a server that starts to keep them keeps callers apart from then on', async () => {
    const { server, open, look } = await browser({ givesSessions: false });
    await look(bob);
    server.givesSessions = true;
    await open(alice, 'payslip-7');
    expect(pageIn(await look(bob))).toBe('blank');
  });

  test.each(['per-caller', 'shared'])(
    'each caller whose %s session was lost is told once',
    async (sessions) => {
      const { server, open, look } = await browser({ sessions });
      for (const caller of [alice, bob]) await open(caller, 'dock-3');
      server.sessions.clear();
      const answers = [await look(alice), await look(alice), await look(bob), await look(app)];
      expect(answers.map(({ notice }) => notice)).toEqual([lost, undefined, lost, undefined]);
      expect((await world.owner.record(answers[0].id)).notice).toEqual(lost);
    },
  );

  test('a model is told too, and no cache repeats it', async () => {
    const { server, name, look, define, call } = await browser();
    await look(alice);
    server.sessions.clear();
    expect((await alice.toolCalls([[`${name}_look`, '{}']]))[0].content).toEqual(lost);
    server.sessions.clear();
    const { content, structuredContent } = await (await mcpClient('v2', alice)).call(`${name}_look`);
    expect([content.map(({ text }) => text), structuredContent]).toEqual([
      [lost, '{"page":"blank"}'],
      { page: 'blank', _toolgate: { notice: lost } },
    ]);

    await define('cached', { effect: 'read', cache: { seconds: 60 } });
    server.sessions.clear();
    const answers = [await call(alice, 'cached'), await call(alice, 'cached')];
    expect(answers.map(({ notice, cached }) => [notice, cached])).toEqual([
      [lost, undefined],
      [undefined, true],
    ]);

    server.sessions.clear();
    server.answers({ isError: true, content: [{ type: 'text', text: 'Sign in first.' }] });
    expect((await alice.toolCalls([[`${name}_look`, '{}']]))[0].content).toEqual(lost);
  });

  test("a fallback is never another caller's result", async () => {
    const { server, open, define, call } = await browser();
    await define('safe', {
      effect: 'read',
      retries: 0,
      cache: { seconds: 1, shared: true },
      fallback: { maxAgeSeconds: 60 },
    });
    await open(alice, 'payslip-7');
    await call(alice, 'safe');
    server.http.handler = json({}, 503);
    expect(pageIn(await until(async () => call(alice, 'safe').then((got) => got.degraded && got)))).toBe(
      'payslip-7',
    );
    expect((await call(bob, 'safe')).status).toBe('failed');
  });

  test('they end when their upstream changes or is retired, and with the gateway', async () => {
    const { server, name, upstream, look } = await browser();
    await look(alice);
    await world.owner.apply({ upstreams: [{ ...upstream, headers: { 'X-Tenant': 'north' } }] });
    await until(() => server.sessions.size === 0);
    expect((await look(alice)).notice).toEqual(lost);

    const other = await startToolgate(world.database);
    await look(alice.on(other));
    expect(server.sessions.size).toBe(2);
    await other.command.stop();
    expect(server.sessions.size).toBe(1);

    for (const path of [`tools/${name}_open`, `tools/${name}_look`, `upstreams/${name}`])
      expect((await world.owner.delete(`/api/${path}`)).status).toBeLessThan(300);
    await until(() => server.sessions.size === 0);
  });

  test('past 1,000, the least recently used is closed, and its caller told', async () => {
    const { server, open, look } = await browser();
    await open(alice, 'first');
    await open(bob, 'second');
    await look(alice);
    for (let batch = 0; batch < 37; batch++)
      await Promise.all(Array.from({ length: 27 }, (_, index) => look(app, `user-${batch}-${index}`)));
    await until(() => server.sessions.size === 1000);
    expect(pageIn(await look(alice))).toBe('first');
    expect(await look(bob)).toMatchObject({ result: { page: 'blank' }, notice: lost });
  });

  test('only an MCP upstream has the setting', async () => {
    for (const entry of [{ sessions: 'shared' }, { kind: 'mcp', sessions: 'none' }]) {
      const { status, text } = await world.owner.post('/api/apply', {
        upstreams: [{ name: 'x', url: world.upstream.url, ...entry }],
      });
      expect([status, text]).toEqual([400, expect.stringContaining('sessions')]);
    }
  });
});

describe('stdio children', () => {
  test('the 17th caller is overloaded, which harms nobody else, and its queued call waits', async () => {
    const { name, upstream, call, look, define } = await child('full');
    await define('later', { execution: 'queued' });
    const children: string[] = [];
    for (let user = 0; user < 16; user++)
      children.push((await call(app, 'about', {}, `u${user}`)).result.self);
    expect(new Set(children).size).toBe(16);

    for (let tries = 0; tries < 12; tries++)
      expect(await look(app, 'late')).toMatchObject({ status: 'refused', error: { code: 'overloaded' } });
    const { headers, body } = await app.invoke('full_look', {}, { 'x-end-user': 'late' });
    const seconds = Number(headers['retry-after']);
    expect([seconds > 400, seconds <= 600, body.error.message]).toEqual([
      true,
      true,
      expect.stringContaining(`${seconds} s`),
    ]);
    expect((await look(app, 'u0')).status).toBe('succeeded');
    const twin = await register({ name: 'twin', url: 'stdio:full' });
    expect((await twin.look(app, 'late')).error.code).toBe('overloaded');

    const { id } = await call(app, 'later', {}, 'late');
    expect((await app.ended((await call(app, 'later', {}, 'u1')).id)).status).toBe('succeeded');
    expect((await world.owner.record(id)).status).toBe('queued');
    await world.owner.apply({ upstreams: [{ ...upstream, name, maxConcurrent: 100 }] });
    await until(async () => (await world.owner.record(id)).status === 'succeeded');
    await until(() => !children.some(pidOf));
  });

  test('a principal with no child takes over the least recently used of one that has many', async () => {
    const { upstream, open, look, call } = await child('fair');
    await open(alice, 'kept');
    for (let user = 0; user < 15; user++) await open(app, 'mine', `u${user}`);
    await look(app, 'u0');
    expect(pageIn(await look(bob))).toBe('blank');
    expect([await look(alice), await look(app, 'u0')].map(pageIn)).toEqual(['kept', 'mine']);
    expect((await look(app, 'u1')).error.code).toBe('overloaded');
    await call(bob, 'crash');
    expect(await look(app, 'u1')).toMatchObject({ result: { page: 'blank' }, notice: lost });
    await world.owner.apply({ upstreams: [{ ...upstream, maxConcurrent: 100 }] });
  });

  test("one caller's crashes cost another neither its child nor the tool", async () => {
    const { open, look, call } = await child('crashing');
    await open(bob, 'kept');
    await call(alice, 'crash');
    expect((await look(alice)).notice).toEqual(lost);
    await until(async () => /started again in [3-9]/.test((await call(alice, 'crash')).error.message));
    for (let tries = 0; tries < 12; tries++) await look(alice);
    expect(pageIn(await look(bob))).toBe('kept');
  });
});

test('a session or a child that is idle for ten minutes is closed, and its caller told', async () => {
  const NODE_OPTIONS = `--import ${new URL('../support/skip-time.mjs', import.meta.url).href}`;
  const [web, local] = [await browser(), await child('idle')];
  const other = await startToolgate(world.database, { ...env, NODE_OPTIONS });
  async function sixMinutesPass({ command, gateway }: Server) {
    const skips = () => command.logs.filter(({ msg }) => msg === 'time_skipped').length;
    const before = skips();
    command.child.kill('SIGUSR2');
    await until(async () => skips() > before && (await fetch(`${gateway}/readyz`)).ok);
  }
  const [away, busy] = [alice.on(other), bob.on(other)];
  for (const site of [web, local]) for (const caller of [away, busy]) await site.open(caller, 'dock-3');
  const { self } = (await local.call(away, 'about')).result;

  await sixMinutesPass(other);
  for (const site of [web, local]) await site.look(busy);
  await sixMinutesPass(other);
  await until(() => web.server.sessions.size === 1 && !pidOf(self));
  for (const site of [web, local]) {
    expect(await site.look(away)).toMatchObject({ result: { page: 'blank' }, notice: lost });
    expect(pageIn(await site.look(busy))).toBe('dock-3');
  }
});
