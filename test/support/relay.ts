import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Stands between a server and a service of the test's own, and can fall silent as a lost network does. */
export async function relayTo(serviceUrl: string) {
  const url = new URL(serviceUrl);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  const silent = { requests: false, replies: false };

  let cut: { last: string; earlier: string; on?: Socket } | undefined;

  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    near.on('data', (data) => {
      if (cut && data.includes(cut.earlier)) cut.on = near;
      if (cut?.on !== near || !data.includes(cut.last)) return;
      cut = undefined;
      far.removeAllListeners('data').once('data', () => near.destroy());
    });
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
    /** Drops the reply to `last`, and the connection with it, on the next connection that has sent `earlier`. */
    cutAfter(last: string, earlier: string) {
      cut = { last, earlier };
    },
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
