import { discoverOAuthProtectedResourceMetadata, selectResourceURL } from '@modelcontextprotocol/client';
import { decodeJwt, generateKeyPair, UnsecuredJWT } from 'jose';
import { dump } from '../support/database.js';
import { audience, Browser, IdentityProvider } from '../support/identity-provider.js';
import { toolgate } from '../support/process.js';
import { Client, httpTool, objectOf, serverEnv, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl } from '../support/upstream.js';

const provider = new IdentityProvider();
beforeAll(() => provider.listen());
afterAll(() => provider.close());

const settings = () => ({
  TOOLGATE_OIDC_ISSUER: provider.issuer,
  TOOLGATE_OIDC_AUDIENCE: audience,
  TOOLGATE_OIDC_CLIENT_ID: 'console',
  TOOLGATE_OIDC_CLIENT_SECRET: 'console secret',
});
const world = useToolgate(settings);

const mappings = [
  {
    name: 'clerks',
    match: { groups: ['clerks', '主管'] },
    roles: ['clerk'],
    attributes: { region: { claim: 'region' } },
  },
  { name: 'supervisors', match: { groups: '主管' }, roles: ['supervisor', 'approver'] },
  { name: 'auditors', match: { groups: 'audit' }, roles: ['auditor'] },
];

beforeAll(async () => {
  await provider.rotate(world.server.admin);
  provider.people = {
    chen: { groups: ['clerks'], region: '华东' },
    wang: { groups: ['主管'], region: '华北' },
    audrey: { groups: ['audit'] },
  };
  await world.owner.apply({
    upstreams: [{ name: 'told', kind: 'http', url: world.upstream.url, identity: true }],
    tools: [
      {
        name: 'stores',
        parameters: objectOf({ region: { type: 'string' } }),
        http: { upstream: 'told', method: 'POST', path: '/stores' },
      },
      httpTool('refund'),
    ],
    roles: [
      {
        name: 'clerk',
        rules: [
          { decision: 'allow', tools: ['stores'], when: { region: { eq: { caller: 'attributes.region' } } } },
        ],
      },
      {
        name: 'supervisor',
        rules: [
          { decision: 'allow', tools: ['refund'] },
          { decision: 'ask', tools: ['refund'] },
        ],
      },
    ],
    ssoMappings: mappings,
  });
});

const holding = (token: string) => new Client(world.server, token);
const as = async (login: string) => holding(await provider.tokenFor(login));
const toolsOf = async (client: Client) => (await client.all('/v1/tools')).map(({ name }) => name);

