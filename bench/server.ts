import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packageFile } from '#platform';

export const ownerKey = randomBytes(24).toString('hex');

/** `toolgate start` on default settings, in a folder of its own. */
export class BenchServer {
  readonly dataDir = mkdtempSync(join(tmpdir(), 'toolgate-bench-'));
  readonly env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    TOOLGATE_DATA_DIR: this.dataDir,
    TOOLGATE_OWNER_KEY: ownerKey,
    TOOLGATE_PORT: '0',
    TOOLGATE_ADMIN_PORT: '0',
  };
  gateway = '';
  admin = '';
  private child?: ChildProcess;

  async start(): Promise<this> {
    const child = spawn(process.execPath, [packageFile('bin/toolgate.js'), 'start', '--json'], {
      env: this.env,
    });
    this.child = child;
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      for (const line of text.split('\n'))
        if (/"level":"(warn|error)"|^toolgate:/.test(line)) console.error(line);
    });
    const { gateway, admin } = JSON.parse(String((await once(child.stdout, 'data'))[0])) as Record<
      'gateway' | 'admin',
      string
    >;
    return Object.assign(this, { gateway, admin });
  }

  get pid(): number {
    return this.child?.pid ?? 0;
  }

  async stop(): Promise<void> {
    if (this.child?.kill()) await once(this.child, 'exit');
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.dataDir, { recursive: true, force: true });
  }
}

/** Resident memory. Linux only. */
export const megabytesOf = (pid: number): number =>
  Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);

/** A POST where there is a body. */
export async function send<T>(url: string, key: string, body?: object): Promise<T> {
  const response = await fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
