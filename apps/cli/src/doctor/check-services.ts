import { readdir } from 'node:fs/promises';
import { Provider } from '#access';
import { confine, describeBreakage, Network, shakeHands, type Route, type StdioServer } from '#connectors';
import { messageOf } from '#kernel';
import { EventCounter, createLog, type Settings } from '#platform';
import { guardedPaths } from '../server/guarded-paths.js';
import { readStdioFile } from '../server/stdio-file.js';
import { checkRedis } from './check-redis.js';
import { check, fine, warning, type Finding, type Verdict } from './finding.js';

/** Everything that the settings name, besides Postgres. */
export async function checkServices(settings: Settings): Promise<Finding[]> {
  const { redisUrl, oidc, webhook, traces, stdioFile, secretsDir } = settings;
  const network = new Network(settings);
  const events = new EventCounter(createLog('silent'));

  async function reach(url: string, route: Route = network.routeToService(url)): Promise<Verdict> {
    const { origin } = new URL(url);
    const made = await shakeHands(network, url, route);
    if (!made.ok) throw new Error(`${origin} cannot be reached: ${made.error}.`);
    return fine(`${origin} takes connections.`);
  }

  const checks = [
    redisUrl && check('Redis', () => checkRedis(redisUrl)),
    oidc &&
      check('Sign-in', async () => {
        await new Provider(oidc, network, events).readMetadata().catch((error: unknown) => {
          const cause = isBreakage(error) ? describeBreakage(error).cause : messageOf(error);
          throw new Error(
            `The metadata of ${oidc.issuer} cannot be used: ${cause}. Check TOOLGATE_OIDC_ISSUER.`,
          );
        });
        return fine(`${oidc.issuer} serves its metadata.`);
      }),
    webhook && check('Webhook', () => reach(webhook.url)),
    traces.url && check('Traces', () => reach(traces.url ?? '', { proxy: false })),
    secretsDir &&
      check('Secrets folder', async () =>
        fine(`${secretsDir} has ${(await readdir(secretsDir)).length} entries.`),
      ),
    stdioFile &&
      check('Stdio servers', async () => {
        const warnings: string[] = [];
        const { size } = await readStdioFile(stdioFile, (text) => warnings.push(text));
        return (warnings.length > 0 ? warning : fine)([`${stdioFile} names ${size}.`, ...warnings].join(' '));
      }),
  ];
  const findings = await Promise.all(checks.filter((found) => found instanceof Promise));
  return [...findings, ...(await checkSandboxes(settings))];
}

/** fetch says only that it failed, and has the socket's error as its cause. */
const isBreakage = (error: unknown): boolean => error instanceof TypeError && error.cause instanceof Error;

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
