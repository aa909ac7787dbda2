import { createLocalJWKSet, jwtVerify } from 'jose';
import { dump } from '../support/database.js';
import { ScriptedServer } from '../support/mcp.js';
import { useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { inTurn, json, Upstream, type Handler } from '../support/upstream.js';

const world = useToolgate();
let provider: Upstream;
let [issued, lifeSeconds] = [0, 3600];

beforeAll(async () => void (provider = await Upstream.start()));
beforeEach(() => {
  provider.reset();
  [issued, lifeSeconds] = [0, 3600];
  provider.handler = (response, seen) =>
    json({ access_token: `issued-token-${++issued}`, expires_in: lifeSeconds })(response, seen);
});
afterAll(() => provider.close());

const setUp = (more: object) =>
  world.owner.apply({ upstreams: [{ name: 'up', url: world.upstream.url, ...more }] });
const oauth = (more = {}) => ({
  oauth: {
    tokenUrl: `${provider.url}/token`,
    clientId: expect.getState().currentTestName!.slice(-12),
    clientSecret: 'the:client secret',
    ...more,
  },
});
const tokensSent = () => world.upstream.requests.map(({ headers }) => headers.authorization?.slice(-1));
const echo: Handler = (response, seen) => json(seen.headers)(response, seen);

describe('OAuth client credentials', () => {
  test('calls share one token, which never comes back out', async () => {
    await setUp(oauth({ clientId: 'gate way', scope: 'a b' }));
    const tool = await world.tool();
    world.upstream.handler = echo;
    const replies = await Promise.all([1, 2, 3].map(() => world.caller.invoke(tool)));
    expect([tokensSent(), provider.last.body, atob(provider.last.headers.authorization!.slice(6))]).toEqual([
      ['1', '1', '1'],
      'grant_type=client_credentials&scope=a+b',
      'gate+way:the%3Aclient+secret',
    ]);
    const manifest = await world.owner.get('/api/manifest');
    expect(replies[0].text + manifest.text + (await dump(world.database))).not.toMatch(
      /issued-token|client secret/,
    );
    expect((await world.owner.apply(manifest.text)).changes).toEqual([]);
  });

  test('a token is renewed before it ends', async () => {
    lifeSeconds = 1;
    await setUp(oauth({ secretIn: 'body' }));
    const tool = await world.tool();
    await until(async () => (await world.caller.invoke(tool)).status === 200 && tokensSent().includes('2'));
    expect(new URLSearchParams(provider.last.body).get('client_secret')).toBe('the:client secret');
  });

  test('after a 401 a read is tried with a new token, and a write is not repeated', async () => {
    await setUp(oauth());
    const [read, write] = [await world.tool({ effect: 'read' }), await world.tool()];
    world.upstream.handler = inTurn(json({}, 401), json({}), json({}, 401), json({}));
    const statuses = [];
    for (const tool of [read, write, write]) statuses.push((await world.caller.invoke(tool)).body.status);
    expect([statuses, tokensSent()]).toEqual([
      ['succeeded', 'failed', 'succeeded'],
      ['1', '2', '2', '3'],
    ]);
  });

  test('without a token nothing is sent', async () => {
    await setUp(oauth());
    provider.handler = json({ error: 'invalid_client', error_description: 'the:client secret' }, 401);
    const { body } = await world.caller.invoke(await world.tool());
    expect([body.status, body.error.message, tokensSent()]).toEqual([
      'failed',
      expect.stringMatching(/401 \(invalid_client\)\. Nothing was sent/),
      [],
    ]);
  });

  test('the secret does not follow a new token URL', async () => {
    await setUp(oauth());
    const { warnings } = await setUp(
      oauth({ clientSecret: undefined, tokenUrl: `${provider.url}/elsewhere` }),
    );
    expect([
      warnings[0].path,
      (await world.caller.invoke(await world.tool())).body.status,
      provider.requests,
    ]).toEqual(['upstreams[0].oauth.clientSecret', 'failed', []]);
  });
});

describe('identity', () => {
  const claimsIn = async (headers, audience: string) =>
    (
      await jwtVerify(
        headers['x-toolgate-identity'],
        createLocalJWKSet((await world.caller.get('/.well-known/jwks.json')).body),
        { issuer: 'toolgate', audience },
      )
    ).payload;

  test('names the end user only for a principal that acts for users', async () => {
    await setUp({ identity: true });
    const [tool, portal] = [
      await world.tool(),
      await world.owner.principal('portal', ['everything'], { actsForUsers: true }),
    ];
    world.upstream.handler = echo;
    const { body } = await portal.invoke(tool, {}, { 'x-end-user': 'ann' });
    const claims = await claimsIn(world.upstream.last.headers, world.upstream.url);
    expect(claims).toMatchObject({
      sub: 'portal',
      end_user: 'ann',
      tool,
      jti: body.id,
      exp: claims.iat! + 60,
    });
    expect(body.result['x-toolgate-identity']).toBe('[masked]');
    await world.caller.invoke(tool, {}, { 'x-end-user': 'ann' });
    expect(await claimsIn(world.upstream.last.headers, world.upstream.url)).not.toHaveProperty('end_user');
  });

  test('reaches an MCP server with each call, beside its token', async () => {
    const server = await ScriptedServer.start();
    await world.owner.apply({
      upstreams: [{ name: 'm', kind: 'mcp', url: server.http.url, identity: true, ...oauth() }],
    });
    await world.owner.post('/api/upstreams/m/import');
    await world.caller.invoke('m_work');
    expect([
      (await claimsIn(server.http.last.headers, server.http.url)).sub,
      server.http.last.headers.authorization,
    ]).toEqual(['everything', 'Bearer issued-token-1']);
  });

  test('rules out a shared cache, whichever comes first', async () => {
    const shared = { effect: 'read', cache: { seconds: 9, shared: true } };
    await setUp({ identity: true });
    await expect(world.tool(shared)).rejects.toThrow(/cache.shared/);
    await setUp({});
    await world.tool(shared);
    await expect(setUp({ identity: true })).rejects.toThrow(/has a shared cache/);
  });
});
