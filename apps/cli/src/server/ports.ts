import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { codeOf, messageOf, OperatorError } from '#kernel';

interface Listener {
  readonly port: number;
  /** The setting that chose the port. */
  readonly variable: string;
}

export const explainListenError =
  (host: string, { port, variable }: Listener) =>
  (error: unknown): never => {
    const code = codeOf(error);
    if (code === 'EADDRINUSE')
      throw new OperatorError(`Port ${port} on ${host} is in use. Stop what uses it, or set ${variable}.`);
    throw new OperatorError(
      `Cannot listen on ${host}:${port} (${messageOf(error)}). Check ${code === 'EACCES' ? variable : 'TOOLGATE_HOST'}.`,
    );
  };

async function occupy(host: string, port: number): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  await once(server, 'listening');
  return server;
}

const release = (server: Server): Promise<unknown> => once(server.close(), 'close');

/** Fails before anything slow has started. */
export async function checkPorts(host: string, listeners: readonly Listener[]): Promise<void> {
  const held: Server[] = [];
  try {
    for (const listener of listeners)
      held.push(await occupy(host, listener.port).catch(explainListenError(host, listener)));
  } finally {
    await Promise.all(held.map(release));
  }
}

export async function freePort(): Promise<number> {
  const server = await occupy('127.0.0.1', 0);
  const { port } = server.address() as AddressInfo;
  await release(server);
  return port;
}
