import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { ScriptedServer } from '../support/mcp.js';
import { useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

const world = useToolgate();

/**
 * A proxy that sends no Keep-Alive header, and gives up on a connection that is idle for 1 s. Its close is always still
 * on the way: the client learns of it only by sending a request, which is lost.
 */
async function impatientProxy(target: string) {
  const [usable, seen] = [new Set<Socket>(), new Set<Socket>()];
  const idleTimers = new Map<Socket, NodeJS.Timeout>();
  async function forward(request: IncomingMessage, response: ServerResponse) {
    const { socket, method, url, headers } = request;
    if (!usable.has(socket)) return socket.destroy();
    clearTimeout(idleTimers.get(socket));
    const body = method === 'GET' ? undefined : Buffer.concat(await request.toArray());
    const reply = await fetch(target + url, { method, headers: headers as Record<string, string>, body });
    const kept = [...reply.headers].filter(([name]) => /^(content-type|mcp-)/.test(name));
    response.writeHead(reply.status, Object.fromEntries(kept)).end(await reply.text());
    return idleTimers.set(
      socket,
      setTimeout(() => usable.delete(socket), 1000),
    );
  }
  const server = createServer(
    { keepAliveTimeout: 0 },
    (request, response) => void forward(request, response),
  );
  server.on('connection', (socket) => {
    seen.add(socket);
    usable.add(socket.on('close', () => usable.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, usable, seen, close };
}

test.each(['http', 'mcp'])(
  'a write over %s avoids a connection that may be stale, and steady writes share connections',
  async (kind) => {
    const target = kind === 'mcp' ? (await ScriptedServer.start()).http : world.upstream;
    const proxy = await impatientProxy(target.url);
    const binding = kind === 'mcp' ? { tool: 'work' } : { method: 'POST', path: '/work' };
    await world.owner.apply({
      upstreams: [{ name: kind, kind, url: proxy.url }],
      tools: [{ name: kind, effect: 'write', [kind]: { upstream: kind, ...binding } }],
    });
    const write = async () => (await world.caller.invoke(kind)).body.status;
    try {
      for (let n = 0; n < 30; n++) expect(await write()).toBe('succeeded');
      expect(proxy.seen.size).toBeLessThan(8);
      await until(() => proxy.usable.size === 0);
      expect(await write()).toBe('succeeded');
    } finally {
      proxy.close();
    }
  },
);
