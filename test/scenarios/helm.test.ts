import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { createDatabase } from '../support/database.js';
import { root } from '../support/process.js';
import { describeWith, programPath } from '../support/programs.js';
import { describeOnRedis, useRedis } from '../support/redis.js';
import { Client, httpTool, launch, ownerKey, secretKey, type Server } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, Upstream } from '../support/upstream.js';

const chart = join(root, 'charts/toolgate');
const least = { image: { repository: 'registry.example/toolgate' }, existingSecret: 'toolgate' };

const helm = (verb: 'lint' | 'template', values: object, ...args: string[]) =>
  spawnSync(programPath('helm')!, [verb, chart, '--values=-', ...args], {
    input: JSON.stringify(values),
    encoding: 'utf8',
  });

function render(values: object = {}) {
  const { status, stdout, stderr } = helm('template', { ...least, ...values });
  expect([status, stderr]).toEqual([0, '']);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  const deployments = objects.filter(({ kind }) => kind === 'Deployment');
  const pods = Object.fromEntries(
    deployments.map(({ spec: { template } }) => [
      template.spec.containers[0].name,
      { ...template.spec, ...template.metadata },
    ]),
  );
  return { objects, pods };
}

/** A container's variables, as the kubelet makes them from these Secrets. */
const envOf = ({ containers: [{ env }] }: any, secrets: Record<string, Record<string, string>>) =>
  Object.fromEntries(
    env.map(({ name, value, valueFrom }) => {
      const { name: secret, key, optional } = valueFrom?.secretKeyRef ?? {};
      if (secret && !optional && !secrets[secret]?.[key])
        throw new Error(`The Secret ${secret} has no ${key}.`);
      return [name, value ?? secrets[secret]?.[key]];
    }),
  ) as Record<string, string>;