describe('tokens', () => {
  test('a clerk and a supervisor behind one agent get different tools, and are recorded as themselves', async () => {
    const [chen, wang] = [await as('chen'), await as('wang')];
    expect([await toolsOf(chen), await toolsOf(wang)]).toEqual([['stores'], ['refund', 'stores']]);
    expect((await chen.invoke('stores', { region: '华北' })).status).toBe(403);
    const { body } = await chen.invoke('stores', { region: '华东' }, { 'x-end-user': 'wang' });
    const { headers } = world.upstream.last;
    expect([headers.authorization, decodeJwt(String(headers['x-toolgate-identity']))]).toMatchObject([
      undefined,
      { sub: 'sso:chen', end_user: 'chen' },
    ]);
    expect(await (await as('audrey')).record(body.id)).toMatchObject({
      principal: 'sso:chen',
      endUser: 'chen',
      keyId: null,
      arguments: { region: '华东' },
    });
    expect((await chen.get('/api/invocations')).status).toBe(403);
    expect((await wang.get(`/v1/invocations/${body.id}`)).status).toBe(404);
    await chen.post('/v1/chat/completions', {
      model: 'none',
      user: 'wang',
      messages: [{ role: 'user', content: 'hi' }],
    });
    expect((await world.owner.all('/api/runs'))[0].endUser).toBe('chen');
    expect(await dump(world.database)).not.toContain(chen.key!.split('.')[2]);
  });

  test('a bad token is refused on both ports, with its cause', async () => {
    const claims = { sub: 'wang', groups: ['主管', 'audit'] };
    const good = await provider.sign(claims);
    const [head, , signature] = (await provider.sign({ sub: 'chen' })).split('.');
    const bad: [string, string][] = [
      [await provider.sign({ ...claims, exp: Math.floor(Date.now() / 1000) - 1 }), 'expired'],
      [await provider.sign({ ...claims, exp: undefined }), '"exp"'],
      [await provider.sign({ ...claims, nbf: Math.floor(Date.now() / 1000) + 300 }), '"nbf"'],
      [await provider.tokenFor('wang', 'https://other.example'), '"aud"'],
      [await provider.sign({ ...claims, aud: 'console' }), '"aud"'],
      [await provider.sign({ ...claims, iss: 'http://127.0.0.1:1' }), '"iss"'],
      [new UnsecuredJWT(decodeJwt(good)).encode(), 'unsigned'],
      [await provider.sign(claims, Buffer.from(provider.keys[0].jwk.n), 'HS256'), 'algorithm'],
      [await provider.sign(claims, (await generateKeyPair('RS256')).privateKey), "provider's keys"],
      [[head, good.split('.')[1], signature].join('.'), "provider's keys"],
      [await provider.sign({ ...claims, sub: undefined }), 'sub'],
      [await provider.sign({ ...claims, sub: 'a\u0000' }), 'sub'],
      [await provider.sign({ ...claims, cnf: { jkt: 'x' } }), 'bearer'],
      ['eyJ.x.y', 'malformed'],
    ];
    for (const path of ['/v1/tools', '/api/invocations']) {
      expect((await holding(good).get(path)).status).toBe(200);
      for (const [token, cause] of bad) {
        const { status, body } = await holding(token).get(path);
        expect([status, body.error.message]).toEqual([401, expect.stringContaining(cause)]);
      }
    }
  });

  test('a subject is never a local principal', async () => {
    const { body } = await world.caller.invoke('refund', {}, { 'idempotency-key': 'k' });
    for (const sub of ['owner', 'everything']) {
      const stranger = holding(await provider.sign({ sub }));
      expect((await stranger.get('/api/session')).body).toMatchObject({ principal: `sso:${sub}`, roles: [] });
      expect([await toolsOf(stranger), (await stranger.get(`/v1/invocations/${body.id}`)).status]).toEqual([
        [],
        404,
      ]);
    }
    expect((await world.owner.post('/api/apply', { principals: [{ name: 'sso:chen' }] })).status).toBe(400);
  });

  test('a waiting call outlives its token, and its claims are mapped again when it starts', async () => {
    const brief = holding(
      await provider.sign({
        sub: 'wang',
        groups: ['主管'],
        note: 'a-private-claim',
        exp: Math.floor(Date.now() / 1000) + 3,
      }),
    );
    const [kept, lost] = [(await brief.invoke('refund')).body.id, (await brief.invoke('refund')).body.id];
    expect(await dump(world.database)).not.toContain('a-private-claim');
    await until(async () => (await brief.get('/v1/tools')).status === 401);
    const wang = await as('wang');
    expect((await wang.post(`/api/invocations/${kept}/approve`)).status).toBe(403);
    await holding(await provider.sign({ sub: 'li', groups: '主管' })).post(
      `/api/invocations/${kept}/approve`,
    );
    expect((await wang.ended(kept)).status).toBe('succeeded');
    expect((await world.owner.record(kept)).approver).toBe('sso:li');

    const without = { ssoMappings: [{ ...mappings[1], match: { groups: 'directors' } }] };
    expect((await world.owner.post('/api/preview', without)).body.changed).toContainEqual({
      invocationId: kept,
      before: 'ask',
      after: 'deny',
    });
    expect((await world.owner.post('/api/preview', { ssoMappings: mappings })).body.undecidable).toEqual([]);
    await world.owner.apply(without);
    await world.owner.post(`/api/invocations/${lost}/approve`);
    expect([(await wang.ended(lost)).status, world.upstream.requests.length]).toEqual(['refused', 1]);
    await world.owner.apply({ ssoMappings: mappings });
  });

  test('only an owner maps claims to built-in roles, and a mapped role cannot be retired', async () => {
    const admin = await world.owner.principal('ada', ['admin']);
    for (const mapping of [
      { name: 'mine', match: {}, roles: ['auditor'] },
      { ...mappings[2], match: { sub: 'ada' } },
      { ...mappings[2], roles: [] },
    ])
      expect((await admin.post('/api/apply', { ssoMappings: [mapping] })).status).toBe(403);
    expect((await admin.post('/api/apply?prune=true', { ssoMappings: [] })).status).toBe(403);
    expect((await admin.delete('/api/sso-mappings/auditors')).status).toBe(403);
    expect(
      (await admin.post('/api/apply', { ssoMappings: [{ name: 'x', match: {}, roles: ['nope'] }] })).body
        .error.message,
    ).toContain('no role nope');
    expect((await admin.delete('/api/roles/clerk')).body.error.message).toContain('SSO mapping clerks');
    expect((await admin.apply((await admin.get('/api/manifest')).body)).changes).toEqual([]);
    const claims = { sub: 'x', groups: ['clerks'], region: '华东' };
    expect(
      (await admin.post('/api/explain', { claims, tool: 'stores', arguments: { region: '华东' } })).body,
    ).toMatchObject({ decision: 'allow', roles: ['clerk'] });
  });

  test('/mcp tells a client where to get a token', async () => {
    const mcp = `${world.server.gateway}/mcp`;
    const { status, headers } = await new Client(world.server).post('/mcp');
    expect([status, headers['www-authenticate']]).toEqual([
      401,
      `Bearer resource_metadata="${world.server.gateway}/.well-known/oauth-protected-resource/mcp"`,
    ]);
    expect(await discoverOAuthProtectedResourceMetadata(mcp)).toMatchObject({
      resource: mcp,
      authorization_servers: [provider.issuer],
    });
    const { body } = await (
      await as('chen')
    ).post(
      '/mcp',
      { jsonrpc: '2.0', id: 1, method: 'tools/list' },
      { accept: 'application/json, text/event-stream' },
    );
    expect(body.result.tools.map(({ name }) => name)).toContain('stores');
  });
});

