import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError, parts, type Part } from '#kernel';
import { createLog, Platform, type Settings } from '#platform';
import { Cluster } from '../postgres/cluster.js';
import { ownCluster } from '../postgres/own-cluster.js';
import type { Lifetime } from './lifetime.js';
import { localSecret } from './local-secret.js';

/** `own`: this process runs the private Postgres. `visit`: it uses one that may be running already. */
type Role = 'own' | 'visit';

export const hasCluster = ({ dataDir }: Settings): boolean => existsSync(join(dataDir, 'postgres/data'));

export function secretKeyOf({ secretKey, dataDir }: Settings, mayCreate: boolean): string {
  const file = join(dataDir, 'secret-key');
  // A new key could never open an old database, and would hide that the right one is missing.
  if (!secretKey && !mayCreate && !existsSync(file))
    throw new OperatorError(
      `${file} is missing. Restore it, or set TOOLGATE_SECRET_KEY to the key that the database was set up with.`,
    );
  return secretKey ?? localSecret(dataDir, 'secret-key', true);
}

/** The database's URL. `meanwhile` runs while Postgres starts, and never beside a connection, whose timer it could run out. */
export async function openDatabase(
  settings: Settings,
  lifetime: Lifetime,
  role: Role,
  meanwhile?: () => Promise<unknown>,
): Promise<string> {
  const { dataDir, databaseUrl, logLevel } = settings;
  if (databaseUrl) return databaseUrl;
  const isNew = !hasCluster(settings);
  if (role === 'visit' && isNew)
    throw new OperatorError(
      `There is no database in ${dataDir}. Set TOOLGATE_DATA_DIR or DATABASE_URL as the server has them.`,
    );
  const cluster = await Cluster.open(
    join(dataDir, 'postgres'),
    localSecret(dataDir, 'postgres-password', isNew),
  );
  const running = await cluster.findRunning();
  const [address] = await Promise.all([running ?? cluster.start(), Promise.allSettled([meanwhile?.()])]);
  // It has no TLS, and a PGSSLMODE or the like in the environment is meant for some other database.
  const url = `${address}?sslmode=disable&channel_binding=disable&require_auth=`;
  if (role === 'own') lifetime.add(await ownCluster(cluster, url, createLog(logLevel)));
  else if (!running) lifetime.add(() => cluster.stop());
  return url;
}

export async function openPlatform(
  settings: Settings,
  lifetime: Lifetime,
  role: Role,
  only: readonly Part[] = parts,
  meanwhile?: () => Promise<unknown>,
): Promise<Platform> {
  // A key is on disk before its cluster is, so that no crash leaves a cluster without one.
  if (role === 'own') secretKeyOf(settings, !hasCluster(settings));
  const url = await openDatabase(settings, lifetime, role, meanwhile);
  const platform = await Platform.open(
    url,
    secretKeyOf(settings, false),
    createLog(settings.logLevel),
    settings.webhook !== undefined,
    only,
  );
  lifetime.add(() => platform.close());
  return platform;
}
