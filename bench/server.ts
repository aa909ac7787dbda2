import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type pg from 'pg';
import { createPool, packageFile } from '#platform';

export const ownerKey = randomBytes(24).toString('hex');

/** `toolgate start` on default settings, in a folder of its own. */
export class BenchServer {
  readonly dataDir = mkdtempSync(join(tmpdir(), 'toolgate-bench-'));
  readonly env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    NODE_OPTIONS: process.env.NODE_OPTIONS,
    TOOLGATE_DATA_DIR: this.dataDir,
    TOOLGATE_OWNER_KEY: ownerKey,
    TOOLGATE_PORT: '0',
    TOOLGATE_ADMIN_PORT: '0',
  };
  gateway = '';
  admin = '';
  private child?: ChildProcess;
  private pool?: pg.Pool;

  async start(settings: Record<string, string> = {}): Promise<this> {
    const child = spawn(process.execPath, [packageFile('bin/toolgate.js'), 'start', '--json'], {
      env: { ...this.env, ...settings },
    });
    this.child = child;
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      for (const line of text.split('\n'))
        if (/"level":"(warn|error)"(?!.*"(overloaded|sign_in_failed)")|^toolgate:/.test(line))
          console.error(line);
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

  get postgresPid(): number {
    return Number(this.postmaster[0]);
  }

  get database(): pg.Pool {
    const password = encodeURIComponent(readFileSync(join(this.dataDir, 'postgres-password'), 'utf8').trim());
    return (this.pool ??= createPool(
      `postgres://toolgate:${password}@127.0.0.1:${this.postmaster[3]}/postgres`,
      { max: 2 },
    ));
  }

  /** Settles once every call is sealed and indexed, which statistics wait for. */
  async caughtUp(): Promise<void> {
    const ask = (): Promise<Response> =>
      fetch(`${this.admin}/api/statistics`, { headers: { authorization: `Bearer ${ownerKey}` } });
    for (let answer = await ask(); !answer.ok; answer = await ask()) {
      const text = await answer.text();
      if (!text.includes('too_slow')) throw new Error(text);
    }
  }

  async stop(): Promise<void> {
    await this.pool?.end();
    this.pool = undefined;
    if (this.child?.kill()) await once(this.child, 'exit');
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.dataDir, { recursive: true, force: true });
  }

  private get postmaster(): string[] {
    return readFileSync(join(this.dataDir, 'postgres/data/postmaster.pid'), 'utf8').split('\n');
  }
}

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
