import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { codeOf, messageOf, OperatorError, type Part } from '#kernel';
import type { Settings } from '#platform';

export interface Listener {
  readonly part: 'gateway' | 'admin' | 'metrics';
  readonly host: string;
  readonly port: number;
  /** The setting that chose the port. */
  readonly variable: string;
}

export const listenersOf = (
  { host, port, adminPort, metrics }: Settings,
  only: readonly Part[],
): Listener[] => [
  ...[
    { part: 'gateway', host, port, variable: 'TOOLGATE_PORT' } as const,
    { part: 'admin', host, port: adminPort, variable: 'TOOLGATE_ADMIN_PORT' } as const,
  ].filter(({ part }) => only.includes(part)),
  ...(metrics ? [{ part: 'metrics', ...metrics, variable: 'TOOLGATE_METRICS_PORT' } as const] : []),
];

export const explainListenError =
  ({ part, host, port, variable }: Listener) =>
  (error: unknown): never => {
    const code = codeOf(error);
    if (code === 'EADDRINUSE')
      throw new OperatorError(`Port ${port} on ${host} is in use. Stop what uses it, or set ${variable}.`);
    throw new OperatorError(
      `Cannot listen on ${host}:${port} (${messageOf(error)}). Check ${code === 'EACCES' ? variable : part === 'metrics' ? 'TOOLGATE_METRICS_HOST' : 'TOOLGATE_HOST'}.`,
    );
  };

async function occupy(host: string, port: number): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  await once(server, 'listening');
  return server;
}

const release = (server: Server): Promise<unknown> => once(server.close(), 'close');

/** Fails before anything slow has started. */
export async function checkPorts(listeners: readonly Listener[]): Promise<void> {
  const held: Server[] = [];
  try {
    for (const listener of listeners)
      held.push(await occupy(listener.host, listener.port).catch(explainListenError(listener)));
  } finally {
    await Promise.all(held.map(release));
  }
}