test.each(['/mcp/', '/mcp/?tools=routed&client=x'])(
  '%s leads a client to the same metadata',
  async (path) => {
    const [mcp, url] = [`${world.server.gateway}/mcp`, world.server.gateway + path];
    const { headers } = await new Client(world.server).post(path);
    expect(headers['www-authenticate']).toContain('/.well-known/oauth-protected-resource/mcp"');
    const wellKnown = await new Client(world.server).get(`/.well-known/oauth-protected-resource${path}`);
    expect(wellKnown.body.resource).toBe(mcp);
    expect((await selectResourceURL(url, {} as never, wellKnown.body))?.href).toBe(mcp);
  },
);

describe('sessions', () => {
  const request = async (browser: Browser, path: string, method = 'GET', headers = {}) => {
    const { response } = await browser.visit(world.server.admin + path, { method, headers });
    return { status: response.status, body: (await response.json()) as any };
  };
  const callbackFor = (browser: Browser, login: string) =>
    browser.signIn(
      `${world.server.admin}/auth/login?next=/api/session`,
      login,
      `${world.server.admin}/auth/callback`,
    );
  const signedIn = async (login: string) => {
    const browser = new Browser();
    const { response } = await browser.visit(await callbackFor(browser, login));
    return { browser, me: (await response.json()) as any };
  };

  test('the code flow ends in an HttpOnly cookie that needs its CSRF token, until sign-out', async () => {
    const { browser, me } = await signedIn('audrey');
    expect(me).toMatchObject({ principal: 'sso:audrey', roles: ['auditor'] });
    expect(browser.setCookies.at(-1)).toMatch(/^toolgate_session=.*HttpOnly; SameSite=Strict/);
    const cookie = browser.cookies.get('toolgate_session')!;
    expect(await dump(world.database)).not.toContain(cookie);
    const csrf = { 'x-csrf-token': me.csrfToken };
    const verifying = async (headers: object) =>
      (await request(browser, '/api/audit/verify', 'POST', headers)).status;
    expect([
      await verifying({}),
      await verifying({ 'x-csrf-token': 'guess' }),
      await verifying(csrf),
    ]).toEqual([403, 403, 200]);
    expect(
      (await request(browser, '/api/audit/export', 'GET', { 'sec-fetch-site': 'same-site' })).status,
    ).toBe(403);
    expect((await request(browser, '/api/session', 'POST', csrf)).status).toBe(400);
    expect((await browser.visit(`${world.server.gateway}/v1/tools`)).response.status).toBe(401);

    await request(browser, '/api/session', 'DELETE', csrf);
    browser.cookies.set('toolgate_session', cookie);
    expect((await request(browser, '/api/session')).status).toBe(401);
  });

  test("a person at the console approves another's call, and not their own", async () => {
    provider.people.li = provider.people.wang;
    const { id } = (await (await as('wang')).invoke('refund')).body;
    const approveAs = async (login: string) => {
      const { browser, me } = await signedIn(login);
      const csrf = { 'x-csrf-token': me.csrfToken };
      const { status } = await request(browser, `/api/invocations/${id}/approve`, 'POST', csrf);
      await request(browser, '/api/session', 'DELETE', csrf);
      return status;
    };
    expect([await approveAs('wang'), await approveAs('li')]).toEqual([403, 200]);
  });

  test('a callback works once, in the browser that started it, and leads nowhere else', async () => {
    const [browser, victim] = [new Browser(), new Browser()];
    const callback = await callbackFor(browser, 'audrey');
    expect((await victim.visit(callback)).response.status).toBe(401);
    await victim.visit(`${world.server.admin}/auth/login`);
    expect((await victim.visit(callback)).response.status).toBe(401);
    const pending = browser.cookies.get('toolgate_sign_in')!;
    expect((await browser.visit(callback)).response.status).toBe(200);
    victim.cookies.set('toolgate_sign_in', pending);
    expect([(await victim.visit(callback)).response.status, victim.cookies.has('toolgate_session')]).toEqual([
      401,
      false,
    ]);
    for (const next of ['//other.example', '/\\other.example', 'https://other.example', '/\t/other.example'])
      expect((await request(victim, `/auth/login?next=${encodeURIComponent(next)}`)).status).toBe(400);
  });

  test("a key's session ends when the key is revoked", async () => {
    const admin = await world.owner.principal('kim', ['admin']);
    const browser = new Browser();
    await request(browser, '/api/session', 'POST', {
      authorization: `Bearer ${admin.key}`,
      'x-forwarded-proto': 'https',
    });
    expect([(await request(browser, '/api/tools')).status, browser.setCookies[0]]).toEqual([
      200,
      expect.stringContaining('Secure'),
    ]);
    await world.owner.delete(`/api/keys/${admin.keyId}`);
    expect((await request(browser, '/api/tools')).status).toBe(401);
  });

  test("a person's session ends at an owner's word, or the provider's", async () => {
    const [first, second] = [await signedIn('wang'), await signedIn('wang')];
    const statuses = () =>
      Promise.all(
        [first, second].map(async ({ browser }) => (await request(browser, '/api/session')).status),
      );
    const [newest] = await world.owner.all('/api/sessions?principal=sso:wang');
    await world.owner.delete(`/api/sessions/${newest.id}`);
    expect(await statuses()).toEqual([200, 401]);

    const logOut = async (claims: object) =>
      (
        await new Client(world.server).post(
          '/auth/logout',
          `logout_token=${await provider.sign({ aud: 'console', sub: 'wang', ...claims })}`,
        )
      ).status;
    const events = { 'http://schemas.openid.net/event/backchannel-logout': {} };
    expect([await logOut({}), await logOut({ events, sub: undefined }), await statuses()]).toEqual([
      400,
      400,
      [200, 401],
    ]);
    expect([await logOut({ events, sub: 'wang\0', sid: '\0' }), await statuses()]).toEqual([200, [200, 401]]);
    expect([await logOut({ events, sid: 'at-the-provider' }), await statuses()]).toEqual([200, [401, 401]]);
  });
});

test("the provider's keys can rotate", async () => {
  const before = await as('chen');
  await provider.rotate(world.server.admin);
  const after = await as('chen');
  await until(async () => (await after.get('/v1/tools')).status === 200);
  expect(await toolsOf(before)).toEqual(['stores']);
});

test('keys work while the provider is away, and unsafe settings are refused', async () => {
  const server = await startToolgate(world.database, {
    ...settings(),
    TOOLGATE_OIDC_ISSUER: await closedUrl(),
  });
  expect((await server.owner.get('/api/tools')).status).toBe(200);
  expect((await (await as('chen')).on(server).get('/v1/tools')).body.error.code).toBe('unavailable');
  await server.command.stop();
  for (const [env, cause] of [
    [{ ...settings(), TOOLGATE_OIDC_ISSUER: 'http://login.example' }, 'https://'],
    [{ TOOLGATE_OIDC_ISSUER: provider.issuer }, 'TOOLGATE_OIDC_AUDIENCE'],
  ] as const)
    expect((await toolgate(['start'], { ...serverEnv(world.database), ...env })).stderr).toContain(cause);
});
