import type { AddressInfo } from 'node:net';
import Fastify from 'fastify';
import { limits, withoutWording } from '#kernel';
import type { Server } from '../create-server.js';
import type { Runtime } from '../runtime/runtime.js';

/** On a port of its own, which is never the one that is published, and which a worker has too. */
export async function createMetricsServer(runtime: Runtime): Promise<Server> {
  const { startMetrics } = await import('./metrics.js');
  const registry = startMetrics(runtime);
  const server = Fastify({ requestTimeout: limits.headersReceiveMs, forceCloseConnections: true });
  server.get('/metrics', async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  server.get('/healthz', () => ({ status: 'ok' }));
  server.get('/readyz', (_request, reply) => {
    const ready = runtime.readiness.check();
    return ready.ok ? ready.value : reply.status(503).send({ error: withoutWording(ready.error) });
  });
  return {
    async listen(host, port) {
      await server.listen({ host, port });
      return (server.server.address() as AddressInfo).port;
    },
    close: () => server.close(),
  };
}
