import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { reported } from '../support/reported.js';
import { objectOf, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl, hang, json, Upstream, type Handler } from '../support/upstream.js';

const world = useToolgate(() => ({ TOOLGATE_DENY_RANGES: '127.0.0.2/32' }));

const reply =
  (body: string | Buffer, headers = {}, status = 200): Handler =>
  (response) =>
    response.writeHead(status, headers).end(body);
const typed = (type: string, more = {}) => ({ 'content-type': type, ...more });

async function callWith(handler: Handler, more = {}) {
  world.upstream.handler = handler;
  return world.caller.invoke(await world.tool(more));
}

async function toolOn(url: string, more = {}) {
  await world.owner.apply({ upstreams: [{ name: 'other', url }] });
  return world.tool({ http: { upstream: 'other', method: 'POST', path: '/x' }, ...more });
}

describe('requests', () => {
  const parameters = { ...objectOf({ id: { type: 'string' } }, ['id']), additionalProperties: true };
  const get = (path: string) => world.tool({ parameters, http: { upstream: 'up', method: 'GET', path } });

  test('arguments go to the path, then the query or the body', async () => {
    const args = { id: '订单 1', q: 'a&b=c+d', tags: ['x', 'y'], on: true, none: null, box: { kg: 1 } };
    await world.caller.invoke(await get('/订单/{id}?units=si'), args);
    expect(world.upstream.last).toMatchObject({
      url: '/%E8%AE%A2%E5%8D%95/%E8%AE%A2%E5%8D%95%201?units=si&q=a%26b%3Dc%2Bd&tags=x&tags=y&on=true&box=%7B%22kg%22%3A1%7D',
      body: '',
    });
    await world.caller.invoke(
      await world.tool({ parameters, http: { upstream: 'up', method: 'put', path: '/o/{id}' } }),
      { id: '7', n: null },
    );
    expect(world.upstream.last).toMatchObject({
      method: 'PUT',
      url: '/o/7',
      body: '{"n":null}',
      headers: typed('application/json'),
    });
  });

  test("the path is appended to the upstream's, and the caller's headers stay behind", async () => {
    await world.caller.invoke(
      await toolOn(`${world.upstream.url}/v1/`),
      {},
      { cookie: 'a=b', 'x-end-user': 'ann' },
    );
    expect(world.upstream.last.url).toBe('/v1/x');
    expect(JSON.stringify(world.upstream.last.headers)).not.toMatch(/authorization|cookie|ann|tg_/);
  });

  test('no argument leaves its segment or overrides the fixed query', async () => {
    const tool = await get('/orders/{id}/items?tenant=a');
    for (const id of [
      '',
      '.',
      '..',
      '../admin',
      'a/../../admin',
      '..\\admin',
      '\ud800',
      'x'.repeat(20_000),
    ]) {
      const { status, body } = await world.caller.invoke(tool, { id });
      expect([status, body.error.details.problems[0].path]).toEqual([422, 'id']);
    }
    expect((await world.caller.invoke(tool, { id: '1', Tenant: 'b' })).status).toBe(422);
    expect(world.upstream.requests).toEqual([]);
    for (const id of ['a/b', 'a?x=1', 'a#b', '%2e%2e', '//host', 'a\r\nX: y', '1..2', '{id}']) {
      await world.caller.invoke(tool, { id });
      expect(world.upstream.last.url).toBe(`/orders/${encodeURIComponent(id)}/items?tenant=a`);
    }
  });
});

