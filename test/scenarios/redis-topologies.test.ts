import { createDatabase } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { stopAll } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { describeOnRedis, ownRedis } from '../support/redis.js';
import { relayTo } from '../support/relay.js';
import { storeCertificates } from '../support/store-certificates.js';
import { httpTool, serverEnv, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl, Upstream } from '../support/upstream.js';

type Redis = ReturnType<typeof ownRedis>;

const portOf = (url: string) => new URL(url).port;

describeOnRedis('Redis as operators run it', () => {
  let upstream: Upstream;
  const servers: Redis[] = [];
  beforeEach(async () => void (upstream = await Upstream.start()));
  afterEach(async () => {
    await stopAll();
    await Promise.all([upstream.close(), ...servers.splice(0).map((server) => server.kill())]);
  });

  async function startRedis(...args: string[]) {
    const redis = ownRedis(() => ['--repl-diskless-sync-delay', '0', ...args]);
    servers.push(redis);
    await redis.start();
    return redis;
  }

  const clusterNode = async (...args: string[]) => {
    const bus = portOf(await closedUrl());
    const settings = ['--cluster-enabled', 'yes', '--cluster-port', bus, '--cluster-node-timeout', '2000'];
    return { ...(await startRedis(...settings, ...args)), bus };
  };

  /** Two replicas, of which only the second has a worker. */
  async function startReplicas(env: Record<string, string>) {
    const database = await createDatabase();
    const [front, back] = await Promise.all(
      ['gateway,admin', 'gateway,worker'].map((parts) => startToolgate(database, env, ['--only', parts])),
    );
    await front.owner.apply({
      upstreams: [{ name: 'up', url: upstream.url }],
      tools: [
        httpTool('later', { execution: 'queued' }),
        httpTool('cached', { effect: 'read', cache: { seconds: 60 } }),
      ],
    });
    const caller = await front.owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
    await until(async () => (await caller.on(back).invoke('cached')).status === 200);
    let asked = 0;
    return {
      redisFinding: async () => (await doctor({ ...serverEnv(database), ...env })).Redis,
      /** Workers also poll, so this waits until a job has gone through one of these servers too. */
      async expectJobsOn(nodes: Redis[]) {
        const before = await jobsDone(nodes);
        await until(async () => {
          expect((await caller.invoke('later', {}, { prefer: 'wait=30' })).body.status).toBe('succeeded');
          return (await jobsDone(nodes)) > before;
        });
      },
      expectSharedCache: () =>
        until(async () => {
          const args = { asked: ++asked };
          await caller.invoke('cached', args);
          const sent = upstream.requests.length;
          return (
            (await caller.on(back).invoke('cached', args)).status === 200 && upstream.requests.length === sent
          );
        }),
    };
  }

  async function jobsDone(nodes: Redis[]) {
    let done = 0;
    for (const node of nodes)
      await node.use(async (client) => {
        for (const key of await client.keys('*:calls:events'))
          done += (await client.xrange(key, '-', '+')).filter(
            ([, fields]) => fields[1] === 'completed',
          ).length;
      });
    return done;
  }

  const says = (redis: Redis, command: string, text: string) =>
    until(async () => {
      const [name, ...args] = command.split(' ');
      return String(await redis.use((client) => client.call(name, ...args))).includes(text);
    });

  test('a cluster that is away at the start carries jobs and the cache, also after its primaries fail over', async () => {
    const nodes = [await clusterNode(), await clusterNode(), await clusterNode(), await clusterNode()];
    const [primaries, standbys] = [nodes.slice(0, 2), nodes.slice(2)];
    for (const [index, node] of primaries.entries())
      await node.use((client) => client.call('CLUSTER', 'ADDSLOTSRANGE', index * 8192, index * 8192 + 8191));
    for (const node of nodes.slice(1))
      await nodes[0].use((client) => client.call('CLUSTER', 'MEET', '127.0.0.1', portOf(node.url), node.bus));
    for (const [index, standby] of standbys.entries()) {
      const id = await primaries[index].use((client) => client.cluster('MYID'));
      await says(standby, 'CLUSTER NODES', id);
      await standby.use((client) => client.cluster('REPLICATE', id));
    }
    const relay = await relayTo((await closedUrl()).replace('http', 'redis'));
    try {
      const replicas = await startReplicas({ REDIS_URL: relay.url });
      relay.pointAt(nodes[0].url);
      await replicas.expectJobsOn(primaries);
      await replicas.expectSharedCache();
      expect(await replicas.redisFinding()).toMatch(/^ok: .*is a cluster/);

      for (const standby of standbys) {
        await says(standby, 'INFO replication', 'master_link_status:up');
        await standby.use((client) => client.cluster('FAILOVER', 'TAKEOVER'));
      }
      for (const primary of primaries) await says(primary, 'INFO replication', 'role:slave');
      relay.pointAt(standbys[0].url);
      await Promise.all(primaries.map((primary) => primary.kill()));
      await replicas.expectJobsOn(standbys);
      await replicas.expectSharedCache();
    } finally {
      relay.close();
    }
  });

  test('after a failover behind one address, jobs and the cache leave the demoted primary', async () => {
    const old = await startRedis();
    const promoted = await startRedis('--replicaof', '127.0.0.1', portOf(old.url));
    const relay = await relayTo(old.url);
    try {
      const replicas = await startReplicas({ REDIS_URL: relay.url });
      await replicas.expectJobsOn([old]);
      await promoted.use((client) => client.replicaof('NO', 'ONE'));
      await old.use((client) => client.replicaof('127.0.0.1', portOf(promoted.url)));
      // The address follows later, as a DNS record does.
      expect(await replicas.redisFinding()).toMatch(/^fail: .*is a replica/);
      relay.pointAt(promoted.url);
      await replicas.expectJobsOn([promoted]);
      await replicas.expectSharedCache();
    } finally {
      relay.close();
    }
  });

  test('they also leave a primary that has gone silent', async () => {
    const [old, promoted] = [await startRedis(), await startRedis()];
    const relay = await relayTo(old.url);
    try {
      const replicas = await startReplicas({ REDIS_URL: relay.url });
      await replicas.expectJobsOn([old]);
      old.signal('SIGSTOP');
      relay.pointAt(promoted.url);
      await Promise.all([replicas.expectJobsOn([promoted]), replicas.expectSharedCache()]);
      expect(await replicas.redisFinding()).toMatch(/^ok/);
    } finally {
      relay.close();
    }
  });

  test('doctor fails a user who may not use the keys, and a URL that asks for TLS never goes in clear', async () => {
    const redis = await startRedis();
    await redis.use(async (client) => {
      await client.call('ACL', 'SETUSER', 'other', 'on', '>secret', '~other:*', '+@all');
      await client.call(
        'ACL',
        'SETUSER',
        'gate',
        'on',
        '>secret',
        '~toolgate:*',
        '+@all',
        '-@dangerous',
        '+info',
      );
    });
    const env = serverEnv(await createDatabase());
    const as = (user: string) => redis.url.replace('//', `//${user}:secret@`);
    const urls = [as('other'), `${redis.url}?ssl=true`, redis.url.replace('redis', 'REDISS')];
    const found = await Promise.all(
      urls.map(async (REDIS_URL) => (await doctor({ ...env, REDIS_URL })).Redis),
    );
    expect(found).toEqual([/^fail.*keys/, /^fail/, /^fail/].map((cause) => expect.stringMatching(cause)));
    await (await startReplicas({ REDIS_URL: as('gate') })).expectJobsOn([redis]);
  });

  describeWith('openssl')('with TLS', () => {
    test('a cluster with a private CA and a user, whose nodes announce addresses', async () => {
      const [file, port] = [storeCertificates(), portOf(await closedUrl())];
      const settings = {
        'tls-port': port,
        'tls-cluster': 'yes',
        'tls-auth-clients': 'no',
        'tls-cert-file': file('redis.crt'),
        'tls-key-file': file('redis.key'),
        'tls-ca-cert-file': file('ca.crt'),
        'cluster-announce-ip': '127.0.0.1',
      };
      const node = await clusterNode(
        ...Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]),
      );
      await node.use(async (client) => {
        await client.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16383);
        await client.call('ACL', 'SETUSER', 'gate', 'on', '>secret', '~toolgate:*', '+@all');
      });
      const env = { REDIS_URL: `rediss://gate:secret@localhost:${port}` };
      expect((await doctor({ ...serverEnv(await createDatabase()), ...env })).Redis).toMatch(
        /^fail: .*certificate/,
      );
      const replicas = await startReplicas({ ...env, NODE_EXTRA_CA_CERTS: file('ca.crt') });
      await replicas.expectJobsOn([node]);
      await replicas.expectSharedCache();
    });
  });
});
