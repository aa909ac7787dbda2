import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Stands between a server and a service of the test's own, and can fall silent as a lost network does. */
export async function relayTo(serviceUrl: string) {
  const url = new URL(serviceUrl);
  let port = Number(url.port);
  const sockets = new Set<Socket>();
  const silent = { requests: false, replies: false };
  /** Of each connection's requests. Small ones are hardly delayed, and large ones take long. */
  const speed = { bytesPerSecond: Infinity };

  let frozen = false;
  let cut: string | undefined;

  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    near.on('data', (data) => {
      if (!cut || !data.includes(cut)) return;
      cut = undefined;
      far.removeAllListeners('data').once('data', () => near.destroy());
    });
    near.on('data', (data) => {
      const delayMs = (1000 * data.length) / speed.bytesPerSecond;
      if (delayMs < 1) return;
      near.pause();
      setTimeout(() => near.resume(), delayMs);
    });
    for (const [from, to, direction] of [
      [near, far, 'requests'],
      [far, near, 'replies'],
    ] as const) {
      sockets.add(from);
      from.on('data', (data) => silent[direction] || to.write(data));
      from.on('error', () => undefined).on('close', () => silent[direction] || to.destroy());
      if (frozen) from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: url.href,
    silent,
    speed,
    /** Passes nothing on, as if the service hung. Unlike in silence, it all arrives afterwards. */
    freeze(on: boolean) {
      frozen = on;
      for (const socket of sockets) socket[on ? 'pause' : 'resume']();
    },
    /** Leads new connections to this server, as a changed DNS record does. */
    pointAt(otherUrl: string) {
      port = Number(new URL(otherUrl).port);
    },
    /** Drops all connections, and leads new ones to this server. */
    switchTo(otherUrl: string) {
      port = Number(new URL(otherUrl).port);
      for (const socket of sockets) socket.destroy();
      sockets.clear();
    },
    /** Whether the request that `cutAfter` waits for is still to come. */
    get willCut() {
      return cut !== undefined;
    },
    /** Drops the reply to the next request that holds this text, and the connection with it. */
    cutAfter(text: string) {
      cut = text;
    },
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