describe('replies', () => {
  test('reply.not-json', async () => {
    const results = [];
    for (const { status, headers, body } of reported('reply.not-json').input.replies)
      results.push((await callWith(reply(body, headers, status))).body);
    expect(results).toMatchObject([
      { status: 'succeeded', result: null },
      { status: 'succeeded', result: 'dock 3 is free' },
    ]);
  });

  test('reply.binary-huge', async () => {
    const {
      replies: [binary, huge],
      result_limit_bytes: maxBytes,
    } = reported('reply.binary-huge').input;
    const blob = await callWith(reply(Buffer.from(binary.body_base64, 'base64'), binary.headers), {
      result: { maxBytes },
    });
    expect(blob.body.content).toMatchObject([{ type: 'resource', resource: { blob: binary.body_base64 } }]);

    const { body } = await callWith(
      reply(huge.body_repeat.text.repeat(huge.body_repeat.times), huge.headers),
      { result: { maxBytes } },
    );
    expect(body).toMatchObject({
      status: 'succeeded',
      truncated: true,
      result: expect.stringMatching(/^(箱 row\n){5000,}[箱 row]*…\[cut\]$/),
    });
    expect(Buffer.byteLength(body.result)).toBeLessThanOrEqual(maxBytes);
  });

  const text = '{"city":"北京"}';
  const value = { city: '北京' };
  const encoded = (coding: string) => typed('application/json', { 'content-encoding': coding });
  test.each([
    ['GBK', reply(Buffer.from('b1b1bea9', 'hex'), typed('text/plain; charset=GB2312')), '北京'],
    ['UTF-16', reply(Buffer.from(text, 'utf16le'), typed('application/json; charset="utf-16le"')), value],
    ['Latin-1', reply(Buffer.from('café', 'latin1'), typed('text/html;charset=ISO-8859-1')), 'café'],
    ['a BOM', reply(`\ufeff${text}`, typed('application/vnd.api+json')), value],
    ['JSON labelled as HTML', reply(text, typed('text/html')), value],
    ['no content type', reply(text), value],
    ['text that looks like a number', reply('007', typed('text/plain')), '007'],
    ['text labelled as JSON', reply('OK', typed('application/json')), 'OK'],
    ['XML', reply('<a/>', typed('application/xml')), '<a/>'],
    ['gzip', reply(gzipSync(text), encoded('gzip')), value],
    ['deflate', reply(deflateSync(text), encoded('deflate')), value],
    ['raw deflate', reply(deflateRawSync(text), encoded('deflate')), value],
    ['two codings', reply(brotliCompressSync(gzipSync(text)), encoded('gzip, br')), value],
    ['an empty gzip body', reply('', encoded('gzip')), null],
  ])('reads %s', async (_, handler, result) => {
    expect((await callWith(handler)).body).toMatchObject({ status: 'succeeded', result });
  });

  test('an image is content, and a model gets a note in its place', async () => {
    const { body } = await callWith(reply(Buffer.from([137, 80, 78, 71]), typed('image/png')));
    expect(body.content).toEqual([{ type: 'image', data: 'iVBORw==', mimeType: 'image/png' }]);
    expect((await world.caller.toolCalls([[body.tool, {}]]))[0].content).toMatch(
      /^\[The tool returned 4 bytes of image\/png/,
    );
    expect(
      (await callWith(reply(Buffer.alloc(999), typed('image/png')), { result: { maxBytes: 500 } })).body,
    ).toMatchObject({ truncated: true, result: expect.stringContaining('image/png') });
  });

  test('a compression bomb and an endless reply are cut', async () => {
    const bomb = await callWith(
      reply(
        gzipSync(gzipSync(Buffer.alloc(200e6, 'a'))),
        typed('text/plain', { 'content-encoding': 'gzip, gzip' }),
      ),
    );
    expect(bomb.body).toMatchObject({ status: 'succeeded', truncated: true });
    const endless = await callWith(
      (response) => {
        const more = () => response.write('["secret",'.repeat(100_000));
        response.writeHead(200, typed('application/json')).on('drain', more);
        more();
      },
      { result: { pick: ['id'] } },
    );
    expect(endless.body).toMatchObject({ status: 'succeeded', truncated: true });
    expect(endless.text).not.toContain('secret');
    await until(() => world.upstream.last.aborted);
  });

  test('pick keeps the named fields, through lists', async () => {
    const order = { id: 1, cost: 9, lines: [{ sku: 'a', cost: 4 }, { sku: 'b' }] };
    const { body } = await callWith(json(order), { result: { pick: ['id', 'lines.sku', 'absent'] } });
    expect(body.result).toEqual({ id: 1, lines: [{ sku: 'a' }, { sku: 'b' }] });
  });

  test('a cut result keeps its shape, whole rows and small fields, and tells the model', async () => {
    const rows = Array.from({ length: 5000 }, (_, id) => ({ id, name: '箱' }));
    const { body } = await callWith(json({ rows, total: 5000 }), { result: { maxBytes: 1000 } });
    expect(body.result).toEqual({ rows: rows.slice(0, body.result.rows.length), total: 5000 });
    expect(body.result.rows.length).toBeGreaterThan(30);
    const [{ content }] = await world.caller.toolCalls([[body.tool, {}]]);
    expect(JSON.parse(content)).toEqual({ truncated: true, result: body.result });
    expect(Buffer.byteLength(content)).toBeLessThanOrEqual(1000);
  });
});

describe('failures', () => {
  const reset: Handler = (response) => response.destroy();
  const dribble: Handler = (response) => response.writeHead(200).write('{');

  test("an error body reaches the model in the upstream's words", async () => {
    const { status, body } = await callWith(json({ error: { message: '库存不足' }, left: 2 }, 409));
    expect([status, body.status]).toEqual([502, 'failed']);
    expect(body.error).toEqual({
      code: 'upstream_error',
      message: "The tool's upstream answered 409: 库存不足.",
      details: { status: 409, body: { error: { message: '库存不足' }, left: 2 } },
    });
  });

  test.each([
    ['no answer', hang, 'read', 504, 'failed', 'timeout'],
    ['no answer', hang, 'write', 504, 'unknown', 'timeout'],
    ['half an answer', dribble, 'write', 504, 'unknown', 'timeout'],
    ['a reset', reset, 'read', 502, 'failed', 'upstream_unreachable'],
    ['a reset', reset, 'write', 502, 'unknown', 'interrupted'],
    ['502', json({}, 502), 'idempotent', 502, 'failed', 'upstream_error'],
    ['504', json({}, 504), 'write', 502, 'unknown', 'interrupted'],
    ['500', json({}, 500), 'write', 502, 'unknown', 'upstream_error'],
    ['501', json({}, 501), 'write', 502, 'failed', 'upstream_error'],
    ['broken gzip', reply('nope', { 'content-encoding': 'gzip' }), 'write', 502, 'unknown', 'interrupted'],
  ])('%s, case %#', async (_, handler, effect, http, status, code) => {
    const answer = await callWith(handler, { effect, timeoutMs: code === 'timeout' ? 700 : 10_000 });
    expect([answer.status, answer.body.status, answer.body.error.code]).toEqual([http, status, code]);
    expect(answer.body.error.message.includes('Do not repeat')).toBe(status === 'unknown');
    expect(await world.owner.record(answer.body.id)).toMatchObject({ status, error: { code } });
    if (effect === 'write') expect(world.upstream.requests).toHaveLength(1);
    if (code === 'timeout') await until(() => world.upstream.last.aborted);
  });

  test('a write that never left is failed, and names no address', async () => {
    const { body } = await world.caller.invoke(await toolOn(await closedUrl()));
    expect(body).toMatchObject({ status: 'failed', error: { code: 'upstream_unreachable' } });
    expect(body.error.message).not.toContain('127.0.0.1');
  });

  test('a redirect is not followed', async () => {
    const { body } = await callWith(reply('', { location: `${world.upstream.url}/elsewhere` }, 307));
    expect(body.error.message).toContain('redirect');
    expect(world.upstream.requests).toHaveLength(1);
  });

  test('a denied range is refused at connect time, however the address is spelt', async () => {
    const denied = await Upstream.start('127.0.0.2');
    for (const host of ['127.0.0.2', '0x7f.2', '[::ffff:127.0.0.2]']) {
      const { body } = await world.caller.invoke(await toolOn(denied.url.replace('127.0.0.2', host)));
      expect(body.error).toMatchObject({
        code: 'upstream_unreachable',
        message: expect.stringContaining('outbound policy'),
      });
    }
    expect(denied.requests).toEqual([]);
    await denied.close();
  });
});

describe('nothingRanOn', () => {
  const entry = { name: 'erp', kind: 'http', url: 'http://127.0.0.1:1' };

  test('is stored, shown and exported', async () => {
    const erp = { ...entry, nothingRanOn: [301, 302, 500, 503, 599] };
    await world.owner.apply({ upstreams: [erp] });
    expect((await world.owner.get('/api/upstreams/erp')).body).toMatchObject(erp);
    expect((await world.owner.get('/api/manifest')).body.upstreams).toContainEqual(erp);
  });

  test.each([
    [{ nothingRanOn: [503, 303] }, 'nothingRanOn[1]: must be 301, 302, or a status from 500 to 599'],
    [{ nothingRanOn: [600] }, 'must be 301, 302'],
    [{ nothingRanOn: ['503'] }, 'must be 301, 302'],
    [{ nothingRanOn: Array(1001).fill(503) }, 'has more than 1000 items'],
    [{ nothingRanOn: [503], kind: 'model' }, 'is only for kind: http or mcp'],
    [{ nothingRanOn: [503], kind: 'mcp', url: 'stdio:files' }, 'is not for a stdio server'],
  ])('is refused where it can mean nothing (%#)', async (more, message) => {
    const { body } = await world.owner.post('/api/apply', { upstreams: [{ ...entry, ...more }] });
    expect(body.error).toMatchObject({ code: 'invalid_request', message: expect.stringContaining(message) });
  });
});
