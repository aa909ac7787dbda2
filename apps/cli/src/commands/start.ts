import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { parts, writeJson, type Part } from '#kernel';
import { claimRoom, readSettings, type Settings } from '#platform';
import { remark, say } from '../client/print.js';
import { urlOf } from '../client/request.js';
import { banner, ownerKeyNotice, type Started } from '../server/banner.js';
import { refuseUnfinishedRestore } from '../server/database-state.js';
import { demoAgentName } from '../server/demo-agent.js';
import { Lifetime } from '../server/lifetime.js';
import { openPlatform } from '../server/open-platform.js';
import { checkPorts, explainListenError, listenersOf } from '../server/ports.js';

export interface StartOptions {
  readonly demo?: boolean;
  readonly only?: readonly Part[];
  readonly json?: boolean;
}

export async function start(options: StartOptions): Promise<void> {
  // By itself, V8 lets garbage reach three times the live heap, which a long export or steady load soon does.
  setFlagsFromString('--heap-growing-percent=60');
  const settings = readSettings(process.env);
  const lifetime = new Lifetime(settings.noticeMs + settings.drainMs);
  const signalled = new Promise<void>((resolve) => {
    // They stay registered: under npm, one Ctrl-C arrives twice.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
  });
  try {
    const started = await startAll(settings, options, lifetime);
    say(options.json ? writeJson(started) : banner(started));
    await signalled;
  } finally {
    await lifetime.end();
  }
}

async function startAll(
  settings: Settings,
  { demo, only = parts, json }: StartOptions,
  lifetime: Lifetime,
): Promise<Started> {
  const listeners = listenersOf(settings, only);
  await checkPorts(listeners);

  // The servers' code takes a second to load, in which Postgres can start.
  const platform = await openPlatform(settings, lifetime, 'own', only, () => import('../server/servers.js'));
  const {
    apis,
    createFirstOwner,
    createMetricsServer,
    createServer,
    issueSignInLink,
    openStdioServers,
    startDemo,
    startRuntime,
  } = await import('../server/servers.js');
  platform.servesDemo = demo === true;
  await refuseUnfinishedRestore(platform.prisma);
  const { databaseUrl, redisUrl } = settings;
  const freeRoom = databaseUrl ? await claimRoom(platform, databaseUrl, redisUrl !== undefined) : undefined;
  lifetime.add(() => Promise.resolve(freeRoom?.()));
  // Parts start in any order, and one that is not given the owner's key must not make up another.
  const firstKey =
    settings.ownerKey || only.includes('admin')
      ? await createFirstOwner(platform, settings.ownerKey)
      : undefined;
  const started: Started = { ownerKey: settings.ownerKey ? undefined : firstKey };
  try {
    // Side by side, since both mostly wait. Both settle first, so that a failure leaves nothing still starting.
    const starting = [
      demo ? startDemo(platform, settings, lifetime) : Promise.resolve(undefined),
      openStdioServers(settings, platform.log).then(async (stdio) => {
        const runtime = await startRuntime(platform, settings, stdio);
        lifetime.add(runtime.close, { limitsItself: true });
        return runtime;
      }),
    ] as const;
    await Promise.allSettled(starting);
    const [demoKeys, runtime] = await Promise.all(starting);
    started.demoKeys = demoKeys;
    await runtime.snapshots.refresh();
    started.demoAgent = demoKeys && runtime.snapshots.current.agents.get(demoAgentName)?.name;
    // Both are built before either listens, so that one being ready means that both are.
    const servers = await Promise.all(
      listeners.map(async (listener) => ({
        ...listener,
        server: await (listener.part === 'metrics'
          ? createMetricsServer(runtime)
          : createServer(apis[listener.part], runtime)),
      })),
    );
    lifetime.add(
      () =>
        Promise.all([runtime.drain(), ...servers.map(({ server }) => server.close())]).then(runtime.drain),
      { drains: true },
    );
    freeRoom?.();
    if (only.includes('worker')) await runtime.work();
    for (const { server, ...listener } of servers) {
      const { part, host, port } = listener;
      started[part] = urlOf(host, await server.listen(host, port).catch(explainListenError(listener)));
    }
    // Only where an owner's credential is printed anyway, or nothing is at stake: a server's output often ends up in logs.
    const token = started.admin && (demo ?? started.ownerKey) ? await issueSignInLink(platform) : undefined;
    started.signInLink = token && `${started.admin}/#link=${token}`;
    lifetime.add(
      async () => {
        platform.log.info('stopping');
        runtime.readiness.leaving = true;
        if (started.gateway ?? started.admin) await sleep(settings.noticeMs);
      },
      { drains: true },
    );
  } catch (error) {
    // This is the only time that it can be shown.
    if (started.ownerKey) (json ? remark : say)(ownerKeyNotice(started.ownerKey));
    throw error;
  }
  platform.log.info({ parts: only, gateway: started.gateway, admin: started.admin }, 'ready');
  return started;
}
