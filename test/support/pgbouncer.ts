import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serverAccount } from '../../apps/cli/src/postgres/run.js';
import { scratchFolder } from './process.js';
import { programPath } from './programs.js';
import { until } from './until.js';
import { closedUrl } from './upstream.js';

const stops: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

/** A PgBouncer in front of the tests' Postgres, with its defaults but for `settings`. It turns a database's URL into its own. */
export async function pgBouncer(...settings: string[]) {
  const { username, password, port: postgresPort } = new URL(process.env.TEST_POSTGRES_URL!);
  const { port } = new URL(await closedUrl());
  const folder = scratchFolder();
  const files = {
    users: [`"${username}" "${password}"`],
    'pgbouncer.ini': [
      '[databases]',
      `* = host=127.0.0.1 port=${postgresPort}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_file = users',
      ...settings,
    ],
  };
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(folder, name), lines.join('\n'));
  // Like Postgres, it refuses to run as root.
  chmodSync(folder, 0o755);
  const server = spawn(programPath('pgbouncer')!, ['pgbouncer.ini'], { cwd: folder, ...serverAccount() });
  stops.push(async () => server.kill('SIGKILL') && once(server, 'exit'));
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  await until(() => log.includes('process up'));
  return (url: string) => Object.assign(new URL(url), { port }).href;
}
