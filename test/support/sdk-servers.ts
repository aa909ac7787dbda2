import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';
import { json, Upstream, type Handler } from './upstream.js';

const open: Upstream[] = [];
afterAll(() => Promise.all(open.map((each) => each.close())));

const saying = (text: string) => ({ content: [{ type: 'text' as const, text }] });

/** The official SDK's server, with HTTP+SSE at /sse and Streamable HTTP at /mcp. It keeps one page for each session. */
export class SdkServer {
  http!: Upstream;
  sessions = new Map<string, { server: McpServer; transport: any }>();
  /** The tools that it ran. */
  ran: string[] = [];
  /** `count` answers after this. */
  gate: Promise<unknown> = Promise.resolve();
  /** May take a request first. */
  intercept: (seen: Parameters<Handler>[1]) => Handler | undefined | false = () => undefined;

  static async start() {
    const sdk = new SdkServer();
    open.push((sdk.http = await Upstream.start()));
    sdk.http.handler = (response, seen) => (sdk.intercept(seen) || sdk.serve)(response, seen);
    return sdk;
  }

  private serve: Handler = async (response, seen) => {
    const { pathname, searchParams } = new URL(seen.url, this.http.url);
    const body = seen.body ? JSON.parse(seen.body) : undefined;
    const id = searchParams.get('sessionId') ?? String(seen.headers['mcp-session-id'] ?? '');
    const known = this.sessions.get(id)?.transport;
    if (id && !known) return response.writeHead(404).end('Session not found');
    if (pathname === '/messages') return known.handlePostMessage(response.req, response, body);
    if (pathname.startsWith('/sse') && seen.method === 'GET') {
      const transport = new SSEServerTransport('/messages', response);
      return this.connect(transport.sessionId, transport);
    }
    if (!pathname.startsWith('/mcp')) return json({ detail: 'Not Found' }, 404)(response, seen);
    if (known) return known.handleRequest(response.req, response, body);
    const fresh = randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => fresh });
    if (body?.method === 'initialize') await this.connect(fresh, transport);
    return transport.handleRequest(response.req, response, body);
  };

  private connect(id: string, transport: any) {
    const server = new McpServer({ name: 'depot', version: '1' });
    let page = 'blank';
    server.registerTool('count', {}, async () => {
      this.ran.push('count');
      await this.gate;
      return saying('7 crates');
    });
    server.registerTool('open', { inputSchema: { page: z.string() } }, (args) => saying((page = args.page)));
    server.registerTool('look', {}, () => saying(page));
    server.registerTool('fill', { inputSchema: { size: z.number() } }, ({ size }) =>
      saying('x'.repeat(size)),
    );
    this.sessions.set(id, { server, transport });
    server.server.onclose = () => this.sessions.delete(id);
    return server.connect(transport);
  }

  /** The only session's. */
  get session() {
    if (this.sessions.size !== 1) throw new Error(`It has ${this.sessions.size} sessions.`);
    return [...this.sessions.values()][0];
  }
}