describeWith('helm')('the Helm chart', () => {
  const secret = {
    DATABASE_URL: 'postgres://db',
    TOOLGATE_SECRET_KEY: secretKey,
    TOOLGATE_OWNER_KEY: ownerKey,
  };

  test("passes helm's lint, and has the package's version", () => {
    for (const values of [{}, { ...least, podMonitor: { enabled: true } }])
      expect(helm('lint', values, '--strict').status).toBe(0);
    const [{ appVersion }, { version }] = [join(chart, 'Chart.yaml'), join(root, 'package.json')].map(
      (file) => parse(readFileSync(file, 'utf8')),
    );
    expect(appVersion).toBe(version);
  });

  test.each([
    [{ existingSecret: '' }, 'Set existingSecret'],
    [{ image: { repository: '' } }, 'Set image.repository'],
    [{ worker: { replica: 2 } }, 'replica'],
    [{ env: { TOOLGATE_DRAIN_SECONDS: '900' } }, 'env cannot have TOOLGATE_DRAIN_SECONDS'],
    [{ worker: { drainSeconds: null } }, 'drainSeconds'],
    [{ env: { DATABASE_URL: { valueFrom: {} } } }, 'valueFrom'],
    [{ env: { NO_PROXY: ['.svc'] } }, 'NO_PROXY'],
    [{ podAnnotations: { inject: true } }, 'inject'],
    [{ resources: { limit: {} } }, 'limit'],
    [{ image: { repository: 'registry:5000/toolgate:1' } }, 'repository'],
  ])('refuses %j', (values, cause) => {
    expect(helm('template', { ...least, ...values })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(cause),
    });
  });

  test('hardens each pod, outlasts its drain, and gives the owner key only to the admin API', () => {
    const { objects, pods } = render({ gateway: { noticeSeconds: 15, drainSeconds: 120 } });
    expect(new Set(objects.map(({ kind }) => kind))).toEqual(
      new Set(['Deployment', 'Service', 'PodDisruptionBudget']),
    );
    const found = Object.entries<any>(pods).map(([name, pod]) => {
      expect(pod).toMatchObject({
        enableServiceLinks: false,
        automountServiceAccountToken: false,
        securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
        containers: [
          {
            securityContext: {
              allowPrivilegeEscalation: false,
              readOnlyRootFilesystem: true,
              capabilities: { drop: ['ALL'] },
            },
          },
        ],
      });
      const env = envOf(pod, { toolgate: secret });
      return [
        name,
        env.TOOLGATE_NOTICE_SECONDS,
        env.TOOLGATE_DRAIN_SECONDS,
        pod.terminationGracePeriodSeconds,
        env.TOOLGATE_OWNER_KEY,
      ];
    });
    expect(found).toEqual([
      ['gateway', '15', '120', 175, undefined],
      ['admin', '5', '20', 65, ownerKey],
      ['worker', '0', '600', 640, undefined],
    ]);
    for (const { metadata, spec } of objects.filter(({ kind }) => kind === 'Service')) {
      const chosen = Object.keys(pods).filter((name) =>
        Object.entries(spec.selector).every(([label, value]) => pods[name].labels[label] === value),
      );
      expect(chosen).toEqual([metadata.name.split('-').at(-1)]);
    }
  });

  test('a null under a part removes a shared key from that part alone', () => {
    const { pods } = render({
      gateway: { resources: { limits: { memory: null } }, podSecurityContext: { runAsUser: null } },
    });
    expect(pods.gateway.containers[0].resources.limits).toEqual({});
    expect(pods.gateway.securityContext).not.toHaveProperty('runAsUser');
    expect(pods.worker.containers[0].resources.limits).toEqual({ memory: '1536Mi' });
  });

  test("passes on the settings, volumes and mounts of the docs' example", () => {
    const example = /```yaml\n(.*?)```/s.exec(readFileSync(join(root, 'docs/kubernetes.md'), 'utf8'))![1];
    const values = parse(example);
    const { pods } = render(values);
    const secrets = { toolgate: secret, 'postgres-app': { uri: 'postgres://other' } };
    for (const pod of Object.values<any>(pods)) {
      const env = envOf(pod, secrets);
      expect(env).toMatchObject({
        DATABASE_URL: 'postgres://other',
        TOOLGATE_RETENTION_DAYS: '400',
        HTTPS_PROXY: values.env.HTTPS_PROXY,
      });
      expect(Object.keys(env)).toHaveLength(pod.containers[0].env.length);
      expect([pod.volumes.slice(1), pod.containers[0].volumeMounts.slice(1)]).toEqual([
        values.volumes,
        values.volumeMounts,
      ]);
    }
    expect([pods.worker, pods.admin].map((pod) => envOf(pod, secrets).TOOLGATE_LOG_LEVEL)).toEqual([
      'debug',
      undefined,
    ]);
  });

  // Only addresses differ from the chart: each pod's host and ports become free ports on loopback.
  describeOnRedis('its commands', () => {
    const redis = useRedis();

    test('start in any order, pass their probes, serve calls, and drain', async () => {
      const { pods } = render({ gateway: { noticeSeconds: 2 } });
      const secrets = {
        toolgate: { ...secret, DATABASE_URL: await createDatabase('template0'), REDIS_URL: redis.url },
      };
      const started: Record<string, Server> = {};
      const listeners = {
        TOOLGATE_PORT: 'gateway',
        TOOLGATE_ADMIN_PORT: 'admin',
        TOOLGATE_METRICS_PORT: 'metrics',
      };
      // The admin API comes last, so the others meet a database without an owner.
      for (const name of ['gateway', 'worker', 'admin']) {
        const [verb, ...args] = pods[name].containers[0].args;
        expect(verb).toBe('start');
        const ports = Object.fromEntries(Object.keys(listeners).map((variable) => [variable, '0']));
        started[name] = await launch(
          {
            ...envOf(pods[name], secrets),
            ...ports,
            TOOLGATE_HOST: '127.0.0.1',
            TOOLGATE_METRICS_HOST: '127.0.0.1',
          },
          args,
        );
        expect(started[name].ownerKey).toBeUndefined();
      }
      const probe = (name: string) =>
        Promise.all(
          ['startupProbe', 'livenessProbe', 'readinessProbe'].map(async (kind) => {
            const [container] = pods[name].containers;
            const { path, port } = container[kind].httpGet;
            const { containerPort } = container.ports.find((named) => named.name === port);
            const env = envOf(pods[name], secrets);
            const variable = Object.keys(listeners).find((each) => env[each] === String(containerPort))!;
            return (await new Client(started[name]).get(started[name][listeners[variable]] + path)).status;
          }),
        );
      for (const name of Object.keys(pods))
        expect([name, await probe(name)]).toEqual([name, [200, 200, 200]]);

      const upstream = await Upstream.start();
      try {
        const owner = new Client({ gateway: started.gateway.gateway, admin: started.admin.admin }, ownerKey);
        await owner.apply({
          upstreams: [{ name: 'up', url: upstream.url }],
          tools: [httpTool('now'), httpTool('later', { execution: 'queued' })],
        });
        const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
        await until(async () => (await caller.invoke('now')).status === 200);

        const held = gate();
        upstream.handler = held.handler;
        const { id } = (await caller.invoke('later')).body;
        await until(() => upstream.last.url === '/later');
        const stopping = [started.gateway, started.worker].map(({ command }) => command.stop());
        await until(async () => String(await probe('gateway')) === '200,200,503');
        await until(() => started.worker.command.logs.some(({ msg }) => msg === 'stopping'));
        held.open();
        expect((await Promise.all(stopping)).map(({ code }) => code)).toEqual([0, 0]);
        expect((await owner.record(id)).status).toBe('succeeded');
      } finally {
        await upstream.close();
      }
    });
  });
});
