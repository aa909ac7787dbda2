import { sql } from '../../support/database.js';
import { replicatedPostgres } from '../../support/postgres.js';
import { startToolgate, type Server } from '../../support/toolgate.js';
import { sleep, until } from '../../support/until.js';
import { closedUrl, json, Upstream } from '../../support/upstream.js';

export type Random = (choices: number) => number;

export function seeded(seed: number): Random {
  let state = (seed * 2654435761) % 2147483647 || 1;
  return (choices) => Math.floor((choices * (state = (state * 48271) % 2147483647)) / 2147483647);
}

interface Redis {
  url: string;
  start(): Promise<void>;
  kill(): Promise<void>;
}

/** Two gateways, two workers and an admin API, and the ways in which they can be hurt. */
export async function startFleet(redis: Redis, random: Random) {
  const [postgres, upstream] = await Promise.all([
    replicatedPostgres(['max_connections = 300']),
    Upstream.start(),
  ]);

  async function replica(part: string) {
    const env = { REDIS_URL: redis.url, TOOLGATE_PORT: new URL(await closedUrl()).port };
    // As an orchestrator does: a start fails while Postgres is away.
    const start = () =>
      until(() => startToolgate(postgres.url, env, ['--only', part]).catch(() => undefined), 90_000);
    const all: Server[] = [await start()];
    const signal = (name: NodeJS.Signals) => all.at(-1)!.command.child.kill(name);
    /** When it was killed or paused. */
    const stops: { from: number; to: number }[] = [];
    return {
      all,
      stops,
      async kill() {
        stops.push({ from: Date.now(), to: Date.now() });
        await all.at(-1)!.command.stop('SIGKILL');
        all.push(await start());
      },
      async pause(ms: number) {
        stops.push({ from: Date.now(), to: Date.now() + ms });
        signal('SIGSTOP');
        await sleep(ms);
        signal('SIGCONT');
      },
    };
  }
  const admin = await replica('admin');
  const gateways = await Promise.all([replica('gateway'), replica('gateway')]);
  const workers = await Promise.all([replica('worker'), replica('worker')]);

  const healthy = (response, seen) => sleep(random(40)).then(() => json(seen.body)(response, seen));
  upstream.handler = healthy;
  async function spoil(handler: Upstream['handler'], ms: number) {
    upstream.handler = (response, seen) => (random(3) === 0 ? handler : healthy)(response, seen);
    await sleep(ms);
    upstream.handler = healthy;
  }

  /** Every request gets a 503, until a breaker has refused a call and for two seconds more. */
  async function outage() {
    const refused = `SELECT FROM outcomes WHERE error_code = 'circuit_open' AND at > $1 LIMIT 1`;
    const since = new Date();
    upstream.handler = json({}, 503);
    await until(async () => {
      await sleep(250);
      return (await sql(postgres.url, refused, [since]).catch(() => [])).length;
    }, 90_000);
    await sleep(2000);
    upstream.handler = healthy;
  }

  const busy = new Set<object>();
  /** One fault at a time on each thing. Faults on different things overlap. */
  const on =
    <T extends object>(things: T[], hurt: (thing: T) => Promise<unknown>) =>
    async () => {
      const thing = await until(() => things.filter((each) => !busy.has(each)).at(-random(2)), 120_000);
      if (busy.has(thing)) return on(things, hurt)();
      busy.add(thing);
      return hurt(thing).finally(() => busy.delete(thing));
    };
  // The longer pause outlasts a lease, and the time that a snapshot is trusted.
  const pauseMs = () => [2000, 12_000][random(2)];
  const faults: Record<string, () => Promise<unknown>> = {
    'kill a gateway': on(gateways, (gateway) => gateway.kill()),
    'kill a worker': on(workers, (worker) => worker.kill()),
    'pause a gateway': on(gateways, (gateway) => gateway.pause(pauseMs())),
    'pause a worker': on(workers, (worker) => worker.pause(pauseMs())),
    'restart Postgres': on([postgres], () =>
      postgres
        .crash()
        .then(() => sleep(random(1500)))
        .then(postgres.restart),
    ),
    'fail over to the standby': on([postgres], () => postgres.failOver()),
    'wipe Redis': on([redis], () => redis.kill().then(() => redis.start())),
    'hang the upstream': on([upstream], () => spoil(() => undefined, 1500)),
    'reset the upstream': on([upstream], () => spoil((response) => response.destroy(), 1500)),
    'open the breakers': on([upstream], outage),
  };
  return {
    postgres,
    upstream,
    faults,
    owner: admin.all[0].owner,
    gateways: gateways.map(({ all, stops }) => ({ ...all[0], stops })),
    replicas: [admin, ...gateways, ...workers],
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
