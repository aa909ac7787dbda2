import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newAuthority } from '../support/certificates.js';
import { doctor } from '../support/doctor.js';
import { ScriptedServer } from '../support/mcp.js';
import { says } from '../support/model.js';
import { scratchFolder, toolgate } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { startNginx, startTinyproxy } from '../support/proxies.js';
import { ownerKey, serverEnv, startToolgate, useToolgate } from '../support/toolgate.js';
import { createDatabase } from '../support/database.js';
import { until } from '../support/until.js';
import { closedUrl, json, Upstream } from '../support/upstream.js';

describeWith(
  'openssl',
  'nginx',
  'tinyproxy',
)("a company's network", () => {
  const secretsDir = scratchFolder();
  const env = { TOOLGATE_DENY_RANGES: '127.0.0.2/32', TOOLGATE_SECRETS_DIR: secretsDir };
  const world = useToolgate(() => env);
  const servers: Upstream[] = [];
  let authority: ReturnType<typeof newAuthority>;
  let [own, client]: { cert: string; key: string }[] = [];
  let [proxy, bareProxy, nginx] = ['', '', ''];
  let count = 0;

  const start = async (tls?: object, host = '127.0.0.1') =>
    servers[servers.push(await Upstream.start(host, 0, tls)) - 1];
  const check = async (name: string) => (await world.owner.post(`/api/upstreams/${name}/check`)).body;

  /** Registers an upstream and a write of the same name. */
  async function register(upstream: object) {
    const name = `net_${++count}`;
    await world.owner.apply({
      upstreams: [{ name, ...upstream }],
      tools: [{ name, http: { upstream: name, method: 'POST', path: '/work' } }],
    });
    return name;
  }
  const call = async (upstream: object) => (await world.caller.invoke(await register(upstream))).body;

  function putFiles(url: string, files: Record<string, string>) {
    const folder = join(secretsDir, new URL(url).host);
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  }

  beforeAll(async () => {
    authority = newAuthority();
    [own, client] = [authority.issue('server'), authority.issue('gateway')];
    bareProxy = `http://127.0.0.1:${(await startTinyproxy()).port}`;
    proxy = bareProxy.replace('//', '//ann:sesame-1234@');
    nginx = `https://localhost:${(await startNginx(authority.folder, world.upstream.url)).port}`;
  });
  afterAll(() => Promise.all(servers.map((server) => server.close())));

  test('a manifest takes its certificates from files, and calls go through the proxy to nginx', async () => {
    const file = join(authority.folder, 'toolgate.yaml');
    // As Windows saves it, and with the key in the certificate's file too.
    writeFileSync(
      join(authority.folder, 'both.pem'),
      `\ufeff${client.key}${client.cert}`.replaceAll('\n', '\r\n'),
    );
    writeFileSync(
      file,
      `upstreams:
  - name: erp
    url: ${nginx}
    proxy: ${proxy}
    tls: { ca: "\${file:ca.pem}", cert: "\${file:both.pem}", key: "\${file:both.pem}" }
tools:
  - { name: erp, description: Works., http: { upstream: erp, method: POST, path: /work } }`,
    );
    const cli = (...args: string[]) =>
      toolgate([...args, '--url', world.server.admin], { TOOLGATE_KEY: ownerKey });
    expect(await cli('apply', file)).toMatchObject({ code: 0 });
    expect((await world.caller.invoke('erp')).body.status).toBe('succeeded');
    expect(world.upstream.last.headers).toMatchObject({ 'x-client': 'CN=gateway', 'x-from': '127.0.0.9' });
    expect(world.upstream.last.headers['proxy-authorization']).toBeUndefined();

    const exported = (await cli('export')).stdout;
    const shown =
      exported +
      (await world.owner.get('/api/changes')).text +
      (await world.owner.get('/api/upstreams')).text;
    expect(shown).toContain('BEGIN CERTIFICATE');
    expect(shown).not.toMatch(/PRIVATE KEY|sesame/);
    writeFileSync(file, exported);
    expect(await cli('apply', '--check', file)).toMatchObject({ code: 0 });
  });

  test('plain HTTP, MCP, a model and a token all take the proxy and the certificates', async () => {
    expect((await call({ url: world.upstream.url, proxy })).status).toBe('succeeded');
    expect(world.upstream.last).toMatchObject({ from: '127.0.0.9', url: '/work' });

    const tls = { ca: authority.ca, ...client };
    const mutual = { ...own, ca: authority.ca, requestCert: true };
    const [mcp, model, tokens] = [await start(mutual), await start(mutual), await start(mutual)];
    mcp.handler = (await ScriptedServer.start()).http.handler;
    model.handler = says('Hello.');
    tokens.handler = json({ access_token: 'the-access-token' });
    const oauth = { tokenUrl: `${tokens.url}/token`, clientId: 'gateway', clientSecret: 'the-client-secret' };
    await world.owner.apply({
      upstreams: [
        { name: 'far_mcp', kind: 'mcp', url: mcp.url, tls, proxy, oauth },
        { name: 'far_model', kind: 'model', url: model.url, tls, proxy },
      ],
      tools: [{ name: 'far_work', mcp: { upstream: 'far_mcp', tool: 'work' } }],
      agents: [{ name: 'far', upstream: 'far_model', model: 'small' }],
    });
    const user = await world.owner.withRules('user', [
      { decision: 'allow', tools: ['far_work'], agents: ['far'] },
    ]);
    expect((await user.invoke('far_work')).body.status).toBe('succeeded');
    const chat = await user.post('/v1/chat/completions', {
      model: 'far',
      messages: [{ role: 'user', content: 'Hi' }],
    });
    expect(chat.body.choices[0].message.content).toBe('Hello.');
    model.handler = json({}, 404);
    for (const { requests } of [mcp, model, tokens])
      expect(new Set(requests.map(({ from }) => from))).toEqual(new Set(['127.0.0.9']));
  });

  test('no write is lost on a connection that the proxy is closing', async () => {
    const name = await register({ url: world.upstream.url, proxy });
    const statuses = new Set<string>();
    await Promise.all(
      Array.from({ length: 16 }, async () => {
        for (let made = 0; made < 25; made++) statuses.add((await world.caller.invoke(name)).body.status);
      }),
    );
    expect([...statuses]).toEqual(['succeeded']);
  });

  test('the address guard holds through a proxy, and for the proxy itself', async () => {
    const denied = [await start(undefined, '127.0.0.2'), await start(own, '127.0.0.2')];
    for (const upstream of [
      ...denied.map(({ url }) => ({ url, proxy, tls: { ca: authority.ca } })),
      { url: world.upstream.url, proxy: denied[0].url },
    ])
      expect((await call(upstream)).error.message).toMatch(
        /denied by the gateway's outbound policy\. Nothing was sent/,
      );
    expect([...denied, world.upstream].flatMap(({ requests }) => requests)).toEqual([]);
  });

  test('a failure names its cause, in a call, in Check and in doctor, and invites no retry', async () => {
    const { ca } = authority;
    const stranger = newAuthority('Other CA').issue('stranger');
    const secure = (await start(own)).url;
    const failures: [object, RegExp][] = [
      [{ url: secure }, /not from a CA that the gateway trusts/],
      [{ url: secure, proxy }, /not from a CA that the gateway trusts/],
      [{ url: (await start(authority.issue('old', { days: -1 }))).url, tls: { ca } }, /has expired/],
      [
        { url: (await start(authority.issue('other', { hosts: 'DNS:other' }))).url, tls: { ca } },
        /another host name/,
      ],
      [
        { url: (await start({ ...own, ca, requestCert: true })).url, tls: { ca } },
        /requires a client certificate/,
      ],
      [
        { url: (await start({ ...own, ca, requestCert: true })).url, tls: { ca, ...stranger } },
        /refused the gateway's/,
      ],
      [{ url: nginx, tls: { ca } }, /No required SSL certificate|requires a client certificate/],
      [
        { url: nginx, tls: { ca, ...stranger } },
        /SSL certificate error|refused the gateway's client certificate/,
      ],
      [{ url: world.upstream.url.replace('http', 'https') }, /does not speak TLS/],
      [{ url: secure, tls: { ca }, proxy: bareProxy }, /proxy requires a user and password/],
      [
        { url: world.upstream.url, proxy: bareProxy },
        /Proxy Authentication Required|proxy requires a user and password/,
      ],
      [{ url: 'https://127.0.0.3:1', proxy }, /the proxy answered 403/],
      [
        { url: secure, headers: { Authorization: { secret: 'none' } } },
        /secret file none is not in the folder/,
      ],
    ];
    const names: string[] = [];
    for (const [upstream, cause] of failures) {
      const name = await register(upstream);
      names.push(name);
      const { id, status, error } = (await world.caller.invoke(name)).body;
      expect([status, error.message]).toEqual(['failed', expect.stringMatching(cause)]);
      expect(error.message).not.toMatch(/try again|127\.0/i);
      expect((await world.owner.record(id)).attempts).toBe(1);
      expect((await check(name)).error.message).toMatch(cause);
    }
    const good = await register({ url: nginx, proxy, tls: { ca, ...client } });
    const found = await doctor({ ...serverEnv(world.database), ...env });
    for (const [index, name] of names.entries())
      expect(found[`Upstream ${name}`]).toMatch(failures[index][1]);
    expect([found.code, found[`Upstream ${good}`]]).toEqual([1, expect.stringMatching(/^ok/)]);
    expect(await check(good)).toMatchObject({ upstream: good });
    expect(new Set(world.upstream.requests.map(({ method, url }) => `${method} ${url}`))).toEqual(
      new Set(['OPTIONS /']),
    );
  });

  test('an intermediate CA can be trusted, no breaker hides a bad certificate, and Check finds TLS behind http', async () => {
    const inner = newAuthority('Inner CA', authority);
    const { cert, key } = inner.issue('server');
    const { url } = await start({ cert: cert + inner.ca, key });
    for (const { ca } of [inner, authority])
      expect((await call({ url, tls: { ca } })).status).toBe('succeeded');
    const name = await register({ url });
    for (let made = 0; made < 12; made++)
      expect((await world.caller.invoke(name)).body.error.message).toMatch(/not from a CA/);
    for (const secure of [url, nginx])
      expect((await check(await register({ url: secure.replace('https', 'http') }))).error.message).toMatch(
        /speaks TLS/,
      );
  });

  test('a proxy that is down may come back, and a write that it never took is tried again', async () => {
    const { id, status, error } = await call({ url: nginx, proxy: await closedUrl() });
    expect([status, error.message]).toEqual([
      'failed',
      expect.stringMatching(
        /proxy cannot be used: the connection was refused\. Nothing was sent\. It is safe/,
      ),
    ]);
    expect((await world.owner.record(id)).attempts).toBeGreaterThan(1);
  });

  test("Check sends nothing where a connection tells enough, and finds a model's wrong key", async () => {
    const secure = await start(own);
    expect(await check(await register({ url: secure.url, tls: { ca: authority.ca } }))).toHaveProperty(
      'upstream',
    );
    expect(await check('up')).toHaveProperty('upstream');
    expect([...secure.requests, ...world.upstream.requests]).toEqual([]);
    await world.owner.apply({ upstreams: [{ name: 'llm', kind: 'model', url: `${world.upstream.url}/v1` }] });
    world.upstream.handler = json({}, 404);
    expect(await check('llm')).toHaveProperty('upstream');
    world.upstream.handler = json({}, 401);
    expect((await check('llm')).error.message).toMatch(/refused the key/);
  });

  test('certificates in the secrets folder are used as soon as they are replaced', async () => {
    putFiles(nginx, { 'ca.pem': authority.ca, 'tls.crt': client.cert, 'tls.key': client.key });
    const name = await register({
      url: nginx,
      tls: { cert: { secret: 'tls.crt' }, key: { secret: 'tls.key' } },
    });
    await world.caller.invoke(name);
    const renewed = authority.issue('renewed');
    putFiles(nginx, { 'tls.crt': renewed.cert, 'tls.key': renewed.key });
    await world.caller.invoke(name);
    expect(world.upstream.requests.map(({ headers }) => headers['x-client'])).toEqual([
      'CN=gateway',
      'CN=renewed',
    ]);
  });

  test('the webhook and the identity provider take their certificates from the folders of their hosts', async () => {
    const mutual = { ...own, ca: authority.ca, requestCert: true };
    const [hook, provider] = [await start(mutual), await start(mutual)];
    provider.handler = json({ issuer: provider.url, jwks_uri: `${provider.url}/keys` });
    const database = await createDatabase();
    const settings = {
      ...env,
      TOOLGATE_WEBHOOK_URL: hook.url,
      TOOLGATE_WEBHOOK_SECRET: 'a'.repeat(32),
      TOOLGATE_OIDC_ISSUER: provider.url,
      TOOLGATE_OIDC_AUDIENCE: 'toolgate',
    };
    const untrusted = expect.stringMatching(/^fail.*not from a CA/);
    expect(await doctor({ ...serverEnv(database), ...settings })).toMatchObject({
      Webhook: untrusted,
      'Sign-in': untrusted,
    });
    for (const { url } of [hook, provider])
      putFiles(url, { 'ca.pem': authority.ca, 'cert.pem': client.cert, 'key.pem': client.key });
    expect(await doctor({ ...serverEnv(database), ...settings })).toMatchObject({ code: 0 });

    const { owner } = await startToolgate(database, settings);
    await owner.apply({ tools: [{ name: 'sum', builtin: 'calculate' }] });
    const clerk = await owner.withRules(
      'clerk',
      ['allow', 'ask'].map((decision) => ({ decision, tools: ['sum'] })),
    );
    await clerk.invoke('sum', { expression: '1' });
    await until(() => hook.requests.some(({ body }) => body.includes('approval.requested')));
  });

  test('certificates that cannot work are refused with their cause', async () => {
    const problemOf = async (more: object) =>
      (await world.owner.post('/api/apply', { upstreams: [{ name: 'bad', url: nginx, ...more }] })).body.error
        .message;
    const file = { headers: { Authorization: { secret: 'token' } } };
    for (const [more, cause] of [
      [{ tls: { ca: './ca.pem' } }, /tls\.ca.*certificates in PEM/],
      [{ tls: { ca: authority.ca.slice(0, -100) } }, /tls\.ca.*whole certificates/],
      [{ tls: { cert: client.cert, key: own.key } }, /tls\.key.*not the key/],
      [{ tls: { cert: client.cert, key: client.cert } }, /tls\.key.*private key in PEM/],
      [{ tls: { key: client.key } }, /tls\.cert.*required/],
      [{ proxy: 'socks5://127.0.0.1:1080' }, /proxy.*must be false, or a URL/],
      [{ ...file, proxy }, /proxy.*reads secrets from files/],
      [{ ...file, tls: { ca: authority.ca } }, /tls\.ca.*ca\.pem/],
    ] as const)
      expect(await problemOf(more)).toMatch(cause);
  });

  test('a new proxy, CA or token URL drops the secrets', async () => {
    const oauth = { tokenUrl: `${world.upstream.url}/token`, clientId: 'gateway' };
    const bare = { name: 'moving', url: nginx, oauth };
    for (const change of [
      { proxy: bareProxy },
      { proxy: false },
      { tls: { ca: authority.ca } },
      { oauth: { ...oauth, tokenUrl: nginx } },
    ]) {
      await world.owner.apply({
        upstreams: [{ ...bare, headers: { 'X-Key': 'one' }, query: { key: 'two' } }],
      });
      const { warnings } = await world.owner.apply({ upstreams: [{ ...bare, ...change }] });
      expect(warnings[0].message).toContain('(X-Key, query.key) were dropped');
      const { headerNames, queryNames } = (await world.owner.get('/api/upstreams/moving')).body;
      expect([headerNames, queryNames]).toEqual([[], undefined]);
    }
  });
});
