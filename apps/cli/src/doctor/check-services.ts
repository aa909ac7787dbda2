import { once } from 'node:events';
import { Provider } from '#access';
import {
  addressPolicy,
  confine,
  describeBreakage,
  guardedAgent,
  guardedConnector,
  type StdioServer,
} from '#connectors';
import { stdioNameOf } from '#contracts';
import { limits, messageOf } from '#kernel';
import { connectRedis, EventCounter, createLog, type Settings } from '#platform';
import { guardedPaths } from '../server/guarded-paths.js';
import { readStdioFile } from '../server/stdio-file.js';
import { check, fine, warning, type Finding, type Verdict } from './finding.js';

/** Everything that the settings and the upstreams name, besides Postgres. */
export async function checkServices(
  settings: Settings,
  upstreams: readonly { name: string; url: string }[],
): Promise<Finding[]> {
  const { redisUrl, oidc, webhook, traces, stdioFile } = settings;
  const allows = addressPolicy(settings.denyRanges);
  const events = new EventCounter(createLog('silent'));
  const connect = guardedConnector(allows, limits.checkMsMax);

  /** It connects, with TLS where the URL has it, and sends nothing: any request could be a call without a record. */
  const reach = (url: string): Promise<Verdict> =>
    new Promise((resolve, reject) => {
      const { origin, host, hostname, protocol, port } = new URL(url);
      connect({ host, hostname: hostname.replace(/^\[|\]$/g, ''), protocol, port }, (error, socket) => {
        socket?.destroy();
        if (error) reject(new Error(`${origin} cannot be reached: ${describeBreakage(error).cause}.`));
        else resolve(fine(`${origin} takes connections.`));
      });
    });

  async function upstream(url: string): Promise<Verdict> {
    const name = stdioNameOf(url);
    if (!name) return reach(url);
    if (!(await readStdioFile(stdioFile)).has(name))
      throw new Error(`TOOLGATE_STDIO_FILE has no server ${name}.`);
    return fine('It is in TOOLGATE_STDIO_FILE, and was not started.');
  }

  const checks = [
    redisUrl && check('Redis', () => checkRedis(redisUrl, events)),
    oidc &&
      check('Sign-in', async () => {
        await new Provider(oidc, guardedAgent(allows), events).readMetadata().catch((error: unknown) => {
          throw new Error(
            `The metadata of ${oidc.issuer} cannot be used: ${messageOf(error)}. Check TOOLGATE_OIDC_ISSUER.`,
          );
        });
        return fine(`${oidc.issuer} serves its metadata.`);
      }),
    webhook && check('Webhook', () => reach(webhook.url)),
    traces.url && check('Traces', () => reach(traces.url ?? '')),
    stdioFile &&
      check('Stdio servers', async () =>
        fine(`${stdioFile} names ${(await readStdioFile(stdioFile)).size}.`),
      ),
    ...upstreams.map(({ name, url }) => check(`Upstream ${name}`, () => upstream(url))),
  ];
  const findings = await Promise.all(checks.filter((found) => found instanceof Promise));
  return [...findings, ...(await checkSandboxes(settings))];
}

/** It runs a shell in each server's sandbox, and not the server. */
async function checkSandboxes(settings: Settings): Promise<Finding[]> {
  // A bad file has its own finding.
  const servers = await readStdioFile(settings.stdioFile).catch(() => new Map<string, StdioServer>());
  return Promise.all(
    [...servers].map(([name, server]) =>
      check(`Stdio server ${name}`, async () => {
        const launcher = await confine(name, server, guardedPaths(settings));
        if (!launcher.ok) throw new Error(`It would not start, because ${launcher.error}.`);
        const { how, readOnly } = launcher.value;
        return server.sandbox
          ? fine(`It runs ${how}${readOnly.length > 0 ? `, and cannot write ${readOnly.join(' or ')}` : ''}.`)
          : warning(`It has "sandbox": false, so it can read the gateway's secrets.`);
      }),
    ),
  );
}

async function checkRedis(url: string, events: EventCounter): Promise<Verdict> {
  const { host } = new URL(url);
  const redis = await connectRedis(url, events, { commandTimeout: limits.checkMsMax });
  try {
    await once(redis, 'ready', { signal: AbortSignal.timeout(limits.checkMsMax) }).catch((error: unknown) => {
      throw new Error(`Cannot connect to ${host} (${messageOf(error)}). Check REDIS_URL.`);
    });
    const policy = /maxmemory_policy:(\S+)/.exec(await redis.info())?.[1] ?? 'noeviction';
    return policy === 'noeviction'
      ? fine(`${host} answers.`)
      : warning(`${host} may evict jobs, which delays their calls. Set maxmemory-policy to noeviction.`);
  } finally {
    redis.disconnect();
  }
}
