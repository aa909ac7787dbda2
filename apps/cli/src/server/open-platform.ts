import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '#kernel';
import { createLog, Platform, type Settings } from '#platform';
import { Cluster } from '../postgres/cluster.js';
import { ownCluster } from '../postgres/own-cluster.js';
import type { Lifetime } from './lifetime.js';
import { localSecret } from './local-secret.js';

/**
 * `own`: this process runs the private Postgres. `visit`: it uses one that may be running already.
 * `meanwhile` runs while Postgres starts, and never beside a connection, whose timer it could run out.
 */
export async function openPlatform(
  settings: Settings,
  lifetime: Lifetime,
  role: 'own' | 'visit',
  meanwhile?: () => Promise<unknown>,
): Promise<Platform> {
  const { dataDir } = settings;
  const log = createLog(settings.logLevel);
  const folder = join(dataDir, 'postgres');
  const isNew = !existsSync(join(folder, 'data'));

  let url = settings.databaseUrl;
  if (url === undefined && role === 'visit' && isNew)
    throw new OperatorError(
      `There is no database in ${dataDir}. Set TOOLGATE_DATA_DIR or DATABASE_URL as the server has them.`,
    );
  // A new key could never open an old database, and would hide that the right one is missing.
  if (!settings.secretKey && !isNew && !existsSync(join(dataDir, 'secret-key')))
    throw new OperatorError(
      `${join(dataDir, 'secret-key')} is missing. Restore it, or set TOOLGATE_SECRET_KEY to the key that the database was set up with.`,
    );
  const secretKey = settings.secretKey ?? localSecret(dataDir, 'secret-key', true);
  if (url === undefined) {
    const cluster = await Cluster.open(folder, localSecret(dataDir, 'postgres-password', isNew));
    const running = await cluster.findRunning();
    [url] = await Promise.all([running ?? cluster.start(), Promise.allSettled([meanwhile?.()])]);
    if (role === 'own') lifetime.add(await ownCluster(cluster, url, log));
    else if (!running) lifetime.add(() => cluster.stop());
  }
  const platform = await Platform.open(url, secretKey, log, settings.webhook !== undefined);
  lifetime.add(() => platform.close());
  return platform;
}
