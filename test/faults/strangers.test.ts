import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { limits } from '#kernel';
import { ScriptedProvider } from '../support/scripted-provider.js';
import { Client, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

const provider = await new ScriptedProvider(['public']).listen();
const world = useToolgate(() => provider.settings);
const sockets: Socket[] = [];
afterEach(() => sockets.splice(0).forEach((socket) => socket.destroy()));
afterAll(() => provider.close());

async function open(server: string) {
  const socket = connect(Number(new URL(server).port), '127.0.0.1').on('error', () => undefined);
  sockets.push(socket);
  await once(socket, 'connect');
  return socket;
}

const get = (path: string, header = 'Accept: */*') =>
  `GET ${path} HTTP/1.1\r\nHost: localhost\r\n${header}\r\n\r\n`;

/** Connections that each ask again as soon as they are answered. */
async function flood(server: string, connections: number, request: (serial: number) => string) {
  const answers: string[] = [];
  const opened: Socket[] = [];
  for (let n = 0; n < connections; n++) opened.push(await open(server));
  const startedAt = performance.now();
  let serial = 0;
  for (const socket of opened) {
    socket.write(request(serial++));
    socket.on('data', (text) => {
      answers.push(String(text).slice(9, 12));
      socket.write(request(serial++));
    });
  }
  return { answers, seconds: () => (performance.now() - startedAt) / 1000 };
}

const forged = (serial: number) =>
  `${[{ alg: 'RS256' }, { sub: `s${serial}` }].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.AAAA`;
const { strangersPerSecond: cheap, failedLookupsPerSecond: costly } = limits;

test.each([
  ['a bad key', 'gateway', '401', cheap, () => get('/v1/tools', 'Authorization: Bearer tg_bad')],
  ['no key', 'admin', '401', cheap, () => get('/api/tools')],
  ['an unknown route', 'gateway', '404', cheap, () => get('/nowhere')],
  ['a malformed URL', 'gateway', '400', cheap, () => get('/v1/tools/%zz')],
  ['a public route', 'gateway', '200', cheap, () => get('/.well-known/jwks.json')],
  ['the health probe', 'gateway', '200', cheap, () => get('/healthz')],
  ['forged tokens', 'gateway', '401', costly, (n) => get('/v1/tools', `Authorization: Bearer ${forged(n)}`)],
  ['made-up cookies', 'admin', '401', costly, (n) => get('/api/tools', `Cookie: toolgate_session=${n}`)],
] as const)(
  'a flood with %s is paced, and nobody else waits behind it',
  async (_, port, status, rate, request) => {
    const tool = await world.tool();
    const person = await provider.bearer(world.server, { sub: 'ann' });
    await person.get('/v1/tools');
    const { answers, seconds } = await flood(world.server[port], 3000, request);
    await until(() => answers.length > rate);

    const probe = await open(world.server[port]);
    probe.write(get('/readyz'));
    const before = answers.length;
    const [[probed], called, listed] = await Promise.all([
      once(probe, 'data'),
      world.caller.invoke(tool),
      person.get('/v1/tools'),
    ]);
    expect([String(probed).slice(9, 12), called.status, listed.status]).toEqual(['200', 200, 200]);
    // At the back of the flood, they would have seen all of it answered first.
    expect(answers.length - before).toBeLessThan(1500);
    expect(answers.length).toBeLessThanOrEqual(rate * (seconds() + 1));
    expect(new Set(answers)).toEqual(new Set([status]));
  },
);

test('a client that pipelines thousands of refused requests is dropped', async () => {
  const socket = await open(world.server.gateway);
  let answers = '';
  socket.on('data', (text) => (answers += String(text))).write(get('/nowhere').repeat(5000));
  await until(() => socket.destroyed);
  expect(answers.split('HTTP/1.1 404').length).toBeLessThan(500);
});

test('a refused request with a large body still gets its answer, and its connection goes on', async () => {
  const stranger = new Client(world.server, 'tg_bad');
  for (const [path, status] of [
    ['/v1/tool-calls', 401],
    ['/v1/nowhere', 404],
    ['/v1/tool-calls', 401],
  ] as const)
    expect((await stranger.post(path, ' '.repeat(4 << 20))).status).toBe(status);
});

test("a flood of the API reference's files holds up neither the console nor a stop", async () => {
  const server = await startToolgate(world.database);
  let bytes = 0;
  for (let n = 0; n < 300; n++)
    (await open(server.admin))
      .on('data', ({ length }) => (bytes += length))
      .write(get('/docs/swagger-ui-bundle.js').repeat(2));
  await until(() => bytes > 10e6);
  for (const _ of [1, 2, 3]) expect((await new Client(server).get('/')).status).toBe(200);
  expect((await server.command.stop()).code).toBe(0);
  // All of it would be 900 MB.
  expect([bytes < 200e6, server.command.logs.filter(({ level }) => level !== 'info')]).toEqual([true, []]);
});
