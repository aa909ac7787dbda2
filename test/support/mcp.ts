import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Client } from './toolgate.js';
import { json, Upstream, type Handler } from './upstream.js';

const open: { close(): Promise<void> }[] = [];
afterAll(() => Promise.all(open.map((each) => each.close())));

export const clientKinds = ['v1', 'v2, old revision', 'v2'];

/** An official client on the gateway, with `call` the same for both. */
export async function mcpClient(kind: string, { server, key }: Client, query = '') {
  const [url, info] = [new URL(`${server.gateway}/mcp${query}`), { name: 'test', version: '1' }];
  const options = { requestInit: { headers: { authorization: `Bearer ${key}` } } };
  const client: any =
    kind === 'v1'
      ? new OldClient(info)
      : new McpClient(info, {
          versionNegotiation: { mode: kind === 'v2' ? { pin: '2026-07-28' } : 'legacy' },
        });
  await client.connect(
    kind === 'v1' ? new OldTransport(url, options) : new StreamableHTTPClientTransport(url, options),
  );
  open.push(client);
  client.call = (name: string, args: object = {}, more = {}) =>
    client.callTool({ name, arguments: args }, ...(kind === 'v1' ? [undefined, more] : [more]));
  return client;
}

/** An MCP server whose every move a test can script. */
export class ScriptedServer {
  http!: Upstream;
  tools: unknown[] = [{ name: 'work', description: 'Works.', inputSchema: { type: 'object' } }];
  sessions = new Set<string>();
  forgottenStatus = 404;
  /** False for a server of an old revision that gives no session. */
  givesSessions = true;
  /** The calls that it ran. */
  calls: any[] = [];
  list = (_cursor?: string): object => ({ tools: this.tools });
  onCall = (id: number): Handler =>
    json({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text: 'done' }] } });

  /** For a GET that asks for the session's own event stream. */
  onListen: Handler = json({}, 405);

  static async start(revision = '2025-11-25') {
    const server = new ScriptedServer();
    server.http = await Upstream.start();
    server.http.handler = (response, seen) => server.route(revision, seen)(response, seen);
    open.push(server.http);
    return server;
  }

  answers(result: object | string) {
    this.onCall = (id) =>
      json(
        `{"jsonrpc":"2.0","id":${id},"result":${typeof result === 'string' ? result : JSON.stringify(result)}}`,
      );
  }

  private route(revision: string, { body, headers, method: verb }): Handler {
    const { id, method, params } = JSON.parse(body || '{}');
    const reply = (result: object, more = {}) => json({ jsonrpc: '2.0', id, result }, 200, more);
    const refuse = (status: number) =>
      json({ jsonrpc: '2.0', id: null, error: { code: -32000, message: 'Bad Request' } }, status);
    if (revision === '2026-07-28') {
      if (headers['mcp-method'] !== method) return refuse(400);
      if (method === 'server/discover')
        return reply({
          resultType: 'complete',
          supportedVersions: [revision],
          capabilities: { tools: {} },
          ttlMs: 0,
          cacheScope: 'private',
        });
    } else if (method === 'initialize') {
      const session = `s-${this.http.requests.length}`;
      if (this.givesSessions) this.sessions.add(session);
      return reply(
        { protocolVersion: revision, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
        this.givesSessions ? { 'mcp-session-id': session } : {},
      );
    } else if (this.givesSessions && !this.sessions.has(headers['mcp-session-id']))
      return refuse(headers['mcp-session-id'] ? this.forgottenStatus : 400);
    if (headers['mcp-protocol-version'] !== revision) return refuse(400);
    if (verb === 'DELETE' && this.sessions.delete(headers['mcp-session-id'])) return json({});
    if (verb === 'GET' && !headers['last-event-id']) return this.onListen;
    if (method === 'tools/list') return reply(this.list(params?.cursor));
    if (method === 'tools/call') this.calls.push({ ...params, id, session: headers['mcp-session-id'] });
    else if (body) return (response) => response.writeHead(202).end();
    return this.onCall(this.calls.at(-1).id);
  }
}
