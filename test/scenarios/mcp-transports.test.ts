import { spawn } from 'node:child_process';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import { ScriptedServer } from '../support/mcp.js';
import { root } from '../support/process.js';
import { reported } from '../support/reported.js';
import { SdkServer } from '../support/sdk-servers.js';
import { startToolgate, useToolgate, type Client } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl, hang, inTurn, json, type Handler, type Seen } from '../support/upstream.js';

const world = useToolgate();
const lost = expect.stringContaining('earlier session');
const key = 'upstream-key-123';
let bob: Client;
beforeAll(async () => {
  bob = await world.owner.principal('bob', ['everything']);
});

let upstreams = 0;
async function register(url: string, access: object = { headers: { Authorization: `Bearer ${key}` } }) {
  const name = `mcp${++upstreams}`;
  await world.owner.apply({
    upstreams: [{ name, kind: 'mcp', url, ...access }],
  });
  const list = async () => (await world.owner.post(`/api/upstreams/${name}/import`, { release: 'now' })).body;
  const call = async (tool: string, args = {}, caller = world.caller) =>
    (await caller.invoke(`${name}_${tool}`, args)).body;
  return { name, list, call, report: await list() };
}

async function sdkAt(path: string, intercept?: SdkServer['intercept']) {
  const sdk = await SdkServer.start();
  sdk.intercept = intercept ?? sdk.intercept;
  const upstream = await register(sdk.http.url + path);
  await until(() => sdk.sessions.size === 0);
  return { sdk, ...upstream };
}

/** A scripted server, of which `change` may answer any JSON-RPC message instead. */
async function scripted(change: (message: any, seen: Seen) => Handler | false = () => false) {
  const server = await ScriptedServer.start();
  const usual = server.http.handler;
  server.http.handler = (response, seen) =>
    (change(JSON.parse(seen.body || '{}'), seen) || usual)(response, seen);
  return { server, ...(await register(`${server.http.url}/mcp`)) };
}

const redirect = (location: string, status = 307): Handler => json('', status, { location });
const stream = (response: ServerResponse) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
const isCall = ({ body }: Seen) => body.includes('tools/call');
const done = { content: [{ type: 'text', text: 'done' }] };

