import { Client, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

const anyone = 'none wrong caller approver admin auditor owner';
const anyKey = 'caller approver admin auditor owner';
const readers = 'admin auditor owner';
const writers = 'admin owner';

// Written out, rather than read from the code, so that a new route fails here until someone decides who may use it.
const allowed = {
  gateway: {
    'GET /healthz': anyone,
    'GET /readyz': anyone,
    'GET /v1/tools': anyKey,
    'POST /v1/tools/{name}/invoke': anyKey,
    'POST /v1/route': anyKey,
    'POST /v1/chat/completions': anyKey,
    'GET /v1/models': anyKey,
    'GET /v1/models/{name}': anyKey,
    'POST /mcp': anyKey,
    'GET /mcp': anyKey,
    'DELETE /mcp': anyKey,
    'GET /.well-known/jwks.json': anyone,
    'GET /.well-known/oauth-protected-resource': anyone,
    'GET /.well-known/oauth-protected-resource/mcp': anyone,
    'GET /v1/groups': anyKey,
    'POST /v1/tool-calls': anyKey,
    'GET /v1/invocations/{id}': anyKey,
    'POST /v1/invocations/{id}/cancel': anyKey,
  },
  admin: {
    'GET /healthz': anyone,
    'GET /readyz': anyone,
    'POST /api/apply': writers,
    'GET /api/manifest': readers,
    'GET /api/tools': readers,
    'GET /api/tools/{name}': readers,
    'DELETE /api/tools/{name}': writers,
    'DELETE /api/tools/{name}/versions/{version}': writers,
    'DELETE /api/tools/{name}/versions/{version}/lost-edits': writers,
    'POST /api/tools/{name}/release': writers,
    'POST /api/tools/{name}/restore': writers,
    'POST /api/tools/{name}/disable': writers,
    'POST /api/tools/{name}/enable': writers,
    'GET /api/tools/{name}/rollout': readers,
    'POST /api/tools/{name}/rollout': writers,
    'POST /api/tools/{name}/rollout/{action}': writers,
    'GET /api/tools/{name}/diff': readers,
    'GET /api/tools/{name}/stats': readers,
    'POST /api/preview': readers,
    'POST /api/route': readers,
    'GET /api/upstreams': readers,
    'GET /api/upstreams/{name}': readers,
    'DELETE /api/upstreams/{name}': writers,
    'GET /api/agents': readers,
    'GET /api/agents/{name}': readers,
    'DELETE /api/agents/{name}': writers,
    'POST /api/tools/{name}/suggest': writers,
    'GET /api/runs': readers,
    'GET /api/runs/{id}': readers,
    'POST /api/upstreams/{name}/import': writers,
    'POST /api/upstreams/{name}/check': writers,
    'GET /api/roles': readers,
    'GET /api/roles/{name}': readers,
    'DELETE /api/roles/{name}': writers,
    'GET /api/principals': readers,
    'GET /api/principals/{name}': readers,
    'DELETE /api/principals/{name}': writers,
    'GET /api/principals/{name}/keys': readers,
    'POST /api/principals/{name}/keys': writers,
    'DELETE /api/keys/{id}': writers,
    'POST /api/explain': readers,
    'GET /api/invocations': `approver ${readers}`,
    'GET /api/invocations/{id}': `approver ${readers}`,
    'POST /api/invocations/{id}/approve': 'approver owner',
    'POST /api/invocations/{id}/reject': 'approver owner',
    'GET /api/invocations/{id}/tool': `approver ${readers}`,
    'GET /api/invocations/{id}/explanation': readers,
    'GET /api/statuses': `approver ${readers}`,
    'GET /api/invocations/{id}/steps': `approver ${readers}`,
    'GET /api/role-warnings': readers,
    'GET /api/names': readers,
    'GET /api/playground/chat/{once}': anyKey,
    'GET /api/changes': readers,
    'GET /api/changes/{id}': readers,
    'GET /api/status': readers,
    'GET /api/statistics': readers,
    'GET /api/audit/tail': readers,
    'GET /api/audit/export': readers,
    'GET /api/audit/seals': readers,
    'GET /api/audit/readings': 'auditor owner',
    'POST /api/audit/verify': 'auditor owner',
    'POST /api/audit/erase': 'owner',
    'DELETE /api/sso-mappings/{name}': writers,
    'GET /api/session': anyKey,
    'POST /api/session': anyKey,
    'DELETE /api/session': anyKey,
    'GET /api/sessions': readers,
    'DELETE /api/sessions/{id}': 'owner',
    'GET /api/attention': readers,
    'GET /api/grants': readers,
    'GET /api/sso-mappings': readers,
    'GET /api/tools/{name}/warnings': readers,
    'GET /api/playground/tools': anyKey,
    'POST /api/playground/route': anyKey,
    'POST /api/playground/tools/{name}/invoke': anyKey,
    'POST /api/playground/tools/{name}/trial': writers,
    'GET /api/playground/invocations/{id}': anyKey,
    'GET /api/playground/agents': anyKey,
    'POST /api/playground/chat': anyKey,
    'GET /auth/state': anyone,
    'POST /auth/link': anyone,
    'GET /auth/login': anyone,
    'GET /auth/callback': anyone,
    'POST /auth/logout': anyone,
  },
};

test.each(['gateway', 'admin'] as const)(
  'every route of the %s, with every role and with none',
  async (port) => {
    const clients: Record<string, Client> = {
      none: new Client(world.server),
      wrong: new Client(world.server, 'tg_wrong'),
      caller: world.caller,
    };
    for (const role of ['approver', 'admin', 'auditor', 'owner'])
      clients[role] = await world.owner.principal(`${role}_${port}`, [role]);

    const { paths } = (await clients.none.get(`${world.server[port]}/openapi.json`)).body;
    const found = {};
    for (const [path, methods] of Object.entries<object>(paths)) {
      for (const method of Object.keys(methods).map((name) => name.toUpperCase())) {
        const admitted = [];
        for (const [role, client] of Object.entries(clients)) {
          const url = world.server[port] + path.replace(/\{\w+\}/g, '404');
          const { status, body } = await client.send(method, url, method === 'POST' ? {} : undefined);
          const refusal = role === 'none' || role === 'wrong' ? [401, 'unauthenticated'] : [403, 'forbidden'];
          if (status === 401 || status === 403) expect([status, body.error.code]).toEqual(refusal);
          else admitted.push(role);
          expect(status).toBeLessThan(500);
        }
        found[`${method} ${path}`] = admitted.join(' ');
      }
    }
    expect(found).toEqual(allowed[port]);
  },
);

test('both ports serve their reference without a key, and nothing of the other', async () => {
  const stranger = new Client(world.server);
  for (const base of [world.server.gateway, world.server.admin]) {
    const page = await stranger.get(`${base}/docs`);
    expect([page.status, /(src|href)=["']https?:/.test(page.text)]).toEqual([200, false]);
    expect((await stranger.get(`${base}/docs/swagger-ui-bundle.js`)).status).toBe(200);
  }
  expect((await world.owner.get(`${world.server.gateway}/api/manifest`)).body.error.code).toBe('not_found');
  expect((await world.caller.get(`${world.server.admin}/v1/tools`)).body.error.code).toBe('not_found');
});

test('errors outside any handler have the same shape', async () => {
  for (const path of [
    '/api/tools/%zz',
    '/api/tools/a%00b',
    '/api/invocations?cursor=%00',
    '/api/tools?limit=1&limit=2',
  ]) {
    const { status, body } = await world.owner.get(path);
    expect([status, body.error.code]).toEqual([400, 'invalid_request']);
  }
  expect((await world.owner.post('/api/explain', '{}', { 'content-type': 'nonsense' })).body.error.code).toBe(
    'invalid_request',
  );
});
