import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import Fastify from 'fastify';
import { Pool } from 'undici';
import { ordersOf } from './documents.js';

// The small programs around the gateway, each run in a process of its own. Those that listen print their port.

/** `/echo` answers with the body, `/save` with its text alone, and `/list` with that and `amount` bytes of orders. */
function upstream(): void {
  const lists = new Map<number, Buffer>();
  function answer(path: string | undefined, body: Buffer): Buffer | string {
    if (path === '/echo') return body;
    const [start = '', amount = ''] = /^.*?"amount":(\d+)/.exec(body.toString('latin1', 0, 200)) ?? [];
    if (path === '/save') return `${start}}`;
    const list = lists.get(Number(amount)) ?? Buffer.from(`,"orders":${ordersOf(Number(amount))}}`);
    lists.set(Number(amount), list);
    return Buffer.concat([Buffer.from(start), list]);
  }
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () =>
      response.setHeader('content-type', 'application/json').end(answer(request.url, Buffer.concat(chunks))),
    );
  });
  server.keepAliveTimeout = 0;
  server.listen(0, '127.0.0.1', () => console.log((server.address() as AddressInfo).port));
}

/** The least that a Node gateway can do: parse, forward, answer. */
async function passThrough(origin: string): Promise<void> {
  const [server, pool] = [Fastify(), new Pool(origin)];
  server.post<{ Body: { arguments: unknown } }>('/*', async ({ body, url }) => {
    const headers = { 'content-type': 'application/json' };
    const reply = await pool.request({
      path: url,
      method: 'POST',
      headers,
      body: JSON.stringify(body.arguments),
    });
    return { result: await reply.body.json() };
  });
  console.log(new URL(await server.listen({ host: '127.0.0.1', port: 0 })).port);
}

/** A model that calls the tool `plain` with the user's message, and then answers with the result. */
async function model(): Promise<void> {
  const server = Fastify({ bodyLimit: 2 ** 24 });
  server.post<{ Body: { messages: { role: string; content: string }[] } }>(
    '/chat/completions',
    ({ body }) => {
      const { role, content } = body.messages.at(-1) ?? {};
      const call = { id: 'call', type: 'function', function: { name: 'plain', arguments: content } };
      const message = role === 'tool' ? { content } : { tool_calls: [call] };
      return { choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: 'stop' }] };
    },
  );
  console.log(new URL(await server.listen({ host: '127.0.0.1', port: 0 })).port);
}

/** For mcp-proxy, which fronts a stdio server. */
async function stdio(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line) as {
      id?: number;
      method: string;
      params?: Record<string, unknown>;
    };
    const answers: Record<string, object> = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'echo', version: '1' },
      },
      'tools/list': { tools: [{ name: 'echo', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: JSON.stringify(params?.arguments) }] },
    };
    const answer = answers[method]
      ? { result: answers[method] }
      : { error: { code: -32601, message: 'No such method.' } };
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
  }
}

const [, , part, origin = ''] = process.argv;
if (part === 'upstream') upstream();
else if (part === 'model') await model();
else await (part === 'stdio' ? stdio() : passThrough(origin));
