import { randomBytes } from 'node:crypto';
import { request, type Dispatcher } from 'undici';
import { createDatabase } from './database.js';
import { Command } from './process.js';
import { until } from './until.js';
import { Upstream } from './upstream.js';

export const ownerKey = 'the-owner-key-of-these-tests-0123456789';
export const secretKey = randomBytes(32).toString('base64');

export const serverEnv = (databaseUrl: string) => ({
  DATABASE_URL: databaseUrl,
  TOOLGATE_SECRET_KEY: secretKey,
  TOOLGATE_OWNER_KEY: ownerKey,
  TOOLGATE_PORT: '0',
  TOOLGATE_ADMIN_PORT: '0',
});

type Headers = Record<string, string>;

/** One key's view of one server. A string or a buffer is sent as it is. */
export class Client {
  constructor(
    readonly server: { gateway: string; admin: string },
    readonly key?: string,
    readonly keyId?: string,
  ) {}

  on(server: Client['server']) {
    return new Client(server, this.key, this.keyId);
  }

  async send(method: string, path: string, body?: unknown, headers: Headers = {}) {
    const base = path.startsWith('http')
      ? ''
      : /^\/(v1|mcp|\.well-known)/.test(path)
        ? this.server.gateway
        : this.server.admin;
    const response = await request(base + path, {
      method: method as Dispatcher.HttpMethod,
      headers: {
        ...(this.key && { authorization: `Bearer ${this.key}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body:
        body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.body.text();
    const isJson = /\bjson/.test(String(response.headers['content-type']));
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  get = (path: string, headers?: Headers) => this.send('GET', path, undefined, headers);
  post = (path: string, body: unknown = {}, headers?: Headers) => this.send('POST', path, body, headers);
  delete = (path: string) => this.send('DELETE', path);
  invoke = (tool: string, args: unknown = {}, headers?: Headers) =>
    this.post(`/v1/tools/${tool}/invoke`, { arguments: args }, headers);

  async toolCalls(calls: [tool: string, args: unknown][], headers?: Headers) {
    const toolCalls = calls.map(([name, args], index) => ({
      id: `call_${index}`,
      type: 'function',
      function: { name, arguments: args },
    }));
    return this.expectOk(await this.post('/v1/tool-calls', { tool_calls: toolCalls }, headers)).messages;
  }

  async apply(manifest: unknown, query = '') {
    return this.expectOk(await this.post(`/api/apply${query}`, manifest));
  }

  async record(id: string) {
    return this.expectOk(await this.get(`/api/invocations/${id}`));
  }

  /** One's own invocation, once it has ended. */
  async ended(id: string) {
    return this.expectOk(await this.get(`/v1/invocations/${id}?wait=60`));
  }

  /** Every item of a list, page by page. */
  async all(path: string) {
    const items: any[] = [];
    for (let cursor = ''; cursor !== null;) {
      const page = this.expectOk(
        await this.get(cursor ? `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}` : path),
      );
      items.push(...page.items);
      cursor = page.nextCursor;
    }
    return items;
  }

  /** Makes a principal with a key. */
  async principal(name: string, roles: string[], more = {}) {
    await this.apply({ principals: [{ name, roles, ...more }] });
    const { id, key } = this.expectOk(await this.post(`/api/principals/${name}/keys`));
    return new Client(this.server, key, id);
  }

  /** Makes a principal with a role of its own. */
  async withRules(name: string, rules: object[], more = {}) {
    await this.apply({ roles: [{ name, rules }] });
    return this.principal(name, [name], more);
  }

  private expectOk({ status, body, text }: Awaited<ReturnType<Client['send']>>) {
    if (status !== 200) throw new Error(`Expected 200, got ${status}: ${text.slice(0, 2000)}`);
    return body;
  }
}

export async function launch(
  env: Record<string, string | undefined>,
  args: string[] = [],
  installed?: [node: string, program: string],
) {
  const command = new Command(['start', '--json', ...args], env, '', installed);
  await until(() => command.stdout.endsWith('\n') || command.code !== undefined, 80_000);
  if (command.code !== undefined) throw new Error(`Toolgate did not start: ${command.stderr}`);
  const started = JSON.parse(command.stdout);
  return { ...started, command, owner: new Client(started, started.ownerKey ?? ownerKey) } as {
    gateway: string;
    admin: string;
    metrics: string;
    ownerKey?: string;
    demoKeys: Record<string, string>;
    command: Command;
    owner: Client;
  };
}

export type Server = Awaited<ReturnType<typeof launch>>;

export const startToolgate = (databaseUrl: string, env = {}, args: string[] = []) =>
  launch({ ...serverEnv(databaseUrl), ...env }, args);

/** A tool on the upstream `up`, which posts its arguments to its own name. */
export const httpTool = (name: string, more: object = {}) => ({
  name,
  http: { upstream: 'up', method: 'POST', path: `/${name}` },
  ...more,
});

export const objectOf = (properties: object, required: string[] = []) => ({
  type: 'object',
  properties,
  required,
});

/** For a test file: a database, a server, the upstream `up`, and a caller who may use every tool. */
export function useToolgate(env: () => object = () => ({}), args: string[] = []) {
  const world = {} as {
    database: string;
    server: Server;
    owner: Client;
    caller: Client;
    upstream: Upstream;
    tool: typeof tool;
  };
  let tools = 0;

  /** Registers a tool under a new name, and returns that. */
  async function tool(more: object = {}) {
    const name = `tool_${++tools}`;
    await world.owner.apply({ tools: [httpTool(name, more)] });
    return name;
  }

  beforeAll(async () => {
    const database = await createDatabase();
    const [server, upstream] = await Promise.all([startToolgate(database, env(), args), Upstream.start()]);
    await server.owner.apply({ upstreams: [{ name: 'up', kind: 'http', url: upstream.url }] });
    const caller = await server.owner.withRules('everything', [{ decision: 'allow', tools: ['*'] }]);
    Object.assign(world, { database, server, upstream, caller, tool, owner: server.owner });
  });
  beforeEach(() => world.upstream.reset());
  afterAll(async () => {
    await world.upstream.close();
    // Whatever a test file had Toolgate write, the sealer must recognise as Toolgate's own.
    expect(world.server.command.logs.filter(({ msg }) => msg === 'row_not_sealed')).toEqual([]);
  });
  return world;
}

/** Settings for a server whose clock is behind. */
export const daysAgo = (days: number) => ({
  DAYS_AGO: String(days),
  NODE_OPTIONS: `--import ${new URL('shift-clock.mjs', import.meta.url).href}`,
});
