import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ScriptedServer } from '../support/mcp.js';
import { useModel } from '../support/model.js';
import { scratchFolder, toolgate } from '../support/process.js';
import { reported } from '../support/reported.js';
import { objectOf, ownerKey, useToolgate } from '../support/toolgate.js';
import { json, Upstream } from '../support/upstream.js';

const secretsDir = scratchFolder();
const world = useToolgate(() => ({ TOOLGATE_SECRETS_DIR: secretsDir }));
const model = useModel(world);
const hostOf = (url: string) => new URL(url).host;

function put(path: string, text: string) {
  mkdirSync(dirname(join(secretsDir, path)), { recursive: true });
  writeFileSync(join(secretsDir, path), text);
}

const register = (name: string, upstream: object, path = '/list') =>
  world.owner.post('/api/apply', {
    upstreams: [{ name, url: world.upstream.url, ...upstream }],
    tools: [
      {
        name,
        effect: 'read',
        parameters: objectOf({ city: { type: 'string' }, AppId: { type: 'string' } }),
        http: { upstream: name, method: 'GET', path },
      },
    ],
  });

test('a query goes with every request, beats an argument, and comes back nowhere', async () => {
  const appid = 'k3y/with+signs 密';
  await register('weather', { query: { appid, region: 'north', v: 2, strict: true } });
  world.upstream.handler = (response, seen) =>
    json({ next: seen.url, region: 'north', form: String(new URLSearchParams({ appid })) }, 200, {
      link: `<${seen.url}&page=2>; rel="next"`,
    })(response, seen);
  const { body, text } = await world.caller.invoke('weather', { city: 'Oslo', AppId: 'mine' });
  expect([...new URL(world.upstream.last.url, 'http://x').searchParams]).toEqual(
    Object.entries({ city: 'Oslo', appid, region: 'north', v: '2', strict: 'true' }),
  );
  expect(body.result.region).toBe('north');
  expect(body.headers.link).toBe(
    '</list?city=Oslo&appid=[masked]&[masked]&v=2&strict=true&page=2>; rel="next"',
  );

  await register('weather', {});
  await world.caller.invoke('weather');
  expect(world.upstream.last.url).toContain('appid=k3y');
  const pages = [`/api/invocations/${body.id}`, '/api/upstreams', '/api/manifest', '/api/changes'];
  for (const path of pages) expect(text + (await world.owner.get(path)).text).not.toContain('k3y');
  expect((await world.owner.get('/api/upstreams/weather')).body.queryNames).toEqual([
    'appid',
    'region',
    'strict',
    'v',
  ]);

  await register('weather', { query: {} });
  await world.caller.invoke('weather');
  expect(world.upstream.last.url).toBe('/list');
});

test('a credential is hidden however the upstream trims, decodes or escapes it, and an id is not', async () => {
  const basic = (login: string) => `Basic ${Buffer.from(login).toString('base64')}`;
  const twice = (text: string) => encodeURIComponent(encodeURIComponent(text));
  for (const [upstream, echo, shown = '[masked]'] of [
    [{ headers: { Authorization: 'Bearer spaceTOKEN1 ' } }, 'spaceTOKEN1'],
    [{ headers: { Authorization: basic('sample_1234567890:') } }, 'sample_1234567890'],
    [
      { headers: { Authorization: basic('warehouse:open sesame') } },
      'warehouse, open sesame',
      'warehouse, [masked]',
    ],
    [{ headers: { Authorization: 'Token token="sample-value"' } }, 'sample-value'],
    [{ headers: { 'X-App': '0a1b2c3d4e5f60718293' } }, '0a1b2c3d4e5f60718293'],
    [{ headers: { 'X-Tenant-Id': '0a1b2c3d4e5f60718293' } }, '0a1b2c3d4e5f60718293', '0a1b2c3d4e5f60718293'],
    [{ query: { key: 'p@ss w0rd!2026' } }, twice('p@ss w0rd!2026')],
    [{ query: { key: '密码 p@ss+2026' } }, twice('密码 p@ss+2026')],
  ] as [object, string, string?][]) {
    await register('echoing', upstream);
    world.upstream.handler = json([echo]);
    expect((await world.caller.invoke('echoing')).body.result).toEqual([shown]);
  }
});

test("a model's and a token's redirect name their target", async () => {
  model.script(json('', 302, { location: '/login?session=1' }));
  const oauth = { tokenUrl: `${model.provider.url}/token`, clientId: 'gateway', clientSecret: 'sample' };
  await register('redirected', { oauth });
  expect((await model.chat(await model.agent())).text).toContain('a redirect to [address]/login, which');
  for (const { text } of [
    await world.owner.post('/api/upstreams/chat/check'),
    await world.caller.invoke('redirected'),
  ])
    expect(text).toContain(`a redirect to ${model.provider.url}/login, which`);
});

