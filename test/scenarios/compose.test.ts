import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { settingNames } from '../../libs/platform/src/settings.js';
import { createDatabase, sql } from '../support/database.js';
import { root, scratchFolder, stopAll } from '../support/process.js';
import { describeOnRedis } from '../support/redis.js';
import { Client, httpTool, launch, ownerKey, secretKey, type Server } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl, Upstream } from '../support/upstream.js';

const secrets = {
  POSTGRES_PASSWORD: randomBytes(24).toString('hex'),
  REDIS_PASSWORD: randomBytes(24).toString('hex'),
  TOOLGATE_SECRET_KEY: secretKey,
  TOOLGATE_OWNER_KEY: ownerKey,
};

/** The services, as Compose reads them with this .env. */
const servicesWith = (env: Record<string, string>) =>
  parse(
    readFileSync(join(root, 'docker-compose.yml'), 'utf8'),
    (_key, value) =>
      typeof value === 'string'
        ? value.replace(/\$\{(\w+):([?+-])([^}]*)\}/g, (_, name, kind, text) => {
            if (kind === '?' && !env[name])
              throw new Error(`${name} is required, and the docs do not name it.`);
            return kind === '+' ? (env[name] ? text : '') : (env[name] ?? text);
          })
        : value,
    { merge: true },
  ).services;

const services = servicesWith(secrets);

test('every setting in .env reaches the containers that use it, and no others', () => {
  const documented = readFileSync(join(root, 'docs/monitoring.md'), 'utf8').match(/OTEL_\w+/g)!;
  const names = [...new Set([...settingNames, ...documented, 'NODE_EXTRA_CA_CERTS'])];
  const all = servicesWith({ ...secrets, ...Object.fromEntries(names.map((name) => [name, `my ${name}`])) });
  const toolgates = ['gateway', 'admin', 'worker', 'rotate'];
  const exceptions = {
    TOOLGATE_OWNER_KEY: ['admin'],
    TOOLGATE_OIDC_CLIENT_SECRET: ['admin'],
    TOOLGATE_NEW_SECRET_KEY: ['rotate'],
    TOOLGATE_PORT: ['admin'],
    // These describe the host.
    TOOLGATE_HOST: [],
    TOOLGATE_ADMIN_PORT: [],
    TOOLGATE_METRICS_HOST: [],
    TOOLGATE_METRICS_PORT: [],
    TOOLGATE_DATA_DIR: [],
    TOOLGATE_STDIO_FILE: [],
    TOOLGATE_SECRETS_DIR: [],
    NODE_EXTRA_CA_CERTS: [],
    DATABASE_URL: [],
    REDIS_URL: [],
    // Only --demo reads these.
    OPENAI_API_KEY: [],
    OPENAI_BASE_URL: [],
    OPENAI_MODEL: [],
  };
  for (const name of names) {
    const reached = Object.keys(all).filter((service) => all[service].environment[name] === `my ${name}`);
    expect([name, reached]).toEqual([name, exceptions[name] ?? toolgates]);
  }
  for (const { volumes, environment } of toolgates.map((name) => all[name]))
    expect(volumes).toMatchObject(
      ['TOOLGATE_STDIO_FILE', 'TOOLGATE_SECRETS_DIR', 'NODE_EXTRA_CA_CERTS'].map((name) => ({
        source: `my ${name}`,
        target: environment[name],
      })),
    );
  expect([...all.gateway.ports, ...all.admin.ports]).toEqual([
    '127.0.0.1:my TOOLGATE_PORT:8080',
    '127.0.0.1:my TOOLGATE_ADMIN_PORT:8081',
  ]);
});

// Only addresses differ from the file: each container's host and ports become free ports on loopback.
describeOnRedis('the topology of docker-compose.yml', () => {
  test('serves an inline and a queued call, and each health check passes only while its service runs', async () => {
    const redisPort = new URL(await closedUrl()).port;
    const redis = spawn(
      process.env.TEST_REDIS_SERVER!,
      [
        ...services.redis.command.slice(1),
        '--port',
        redisPort,
        '--bind',
        '127.0.0.1',
        '--dir',
        scratchFolder(),
      ],
      { stdio: 'ignore' },
    );
    const upstream = await Upstream.start();
    try {
      // The image makes a database named for its user. That name is taken in the tests' cluster.
      const { POSTGRES_USER, POSTGRES_PASSWORD } = services.postgres.environment;
      const database = new URL(await createDatabase('template0'));
      const user = database.pathname.slice(1);
      await sql(
        database.href,
        `CREATE ROLE ${user} LOGIN PASSWORD '${POSTGRES_PASSWORD}'; ALTER DATABASE ${user} OWNER TO ${user}`,
      );

      const names = ['gateway', 'admin', 'worker'];
      const launched: Record<string, Promise<Server>> = {};
      const up = (name: string) => (launched[name] ??= start(name));
      async function start(name: string) {
        await Promise.all(names.filter((other) => services[name].depends_on[other]).map(up));
        const {
          command: [verb, ...args],
          environment,
        } = services[name];
        expect(verb).toBe('start');
        const env = {
          ...environment,
          DATABASE_URL: environment.DATABASE_URL.replace(`//${POSTGRES_USER}:`, `//${user}:`).replace(
            `@postgres/${POSTGRES_USER}`,
            `@${database.host}/${user}`,
          ),
          REDIS_URL: environment.REDIS_URL.replace(/@redis$/, `@127.0.0.1:${redisPort}`),
          TOOLGATE_METRICS_HOST: '127.0.0.1',
          ...Object.fromEntries(['', 'ADMIN_', 'METRICS_'].map((part) => [`TOOLGATE_${part}PORT`, '0'])),
        };
        return launch(env, args);
      }
      const started = await Promise.all(names.map(up));
      const healthy = () =>
        Promise.all(
          names.map((name, index) => {
            const { gateway, admin, metrics } = started[index];
            const urls = {
              8080: gateway,
              8081: admin,
              [services[name].environment.TOOLGATE_METRICS_PORT]: metrics,
            };
            const [, , ...args] = services[name].healthcheck.test.map((arg) =>
              arg.replace(/http:\/\/127.0.0.1:(\d+)/, (_, port) => urls[port]),
            );
            return promisify(execFile)(process.execPath, args).then(
              () => true,
              () => false,
            );
          }),
        );
      expect(await healthy()).toEqual([true, true, true]);

      const owner = new Client({ gateway: started[0].gateway, admin: started[1].admin }, ownerKey);
      await owner.apply({
        upstreams: [{ name: 'up', url: upstream.url }],
        tools: [httpTool('now'), httpTool('later', { execution: 'queued' })],
      });
      const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
      await until(async () => (await caller.invoke('now')).status === 200);
      const { id } = (await caller.invoke('later', {}, { prefer: 'wait=30' })).body;
      expect([(await owner.record(id)).status, (await owner.get('/')).text]).toEqual([
        'succeeded',
        expect.stringContaining('<title>'),
      ]);
      expect((await owner.get(`${started[2].metrics}/metrics`)).text).toContain(
        'calls_total{tool="later",status="succeeded",code=""} 1',
      );
      expect(Object.values<any>(services).flatMap(({ ports = [] }) => ports)).toEqual([
        '127.0.0.1:8080:8080',
        '127.0.0.1:8081:8081',
      ]);
      await stopAll();
      expect(await healthy()).toEqual([false, false, false]);
    } finally {
      redis.kill('SIGKILL');
      await upstream.close();
    }
  });
});
