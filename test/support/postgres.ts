import { join } from 'node:path';
import { Cluster } from '../../apps/cli/src/postgres/cluster.js';
import { scratchFolder } from './process.js';

/** A Postgres that one test may stop. */
export async function ownPostgres() {
  const cluster = await Cluster.open(join(scratchFolder(), 'postgres'), 'password-of-this-test');
  const url = await cluster.start();
  return {
    url,
    crash: () => cluster.stop('immediate'),
    restart: () => cluster.start(Number(new URL(url).port)),
  };
}