test('an MCP server and a model get their query too, and one in a URL is refused with that advice', async () => {
  const server = await ScriptedServer.start();
  const { input, expected } = reported('model.url-query');
  const [url] = input.upstream.url.replace('http://127.0.0.1:PORT', model.provider.url).split('?');
  await world.owner.apply({
    upstreams: [
      { name: 'hosted', kind: 'mcp', url: `${server.http.url}/mcp`, query: { key: 'sample-key' } },
      { name: 'azure', kind: 'model', url, query: { 'api-version': '2024-10-21' } },
    ],
    tools: [{ name: 'hosted', mcp: { upstream: 'hosted', tool: 'work' } }],
  });
  server.answers({ content: [{ type: 'text', text: 'See /mcp?key=sample-key' }] });
  expect((await world.caller.invoke('hosted')).body.result).toBe('See /mcp?key=[masked]');
  expect(new Set(server.http.requests.map((seen) => seen.url))).toEqual(new Set(['/mcp?key=sample-key']));
  await model.chat(await model.agent({ upstream: 'azure' }));
  expect(model.provider.last.url).toBe(expected.target);
  expect((await register('inline', { url: `${url}?key=sample-key` })).text).toMatch(/in the field query/);
});

test("a key in a tool's path is refused, and an ordinary parameter is not", async () => {
  for (const query of [
    'api_key=abcd',
    'access_token=abcdefgh',
    'appid=8f14e45fceea167a',
    'x=1&key=sample-key',
  ]) {
    const { status, text } = await register('leaky', {}, `/list?${query}`);
    expect([status, text]).toEqual([400, expect.stringContaining("Put it in the upstream's query")]);
    expect(text).not.toContain(query.split('=').at(-1) + '"');
  }
  expect(
    (await register('plain', {}, '/list?key=created_at&code=US&token={city}&page_token=first')).status,
  ).toBe(200);
});

test('a secret in a file is read again when Kubernetes swaps it, and is hidden', async () => {
  const folder = join(secretsDir, hostOf(world.upstream.url));
  function swapIn(version: string, text: string) {
    put(`${hostOf(world.upstream.url)}/${version}/token`, text);
    symlinkSync(version, join(folder, '..next'));
    renameSync(join(folder, '..next'), join(folder, '..data'));
  }
  swapIn('..1', 'firstword\n');
  symlinkSync('..data/token', join(folder, 'token'));
  await register('vault', {
    headers: { 'X-Who': { secret: 'token', prefix: 'Bearer ' } },
    query: { t: { secret: 'token' } },
  });
  world.upstream.handler = (response, seen) => json([seen.headers['x-who'], seen.url])(response, seen);
  expect((await world.caller.invoke('vault')).text).not.toContain('firstword');
  swapIn('..2', '\ufeffotherword\r\n');
  await world.caller.invoke('vault');
  expect(world.upstream.requests.map(({ headers, url }) => [headers['x-who'], url])).toEqual([
    ['Bearer firstword', '/list?t=firstword'],
    ['Bearer otherword', '/list?t=otherword'],
  ]);
  swapIn('..3', 'two\nlines');
  expect((await world.caller.invoke('vault')).body.error.message).toMatch(/token must hold one line/);
  expect(world.upstream.requests).toHaveLength(2);
});

test('a file goes only to the host of its folder', async () => {
  const other = await Upstream.start();
  other.handler = json({ access_token: 'the-access-token' });
  put(`${hostOf(world.upstream.url)}/client`, 'the-client-secret');
  const secret = { secret: 'client' };
  const oauth = {
    tokenUrl: `${other.url}/token`,
    clientId: 'gateway',
    clientSecret: secret,
    secretIn: 'body',
  };
  await register('elsewhere', { url: other.url, headers: { Authorization: secret } });
  await register('by_token', { oauth });
  for (const name of ['elsewhere', 'by_token'])
    expect((await world.caller.invoke(name)).body.error.message).toMatch(/secret file client is not in/);
  for (const name of [`../${hostOf(world.upstream.url)}/client`, '..', '/etc/hostname'])
    expect((await register('climbs', { url: other.url, query: { k: { secret: name } } })).text).toMatch(
      /must be a file's name/,
    );
  expect(other.requests).toEqual([]);

  put(`${hostOf(world.upstream.url)}/${hostOf(other.url)}/client`, 'meant-for-the-provider');
  expect((await world.caller.invoke('by_token')).body.status).toBe('succeeded');
  expect(other.last.body).toContain('client_secret=meant-for-the-provider');
  await other.close();
});

test('the CLI fills a file beside the manifest, and refuses a placeholder that it would send as text', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, '令牌.txt'), 'from-$&-${A}\r\n');
  function apply(value: string) {
    writeFileSync(
      join(folder, 'm.json'),
      JSON.stringify({ upstreams: [{ name: 'up', url: world.upstream.url, headers: { 'X-Key': value } }] }),
    );
    return toolgate(['apply', join(folder, 'm.json'), '--url', world.server.admin], {
      TOOLGATE_KEY: ownerKey,
      A: 'a',
    });
  }
  expect((await apply('${A} ${file:令牌.txt} $${A:-b}')).code).toBe(0);
  await world.caller.invoke(await world.tool());
  expect(world.upstream.last.headers['x-key']).toBe('a from-$&-${A} ${A:-b}');
  for (const value of ['${A:-hunter2}', '${env:A}', '${A', '${}', '${file:none}']) {
    const { code, stderr } = await apply(value);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/does not fill|no such file/)]);
    expect(stderr).not.toContain('hunter2');
  }
});
