import { limits, messageOf, parts } from '#kernel';
import {
  connectTo,
  hasTable,
  isLoopback,
  pendingMigrations,
  readSettings,
  settingNames,
  type Settings,
} from '#platform';
import { print, say } from '../client/print.js';
import { urlOf } from '../client/request.js';
import { table } from '../client/table.js';
import { checkDatabase } from '../doctor/check-database.js';
import { checkQueue } from '../doctor/check-queue.js';
import { checkServices } from '../doctor/check-services.js';
import { checkUpstreams } from '../doctor/check-upstreams.js';
import { check, fine, warning, type Finding, type Verdict } from '../doctor/finding.js';
import { exitCodes } from '../exit.js';
import { Lifetime } from '../server/lifetime.js';
import { hasCluster, openDatabase } from '../server/open-platform.js';
import { checkPorts, listenersOf, type Listener } from '../server/ports.js';

export async function doctor(options: { json?: boolean }): Promise<void> {
  const lifetime = new Lifetime();
  try {
    const findings = await examine(lifetime);
    const ok = findings.every(({ level }) => level !== 'fail');
    print({ ok, findings, error: undefined }, options, () =>
      say(table(findings.map(({ level, subject, message }) => [level, subject, message]))),
    );
    if (!ok) process.exitCode = exitCodes.failed;
  } finally {
    await lifetime.end();
  }
}

async function examine(lifetime: Lifetime): Promise<Finding[]> {
  let settings: Settings;
  try {
    settings = readSettings(process.env);
  } catch (error) {
    return [{ subject: 'Settings', level: 'fail', message: messageOf(error) }];
  }
  const findings: Finding[] = [{ subject: 'Settings', ...judge(settings) }];
  for (const listener of listenersOf(settings, parts))
    findings.push(await check(listener.variable, () => checkPort(listener)));

  let upstreams: Finding[] = [];
  try {
    if (settings.databaseUrl ?? hasCluster(settings)) {
      const url = await openDatabase(settings, lifetime, 'visit');
      const client = await connectTo(url);
      lifetime.add(() => client.end());
      findings.push(...(await checkDatabase(client, settings)));
      // A database that this release cannot use has its own finding.
      const pending = await pendingMigrations(client).catch(() => undefined);
      if (pending?.length === 0) findings.push(...(await checkQueue(url)));
      if (await hasTable(client, 'upstreams')) upstreams = await checkUpstreams(client, settings);
    } else
      findings.push({
        subject: 'Postgres',
        ...fine(`The first start makes a private one in ${settings.dataDir}.`),
      });
  } catch (error) {
    findings.push({ subject: 'Postgres', level: 'fail', message: messageOf(error) });
  }
  return [...findings, ...(await checkServices(settings)), ...upstreams];
}

/** The command's own, which a server does not read. */
const otherVariables = ['TOOLGATE_KEY', 'TOOLGATE_POSTGRES_BIN'];

function judge({ host, publicUrls }: Settings): Verdict {
  const unknown = Object.keys(process.env).filter(
    (name) => name.startsWith('TOOLGATE_') && ![...settingNames, ...otherVariables].includes(name),
  );
  if (unknown.length > 0)
    return warning(`No setting has the name ${unknown.join(' or ')}. Check the spelling.`);
  return isLoopback(host) || Object.values(publicUrls).some((url) => url?.startsWith('https:'))
    ? fine('They are valid.')
    : warning(
        `Toolgate speaks plain HTTP on ${host}. Put TLS in front, and set TOOLGATE_URL and TOOLGATE_ADMIN_URL.`,
      );
}

async function checkPort(listener: Listener): Promise<Verdict> {
  const { host, port } = listener;
  try {
    await checkPorts([listener]);
    return fine(port ? `${port} is free.` : 'Any free port.');
  } catch (error) {
    const answer = await fetch(`${urlOf(host, port)}/readyz`, {
      signal: AbortSignal.timeout(limits.checkMsMax),
    })
      .then((response) => response.text())
      .catch(() => '');
    if (answer === '{"status":"ready"}') return fine(`Toolgate is ready on ${port}.`);
    const [, why] = /"code":"unavailable","message":"([^"]*)"/.exec(answer) ?? [];
    throw why ? new Error(`Toolgate runs on ${port}, and is not ready. ${why}`) : error;
  }
}
