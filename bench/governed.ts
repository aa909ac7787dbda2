import { post, type Target } from './load.js';
import { BenchServer, ownerKey, send } from './server.js';

export const argumentsOf = (token: string, padding = ''): string =>
  `{"text":"${token}${padding}","amount":42}`;

/** As a client of the 2025 protocol calls, after its handshake. */
export async function overMcp(
  port: number,
  tool: string,
  own: Record<string, string> = {},
  args: (token: string) => string = argumentsOf,
): Promise<Target> {
  const version = '2025-11-25';
  const headers: Record<string, string> = { ...own, accept: 'application/json, text/event-stream' };
  const say = (message: object): Promise<Response> =>
    fetch(`http://127.0.0.1:${port}/mcp`, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
    });
  const params = { protocolVersion: version, capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
  const session = (await say({ id: 0, method: 'initialize', params })).headers.get('mcp-session-id');
  Object.assign(headers, { 'mcp-protocol-version': version }, session && { 'mcp-session-id': session });
  await say({ method: 'notifications/initialized' });
  return {
    port,
    request: (token, id) =>
      post(
        '/mcp',
        headers,
        `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${tool}","arguments":${args(token)}}}`,
      ),
  };
}

const range = (length: number): number[] => Array.from({ length }, (_, n) => n);

/** Toolgate on default settings, with echo tools that validate their arguments, and roles with an argument rule. */
export class Governed extends BenchServer {
  recordsExpected = 0;
  private readonly keys: string[] = [];

  /** Each principal has a key, and one of up to 100 roles. The first ten call the first ten tools. */
  async configure(upstreamPort: number, tools = 10, principals = 10): Promise<this> {
    const apply = (manifest: object): Promise<unknown> => send(`${this.admin}/api/apply`, ownerKey, manifest);
    const roles = Math.min(100, principals);
    await apply({
      upstreams: [{ name: 'echo', url: `http://127.0.0.1:${upstreamPort}` }],
      tools: range(tools).map((n) => ({
        name: `echo_${n}`,
        group: `group_${n < 10 ? 0 : n % roles}`,
        description: `Echoes a record of kind k${n} from the ledger l${n % 997}. Use it to test the line. Returns what it was sent.`,
        parameters: {
          type: 'object',
          properties: { text: { type: 'string' }, amount: { type: 'number', minimum: 0, maximum: 1000 + n } },
          required: ['text', 'amount'],
        },
        http: { upstream: 'echo', method: 'POST', path: '/echo' },
      })),
    });
    await apply({
      roles: range(roles).map((n) => ({
        name: `role_${n}`,
        rules: [{ decision: 'allow', groups: [`group_${n < 10 ? 0 : n}`], when: { amount: { lte: 100 } } }],
      })),
      principals: range(principals).map((n) => ({ name: `caller_${n}`, roles: [`role_${n % roles}`] })),
    });
    for (const n of range(principals))
      this.keys.push(
        (await send<{ key: string }>(`${this.admin}/api/principals/caller_${n}/keys`, ownerKey, {})).key,
      );
    return this;
  }

  get port(): number {
    return Number(new URL(this.gateway).port);
  }

  rest(padding = ''): Target {
    return {
      port: this.port,
      request: (token, serial) =>
        post(
          `/v1/tools/echo_${serial % 10}/invoke`,
          { authorization: `Bearer ${this.keys[Math.floor(serial / 10) % 10]}` },
          `{"arguments":${argumentsOf(token, padding)}}`,
        ),
    };
  }

  mcp(): Promise<Target> {
    return overMcp(this.port, 'echo_0', { authorization: `Bearer ${this.keys[0]}` });
  }

  /** Of every table, with its indexes. */
  async storedBytes(): Promise<number> {
    await this.database.query('VACUUM');
    const { rows } = await this.database.query<{ bytes: number }>(
      'SELECT pg_database_size(current_database())::float8 AS bytes',
    );
    return rows[0]?.bytes ?? NaN;
  }

  /** Throws unless exactly so many calls have a sealed record that says they succeeded. */
  async expectRecords(calls = this.recordsExpected): Promise<void> {
    await this.caughtUp();
    const { rows } = await this.database.query<{ recorded: number; sealed: number }>(
      `SELECT count(*)::int AS recorded, (SELECT sum(cardinality(ids))::int FROM seal_lists WHERE source = 'outcomes') AS sealed
       FROM invocations JOIN outcomes ON invocation_id = id WHERE status = 'succeeded'`,
    );
    const { recorded, sealed = 0 } = rows[0] ?? {};
    if (recorded !== calls || sealed < calls)
      throw new Error(`${calls} calls succeeded, ${recorded} records say so, and ${sealed} are sealed.`);
    console.log(`All ${calls} calls have their record.`);
  }
}

/** Runs a benchmark, and then removes its servers, also after a failure or Ctrl-C. */
export async function benchmark(servers: readonly BenchServer[], run: () => Promise<void>): Promise<never> {
  const interrupted = new Promise((_, reject) =>
    process.once('SIGINT', () => reject(new Error('Interrupted.'))),
  );
  await Promise.race([run(), interrupted]).catch((error: unknown) => {
    console.error(error);
    process.exitCode = 1;
  });
  await Promise.all(servers.map((server) => server.remove()));
  process.exit();
}
