import { ScriptedServer } from '../support/mcp.js';
import { calls, says } from '../support/model.js';
import { hang, json, Upstream, type Handler } from '../support/upstream.js';

/** Stored credentials are tied to their origin, so the port is the same whenever the data is made or opened. */
const port = 18477;

export const login = { db_password: 'hunter2-stored', dsn: 'postgres://app:s3cret-stored@db/shop' };

export const petsDocument = {
  openapi: '3.0.3',
  info: { title: 'Pets', version: '1' },
  paths: {
    '/pets/{id}': {
      get: {
        operationId: 'find',
        summary: 'Finds a pet.',
        parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'integer' } }],
        responses: { 200: { description: 'The pet.' } },
      },
    },
  },
};

/** Everything that the stored configuration points to: an API, its token endpoint, an MCP server and a model. */
export function useServices() {
  const world = {} as { services: Upstream };
  beforeAll(async () => {
    world.services = await Upstream.start('127.0.0.1', port);
    world.services.handler = router(await ScriptedServer.start());
  });
  afterAll(() => world.services.close());
  return world;
}

function router(mcp: ScriptedServer): Handler {
  return (response, seen) => {
    const routes = {
      '/mcp': mcp.http.handler,
      '/token': json({ access_token: 'a-token-for-the-crm', token_type: 'Bearer', expires_in: 600 }),
      '/v1/chat/completions': seen.body.includes('"role":"tool"')
        ? says('已连接。')
        : calls(['connect', login]),
      '/broken': json({ message: '库存服务不可用' }, 503),
      '/stuck': hang,
    };
    return (routes[seen.url] ?? json(seen.body || { ok: true }))(response, seen);
  };
}
