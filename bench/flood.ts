import { setTimeout as sleep } from 'node:timers/promises';
import { benchmark, Governed } from './governed.js';
import { Connection, drive, post, type Target } from './load.js';
import { machine, startEcho } from './processes.js';
import { median } from './server.js';

// Measures good calls while strangers ask again as fast as they are answered.

const [connections = 3000, seconds = 6, rounds = 3] = process.argv.slice(2).map(Number);
const toolgate = new Governed();

const get = (path: string, header = ''): string => `GET ${path} HTTP/1.1\r\nhost: 127.0.0.1\r\n${header}\r\n`;
const badKey = (body: string): string =>
  post('/v1/tools/echo_0/invoke', { authorization: 'Bearer tg_bad' }, body);
const large = badKey(' '.repeat(64 * 1024));

/** Returns what stops it. */
function startFlood(target: Target): () => void {
  const open = Array.from({ length: connections }, () => new Connection(target));
  for (const connection of open) {
    void (async (): Promise<void> => {
      while (connection.isOpen) await connection.call();
    })();
  }
  return () => open.forEach((connection) => connection.close());
}

/** The slowest of some probes, each on a new connection. */
async function probeMs(): Promise<number> {
  let slowest = 0;
  for (let n = 0; n < seconds; n++) {
    const [probe, start] = [
      new Connection({ port: toolgate.port, request: () => get('/readyz') }),
      performance.now(),
    ];
    if (!(await probe.call()).text.startsWith('HTTP/1.1 200')) throw new Error('A probe failed.');
    slowest = Math.max(slowest, performance.now() - start);
    probe.close();
    await sleep(800);
  }
  return slowest;
}

await benchmark([toolgate], async () => {
  await (await toolgate.start()).configure((await startEcho('upstream')).port);
  const { port } = toolgate;
  const floods: Record<string, Target> = {
    'A bad key': { port, request: () => badKey('{}') },
    'A bad key and 64 kB': { port, request: () => large },
    'An unknown route': { port, request: () => get('/nowhere') },
    'The health probe': { port, request: () => get('/healthz') },
    'A 1.5 MB script of the API reference': { port, request: () => get('/docs/swagger-ui-bundle.js') },
    'Made-up cookies, on the admin port': {
      port: Number(new URL(toolgate.admin).port),
      request: (token) => get('/api/status', `cookie: toolgate_session=${token}\r\n`),
    },
  };
  let { calls } = await drive(toolgate.rest(), 32, seconds);
  console.log(`${machine}. Floods of ${connections} connections.`);
  for (const [name, target] of Object.entries(floods)) {
    const [shares, probes] = [[] as number[], [] as number[]];
    for (let round = 0; round < rounds; round++) {
      const quiet = await drive(toolgate.rest(), 32, seconds);
      const stop = startFlood(target);
      // Until each connection has had its first answer, and the flood is steady.
      await sleep(2 * connections + 500);
      const [flooded, probe] = await Promise.all([drive(toolgate.rest(), 32, seconds), probeMs()]);
      stop();
      await sleep(1000);
      shares.push(flooded.rate / quiet.rate);
      probes.push(probe);
      calls += quiet.calls + flooded.calls;
    }
    console.log(
      `${name}: good calls keep ${median(shares).toFixed(2)} of their rate. The slowest probe took ${Math.max(...probes).toFixed(0)} ms.`,
    );
  }
  await toolgate.expectRecords(calls);
});
