import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Stands between a server and a service of the test's own, and can fall silent as a lost network does. */
export async function relayTo(serviceUrl: string) {
  const url = new URL(serviceUrl);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  const silent = { requests: false, replies: false };

  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const [from, to, direction] of [
      [near, far, 'requests'],
      [far, near, 'replies'],
    ] as const) {
      sockets.add(from);
      from.on('data', (data) => silent[direction] || to.write(data));
      from.on('error', () => undefined).on('close', () => silent[direction] || to.destroy());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: url.href,
    silent,
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