describe.each(['/sse', '/mcp'])("the SDK's server at %s", (path) => {
  test('is imported and called, with credentials on every request, and each caller has a session', async () => {
    const { sdk, call } = await sdkAt(path);
    expect((await call('count')).result).toBe(reported('mcp.legacy-sse').expected.result);
    await call('open', { page: 'payslip-7' });
    expect([(await call('look', {}, bob)).result, (await call('look')).result]).toEqual([
      'blank',
      'payslip-7',
    ]);
    expect(new Set(sdk.http.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set([`Bearer ${key}`]),
    );
    // Only the import had to find out what the server speaks.
    expect(sdk.http.requests.filter(({ body }) => body.includes('server/discover'))).toHaveLength(1);
  });

  test('has its pings answered between calls, and other requests declined', async () => {
    const { sdk, call } = await sdkAt(path);
    await call('open', { page: 'dock-3' });
    const { server } = sdk.session.server;
    expect(await server.ping()).toEqual({});
    await expect(server.request({ method: 'roots/list' }, z.any())).rejects.toMatchObject({ code: -32601 });
    const { result, notice } = await call('look');
    expect([result, notice]).toEqual([reported('mcp.heartbeat-on-get-stream').expected.look, undefined]);
  });

  test('that has forgotten a session runs a write once, in a new one, and the old stream is closed', async () => {
    const { sdk, call } = await sdkAt(path);
    await call('look');
    const listening = sdk.http.requests.findLast(({ method }) => method === 'GET')!;
    sdk.sessions.clear();
    expect([await call('count'), sdk.ran]).toMatchObject([{ result: '7 crates', notice: lost }, ['count']]);
    await until(() => listening.aborted);
  });

  test('does not hold up a gateway that stops', async () => {
    const { sdk, call } = await sdkAt(path);
    const other = await startToolgate(world.database);
    await call('look', {}, bob.on(other));
    expect(sdk.sessions.size).toBe(1);
    await other.command.stop();
    expect([other.command.code, other.command.logs.filter(({ level }) => level === 'error')]).toEqual([
      0,
      [],
    ]);
    await until(() => sdk.sessions.size === 0);
  });
});

test.each([
  ['sse', '/sse'],
  ['streamableHttp', '/mcp'],
])('the reference server works over %s', async (transport, path) => {
  const url = await closedUrl();
  const script = join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const child = spawn(process.execPath, [script, transport], {
    env: { PORT: new URL(url).port },
    stdio: 'ignore',
  });
  try {
    await until(() => fetch(url).catch(() => false));
    const { call } = await register(url + path);
    expect((await call('echo', { message: '你好' })).result).toBe('Echo: 你好');
    expect((await call('get_structured_content', { location: 'Chicago' })).result).toHaveProperty('humidity');
  } finally {
    child.kill('SIGKILL');
  }
});

describe('HTTP+SSE', () => {
  test('a write whose stream ends is unknown and not sent again, and the next call has a new session', async () => {
    const { sdk, call } = await sdkAt('/sse');
    sdk.gate = new Promise(() => undefined);
    const counting = call('count');
    await until(() => sdk.ran.length > 0);
    await sdk.session.transport.close();
    expect(await counting).toMatchObject({
      status: 'unknown',
      error: { message: expect.stringContaining('stream ended') },
    });
    expect([await call('look'), sdk.ran]).toMatchObject([{ result: 'blank', notice: lost }, ['count']]);
  });

  test('the limit on a reply holds for each event, and not for the stream', async () => {
    const { call } = await sdkAt('/sse');
    await call('open', { page: 'kept' });
    for (const _ of [1, 2, 3]) expect((await call('fill', { size: 6 << 20 })).status).toBe('succeeded');
    expect((await call('look')).result).toBe('kept');
    expect(await call('fill', { size: 17 << 20 })).toMatchObject({
      status: 'unknown',
      error: { message: expect.stringContaining('larger than') },
    });
  });

  test('a large event that nobody waits for is dropped, and the session goes on', async () => {
    const { sdk, call } = await sdkAt('/sse');
    await call('open', { page: 'kept' });
    const { server, transport } = sdk.session;
    await transport.send({
      jsonrpc: '2.0',
      id: 'large',
      method: 'ping',
      params: { pad: 'x'.repeat(1 << 20) },
    });
    await server.server.ping();
    expect(sdk.http.requests.filter(({ body }) => body.includes('large'))).toEqual([]);
    expect((await call('look')).result).toBe('kept');
  });

  test("a bridge that sends every answer to every session gives no caller another's", async () => {
    const { sdk, call } = await sdkAt('/sse');
    await Promise.all([call('look'), call('look', {}, bob)]);
    const sends = [...sdk.sessions.values()].map(({ transport }) => transport.send.bind(transport));
    for (const { transport } of sdk.sessions.values())
      transport.send = (message) => Promise.all(sends.map((send) => send(message)));
    let finish!: () => void;
    sdk.gate = new Promise<void>((resolve) => (finish = resolve));
    const counting = call('count', {}, bob);
    await until(() => sdk.ran.length > 0);
    await call('open', { page: 'payslip-7' });
    finish();
    expect((await counting).result).toBe('7 crates');
  });

  test('the token that opened a stream stays hidden after it was renewed', async () => {
    const sdk = await SdkServer.start();
    const tokens = () => world.upstream.requests.length;
    world.upstream.handler = (response, seen) =>
      json({ access_token: `access-token-${tokens()}`, token_type: 'Bearer', expires_in: 3600 })(
        response,
        seen,
      );
    const oauth = { tokenUrl: world.upstream.url, clientId: 'gateway', clientSecret: 'client-secret-1' };
    const { call } = await register(`${sdk.http.url}/sse`, { oauth });
    await call('open', { page: `access-token-${tokens()}` });
    sdk.intercept = (seen) => isCall(seen) && json({}, 401);
    await call('look');
    sdk.intercept = () => false;
    const before = sdk.http.last.headers.authorization;
    expect((await call('look')).result).toBe('[masked]');
    expect(sdk.http.last.headers.authorization).not.toBe(before);
  });

  test('messages never go to another origin', async () => {
    const announce: Handler = (response) =>
      stream(response).write(`event: endpoint\ndata: ${world.upstream.url}/messages?token=abc\n\n`);
    const { report } = await sdkAt('/sse', ({ method }) => method === 'GET' && announce);
    expect(report.error.message).toContain(`sent to ${world.upstream.url}, which is not`);
    expect(world.upstream.requests).toEqual([]);
  });

  test.each<[string, Handler]>([
    ['405', json({}, 405)],
    ['500', json({ message: "Request method 'POST' is not supported" }, 500)],
    ['an error in a 200', json({ code: 500, msg: '不支持POST请求' })],
    ['a stream', (response) => stream(response).write('event: endpoint\ndata: /messages\n\n')],
  ])('is found where a POST gets %s', async (_, answer) => {
    const { call } = await sdkAt('/sse', ({ method, url }) => method === 'POST' && url === '/sse' && answer);
    expect((await call('count')).result).toBe('7 crates');
  });

  test('a refusal of the stream is reported, and not that of the other transport', async () => {
    const { report } = await sdkAt(
      '/sse',
      ({ method }) => method === 'GET' && json({ error: 'Key expired' }, 401),
    );
    expect(report.error.message).toContain('401 to the MCP handshake: Key expired');
  });
});

describe('redirects', () => {
  const { result } = reported('mcp.redirect-same-origin').expected;

  test.each([
    ['/mcp', '/mcp/', 307],
    ['/mcp/', '/mcp', 308],
    ['/sse', '/sse/', 307],
  ])('from %s to %s by %i is followed, and then costs no request', async (from, to, status) => {
    const { sdk, call } = await sdkAt(from, ({ url }) => url === from && redirect(to, status));
    await call('look');
    const before = sdk.http.requests.length;
    expect([(await call('count')).result, sdk.http.requests.length - before]).toEqual([result, 1]);
  });

  test('one for a single call is followed for that call alone', async () => {
    const { sdk, call } = await sdkAt(
      '/mcp',
      (seen) => seen.url === '/mcp' && seen.body.includes('"count"') && redirect('/mcp/docs/d1?v=2'),
    );
    expect([(await call('count')).result, sdk.http.last.url, sdk.ran]).toEqual([
      result,
      '/mcp/docs/d1?v=2',
      ['count'],
    ]);
    await call('look');
    expect(sdk.http.last.url).toBe('/mcp');
  });

  test.each([
    ['another origin', () => `${world.upstream.url}/mcp`, 307, 'failed'],
    ['another path', (own: string) => `${own}/mcp-admin`, 308, 'failed'],
    ['itself', (own: string) => `${own}/mcp`, 307, 'failed'],
    ['a page, by 302', (own: string) => `${own}/mcp/done`, 302, 'unknown'],
  ])('one to %s is not, and is named without its secrets', async (_, targetOf, code, status) => {
    const { sdk, call, list } = await sdkAt('/mcp');
    const target = targetOf(sdk.http.url);
    const answer = redirect(`${target}?code=one-time-code#${key}`, code);
    sdk.intercept = (seen) => isCall(seen) && answer;
    const called = await call('count');
    expect([called.status, sdk.ran, world.upstream.requests]).toEqual([status, [], []]);
    sdk.intercept = () => answer;
    for (const { error } of [called, await list()]) {
      expect(error.message).toContain(target);
      expect(JSON.stringify(error)).not.toMatch(/one-time|upstream-key/);
    }
  });
});

describe("a session's event stream", () => {
  test('is opened again where it left off, and a flood of pings gets few answers at once', async () => {
    const { server, call } = await scripted(({ id }) => String(id).startsWith('flood') && (() => undefined));
    const pings = Array.from({ length: 200 }, (_, index) => event({ id: `flood${index}`, method: 'ping' }));
    const answers = (id: string) => server.http.requests.filter(({ body }) => body.includes(`"id":"${id}`));
    server.onListen = (response) =>
      stream(response).end(`retry: 100\nid: e1\n${event({ id: 'first', method: 'ping' })}`);
    const usual = server.http.handler;
    server.http.handler = (response, seen) =>
      seen.headers['last-event-id'] === 'e1' ? stream(response).write(pings.join('')) : usual(response, seen);
    await call('work');
    await until(() => answers('flood').length >= 7);
    expect((await call('work')).result).toBe('done');
    expect([answers('first').length, answers('flood').length <= 8]).toEqual([1, true]);
  });

  test('may carry the answer to a request that got 202, and one that is late or repeated harms nothing', async () => {
    const { server, call } = await scripted();
    let listening: ServerResponse;
    server.onListen = (response) => (listening = stream(response)).flushHeaders();
    server.onCall = (id) => (response) => {
      response.writeHead(202).end();
      const late = `data: {"jsonrpc":"2.0","id":${id - 1},"result":{"id":1844674407370955161}}\n\n`;
      listening.write(late + event({ id, result: done }).repeat(2));
    };
    expect([(await call('work')).result, (await call('work')).result]).toEqual(['done', 'done']);
  });
});

describe('a server is understood', () => {
  const initialized = (protocolVersion: string, id: unknown) =>
    json({
      jsonrpc: '2.0',
      id,
      error: null,
      result: { protocolVersion, capabilities: {}, serverInfo: { name: 's', version: '1' } },
    });

  test.each<[string, (id: string) => Handler]>([
    ['500', () => json('Oops', 500)],
    ['403', () => json({}, 403)],
    ['202', () => json('', 202)],
    ['a page', () => json('<html>', 200, { 'content-type': 'text/html' })],
    ['an error with no id', () => json({ jsonrpc: '2.0', id: null, error: { code: -32601, message: 'No' } })],
    ['an empty result', (id) => json({ jsonrpc: '2.0', id, result: {} })],
    ['nothing', () => hang],
    ['a reset', () => (response) => response.destroy()],
  ])('that answers server/discover with %s', async (_, answer) => {
    const { call } = await scripted(({ id, method }) => method === 'server/discover' && answer(id));
    expect((await call('work')).result).toBe('done');
  });

  test('that speaks only the newest revision, and is slow to wake', async () => {
    const server = await ScriptedServer.start('2026-07-28');
    server.http.handler = inTurn(hang, server.http.handler);
    expect((await (await register(server.http.url)).call('work')).result).toBe('done');
  });

  test.each(['2024-11-05', '2025-03-26'])(
    'that speaks %s, and answers a notification with 204',
    async (revision) => {
      const { call } = await scripted(({ id, method }) => {
        if (method === 'initialize') return initialized(revision, String(id));
        const result = method === 'tools/list' ? { tools: [{ name: 'work' }] } : done;
        return id === undefined ? json('', 204) : json({ jsonrpc: '2.0', id: String(id), result });
      });
      expect((await call('work')).result).toBe('done');
    },
  );

  test.each<[string, (text: string) => [string | Buffer, object]]>([
    ['text/plain', (text) => [text, { 'content-type': 'text/plain' }]],
    ['a byte order mark', (text) => [`\uFEFF${text}`, {}]],
    ['a batch', (text) => [`[${text}]`, {}]],
    ['gzip', (text) => [gzipSync(text), { 'content-type': 'application/json', 'content-encoding': 'gzip' }]],
    [
      'CRLF events',
      (text) => [`: hi\r\n\r\ndata: ${text}\r\n\r\n`, { 'content-type': 'Text/Event-Stream; charset=UTF-8' }],
    ],
  ])('that answers in %s', async (_, encode) => {
    const { server, call } = await scripted();
    server.onCall = (id) => (response) => {
      const [body, headers] = encode(JSON.stringify({ jsonrpc: '2.0', id, result: done }));
      response.writeHead(200, { ...headers }).end(body);
    };
    expect((await call('work')).result).toBe('done');
  });

  test('whose stream is reset before its answer, which is then fetched', async () => {
    const { server, call } = await scripted();
    const reset: Handler = (response) =>
      stream(response).write('id: e1\nretry: 100\ndata:\n\n', () => response.destroy());
    const resume: Handler = (response) =>
      stream(response).end(event({ id: server.calls[0].id, result: done }));
    const answer = inTurn(reset, json({}, 503), resume);
    server.onCall = () => answer;
    expect([(await call('work')).result, server.calls.length]).toEqual(['done', 1]);
  });

  const page = (name: string, nextCursor?: unknown) => ({ tools: [{ name }], nextCursor });
  test.each<[string, (cursor: any) => object, string[]]>([
    ['null', () => page('a', null), ['a']],
    ['an empty cursor that it ignores', () => page('a', ''), ['a']],
    ['a cursor that never moves', () => page('a', 'x'), ['a']],
    ['a cursor back to the start', (cursor) => (cursor ? page('b', '') : page('a', 'b')), ['a', 'b']],
    ['a number, and then no tools', (cursor) => (cursor === 1 ? { tools: null } : page('a', 1)), ['a']],
  ])('whose list ends with %s', async (_, pageAt, names) => {
    const { report } = await scripted(
      ({ id, method, params }) =>
        method === 'tools/list' && json({ jsonrpc: '2.0', id, result: pageAt(params?.cursor) }),
    );
    expect([report.tools.map(({ source }) => source), report.skipped]).toEqual([names, []]);
  });

  test('that refuses the empty cursor which it gave', async () => {
    const { report } = await scripted(({ id, method, params }) => {
      const answer =
        params?.cursor === ''
          ? { error: { code: -32602, message: 'Bad cursor' } }
          : { result: page('a', '') };
      return method === 'tools/list' && json({ jsonrpc: '2.0', id, ...answer });
    });
    expect(report.tools).toHaveLength(1);
  });

  test('but a revision that nobody knows is named', async () => {
    const { report } = await scripted(
      ({ id, method }) => method === 'initialize' && initialized('2031-01-01', id),
    );
    expect(report.error.message).toContain('not supported: 2031-01-01');
  });
});

describe.each(['initialize', 'tools/list', 'tools/call'])('a refusal of %s is quoted', (refused) => {
  const words = `租户 north has no seat for ${key} ${'and so on '.repeat(500)}`;
  test.each<[string, (id: number) => Handler]>([
    [
      'a JSON-RPC error',
      (id) => json({ jsonrpc: '2.0', id, error: { code: -32000, message: 'No', data: words } }),
    ],
    ['a 403', () => json({ detail: words }, 403)],
    ['plain text', () => json(words, 422, { 'content-type': 'text/plain' })],
    ['a header', () => json('', 401, { 'www-authenticate': `Bearer error_description="${words.slice(3)}"` })],
    ['an error in a 200', () => json({ code: 401, msg: words })],
  ])('from %s, briefly and without secrets', async (_, answer) => {
    const { report, call } = await scripted(({ id, method }) => method === refused && answer(id));
    const { error } = report.error ? report : await call('work');
    expect(error.message).toContain('north has no seat for [masked] and so on');
    expect([error.message.length < 700, JSON.stringify(error).includes(key)]).toEqual([true, false]);
  });
});

describe('structured content', () => {
  const { input, expected } = reported('mcp.data-only-in-structured');
  let upstream: Awaited<ReturnType<typeof scripted>>;
  beforeAll(async () => {
    upstream = await scripted();
  });
  async function shownFor(result: object) {
    upstream.server.answers(result);
    return (await world.caller.toolCalls([[`${upstream.name}_work`, '{}']]))[0].content;
  }

  test.each([false, true])('reaches the model beside the text, with isError %s', async (isError) => {
    const shown = await shownFor({ ...input.result, isError });
    for (const part of expected.model_text_contains) expect(shown).toContain(part);
  });

  test.each([
    [['{\n "b": 2,\n "a": 1\n}'], { a: 1, b: 2 }],
    [['Found it.', '{"a": 1}'], { a: 1 }],
    [['7 crates'], { result: '7 crates' }],
    [['north', '{"bin": 4}'], { result: ['north', { bin: 4 }] }],
    [['[1, 2]'], undefined],
    [['One.', 'Two.'], undefined],
  ])('is not repeated after %j', async (texts, structuredContent) => {
    const content = texts.map((text) => ({ type: 'text', text }));
    expect(await shownFor({ content, structuredContent })).toBe(texts.join('\n'));
  });
});
