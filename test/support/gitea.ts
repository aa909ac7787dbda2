import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { programPath } from './programs.js';
import { until } from './until.js';
import { closedUrl } from './upstream.js';

const settings = (url: string, folder: string) => `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${new URL(url).port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${join(folder, 'gitea.db')}
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/**
 * A real Gitea on loopback, for a `describeWith('gitea')`. Its API is at `${url}/api/v1`, and takes the header
 * `Authorization: token ${token}`, which is that of its admin, ada.
 */
export function useGitea() {
  const gitea = { url: '', token: '' };
  let folder: string;
  let server: ChildProcess | undefined;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'toolgate-gitea-'));
    gitea.url = await closedUrl();
    writeFileSync(join(folder, 'app.ini'), settings(gitea.url, folder));
    const program = programPath('gitea')!;
    const place = ['--work-path', folder, '--config', join(folder, 'app.ini')];
    // It writes Git's settings and SSH keys under HOME.
    const env = { PATH: process.env.PATH, HOME: folder };
    const run = (line: string) => promisify(execFile)(program, [...place, ...line.split(' ')], { env });
    await run('migrate');
    await run(
      'admin user create --admin --username ada --email ada@example.com --random-password --must-change-password=false',
    );
    gitea.token = (
      await run('admin user generate-access-token --username ada --scopes all --raw')
    ).stdout.match(/\b[\da-f]{40}\b/)![0];
    server = spawn(program, [...place, 'web'], { env, stdio: 'ignore' });
    const isUp = () =>
      fetch(`${gitea.url}/api/healthz`).then(
        ({ ok }) => ok,
        () => false,
      );
    await until(isUp, 60_000);
  }, 90_000);

  afterAll(async () => {
    if (server?.kill('SIGKILL')) await once(server, 'exit');
    rmSync(folder, { recursive: true, force: true });
  });
  return gitea;
}
