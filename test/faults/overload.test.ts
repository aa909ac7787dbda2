import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Agent, request } from 'undici';
import { createDatabase, sql } from '../support/database.js';
import { httpTool, startToolgate, useToolgate, type Client, type Server } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, json, Upstream } from '../support/upstream.js';

describe('one gateway', () => {
  const world = useToolgate();
  const sockets: Socket[] = [];
  let other: Client;
  beforeAll(async () => void (other = await world.owner.principal('other', ['everything'])));
  afterEach(() => sockets.splice(0).forEach((socket) => socket.destroy()));

  async function open(text = '') {
    const socket = connect(Number(new URL(world.server.gateway).port), '127.0.0.1').on(
      'error',
      () => undefined,
    );
    sockets.push(socket);
    await once(socket, 'connect');
    socket.write(text);
    return socket;
  }
  const head = (tool: string, bytes: number) =>
    `POST /v1/tools/${tool}/invoke HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${world.caller.key}\r\nContent-Length: ${bytes}\r\n\r\n`;
  const answerOn = async (socket: Socket) => String((await once(socket, 'data'))[0]);

  /** More connections than may wait, each of which the gateway has accepted. */
  async function openFlood() {
    const flood: Socket[] = [];
    const first = `GET /v1/models HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${world.caller.key}\r\n\r\n`;
    for (let n = 0; n < 3000; n++) flood.push(await open(first));
    await Promise.all(flood.map(answerOn));
    return flood;
  }

  test('sheds a flood with 503, sends none of what it shed, serves others meanwhile, and recovers', async () => {
    const tool = await world.tool();
    const flood = await openFlood();
    // So that all of it arrives at once, however slow this process is.
    world.server.command.child.kill('SIGSTOP');
    for (const socket of flood) socket.write(`${head(tool, 2)}{}`);
    const served = other.invoke(tool);
    world.server.command.child.kill('SIGCONT');
    const answers = await Promise.all(flood.map(answerOn));
    const unrecorded = answers.filter((text) => !text.includes('"id"'));

    expect(new Set(answers.map((text) => text.slice(9, 12)))).toEqual(new Set(['200', '503']));
    expect(unrecorded[0]).toMatch(/retry-after: 1[^]*"status":"refused","error":\{"code":"overloaded"/);
    expect([(await served).status, (await world.caller.invoke(tool)).status]).toEqual([200, 200]);
    expect(world.upstream.requests).toHaveLength(
      answers.filter((text) => text.startsWith('HTTP/1.1 200')).length + 2,
    );
    expect((await world.owner.get('/api/status')).body.counters.overloaded).toBeGreaterThanOrEqual(
      unrecorded.length,
    );
  });

  test('goes on serving while a flood asks again as fast as it is refused', async () => {
    const call = `${head(await world.tool(), 2)}{}`;
    const flood = await openFlood();
    const statuses = { '200': 0, '503': 0 };
    const floods = flood.map(async (socket) => {
      const seen = new Set<string>();
      while (statuses['503'] < 30_000) {
        socket.write(call);
        const status = (await answerOn(socket)).slice(9, 12) as keyof typeof statuses;
        if (statuses['503'] < 30_000) statuses[status]++;
        seen.add(status);
      }
      return [...seen];
    });

    expect(new Set((await Promise.all(floods)).flat())).toEqual(new Set(['200', '503']));
    // Four calls start for every 64 refusals, and some have not ended yet.
    expect(statuses['200']).toBeGreaterThan(30_000 / 32);
  });

  test('holds only so many bytes for one principal, and frees them when its clients go', async () => {
    const tool = await world.tool();
    const megabyte = ' '.repeat(2 ** 20);
    for (let n = 0; n < 200; n++) await open(head(tool, 8 * 2 ** 20));
    expect((await world.caller.invoke(tool, { text: megabyte.slice(100) })).status).toBe(200);

    const answers: string[] = [];
    for (const socket of sockets) socket.on('data', (text) => answers.push(String(text))).write(megabyte);
    await until(() => answers.length >= 70);
    expect(new Set(answers.map((text) => text.slice(9, 12)))).toEqual(new Set(['503']));
    expect((await other.invoke(tool, { text: megabyte.slice(100) })).status).toBe(200);

    for (const socket of sockets.splice(0)) socket.destroy();
    const { handler, open: release } = gate();
    world.upstream.handler = handler;
    await sleep(500);
    const large = Array.from({ length: 100 }, () =>
      world.caller.post(`/v1/tools/${tool}/invoke`, `{}${megabyte}`),
    );
    await until(() => world.upstream.requests.length === 102).finally(release);
    expect(new Set((await Promise.all(large)).map(({ status }) => status))).toEqual(new Set([200]));
  });

  test('goes on counting the bytes of calls whose clients have left', async () => {
    const tool = await world.tool({ timeoutMs: 60_000 });
    const { handler, open: release } = gate();
    world.upstream.handler = handler;
    const body = `{}${' '.repeat(7 * 2 ** 20)}`;
    for (let n = 1; n <= 18; n++) {
      const socket = await open(head(tool, body.length) + body);
      await until(() => world.upstream.requests.length === n);
      socket.destroy();
    }
    const large = () => world.caller.post('/v1/tools/none/invoke', body);
    expect((await large()).status).toBe(503);
    release();
    await until(async () => (await large()).status === 404);
  });

  test("sheds one principal's batches, and lets another's workflow finish", async () => {
    const [tool, write] = [await world.tool(), await world.tool()];
    const steps = ['a', 'b'].map((id) => ({ id, tool: write, arguments: {} }));
    await world.owner.apply({ tools: [{ name: 'flow', timeoutMs: 60_000, workflow: { steps } }] });
    await world.owner.apply({
      tools: [httpTool(tool, { execution: 'queued', maxConcurrent: 1, release: 'now' })],
    });
    const { handler, open: release } = gate();
    world.upstream.handler = (response, seen) =>
      (seen.url === `/${tool}` ? handler : json({}))(response, seen);
    const batch = () =>
      world.caller.toolCalls(
        Array.from({ length: 128 }, () => [tool, {}]),
        { prefer: 'wait=5' },
      );
    const [flow, ...batches] = await Promise.all([
      sleep(500).then(() => other.invoke('flow')),
      ...Array.from({ length: 40 }, batch),
    ]);
    await world.owner.apply({ tools: [httpTool(tool, { enabled: false })] });
    release();
    const shed = batches.flat().filter(({ content }) => content.includes('as many calls in progress'));
    expect([flow.body.status, shed.length > 0, shed.length <= 8 * 128]).toEqual(['succeeded', true, true]);
  });

  test('drops clients that send nothing, or their headers slowly, and serves others meanwhile', async () => {
    const tool = await world.tool();
    for (let n = 0; n < 500; n++) (await open(n % 2 ? '' : 'POST /mcp HTTP/1.1\r\nX-Slow: ')).resume();
    const drip = setInterval(() => sockets.forEach((socket, n) => n % 2 || socket.write('a')), 500);
    expect((await world.caller.invoke(tool)).status).toBe(200);
    await until(() => sockets.every((socket) => socket.destroyed)).finally(() => clearInterval(drip));
  });
});

test('a rolling restart of the gateways and the workers fails no call', async () => {
  const [database, upstream, dispatcher] = [await createDatabase(), await Upstream.start(), new Agent()];
  upstream.handler = (response, seen) => sleep(100).then(() => json(seen.body)(response, seen));
  const start = (part: string) => startToolgate(database, { TOOLGATE_NOTICE_SECONDS: '2' }, ['--only', part]);
  const { owner } = await start('admin');
  await owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [httpTool('now'), httpTool('later', { execution: 'queued' })],
  });
  const { key } = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
  const parts = ['gateway', 'worker', 'gateway', 'worker'];
  const replicas: Server[] = await Promise.all(parts.map(start));

  // A balancer that knows only what /readyz told it, keeps its connections, and never tries a call again.
  const state = { running: true, ready: [] as string[] };
  async function probe() {
    const isReady = (url: string) =>
      owner.get(`${url}/readyz`).then(
        ({ status }) => status === 200 && url,
        () => false as const,
      );
    state.ready = (await Promise.all(replicas.flatMap(({ gateway }) => gateway ?? []).map(isReady))).filter(
      (url) => url !== false,
    );
  }
  const answers: string[] = [];
  async function call(tool: string) {
    const url = `${state.ready[answers.length % state.ready.length]}/v1/tools/${tool}/invoke`;
    const sent = request(url, {
      dispatcher,
      method: 'POST',
      headers: { authorization: `Bearer ${key}` },
      body: '{}',
    });
    answers.push(
      await sent.then(({ body, statusCode }) => body.dump().then(() => `${tool} ${statusCode}`), String),
    );
  }
  const repeat = async (work: () => Promise<unknown>, pauseMs: number) => {
    for (; state.running; await sleep(pauseMs)) await work();
  };
  await probe();
  const loops = [
    repeat(probe, 250),
    repeat(() => call('later'), 50),
    ...Array.from({ length: 8 }, () => repeat(() => call('now'), 0)),
  ];
  for (const [index, part] of parts.entries()) {
    expect((await replicas[index].command.stop()).code).toBe(0);
    replicas[index] = await start(part);
    await probe();
  }
  state.running = false;
  await Promise.all(loops);

  const ended = () => sql(database, 'SELECT status FROM outcomes');
  await until(async () => (await ended()).length >= answers.length).catch(() => undefined);
  expect(new Set(answers)).toEqual(new Set(['now 200', 'later 202']));
  expect([new Set((await ended()).map(({ status }) => status)), upstream.requests.length]).toEqual([
    new Set(['succeeded']),
    answers.length,
  ]);
  await Promise.all([upstream.close(), dispatcher.close()]);
});
