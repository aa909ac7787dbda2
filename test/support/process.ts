import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '../..');

type Env = Record<string, string | undefined>;

const running = new Set<Command>();
const folders: string[] = [];

/** The built `toolgate` command, run as a user would run it. */
export class Command {
  stdout = '';
  stderr = '';
  code: number | null | undefined;
  readonly child;
  readonly exited: Promise<this>;

  constructor(
    args: string[],
    env: Env = {},
    input = '',
    [node, program] = [process.execPath, join(root, 'bin/toolgate.js')],
  ) {
    const { PATH, HOME, XDG_CACHE_HOME, TOOLGATE_POSTGRES_BIN } = process.env;
    this.child = spawn(node, [program, ...args], {
      env: { PATH, HOME, XDG_CACHE_HOME, TOOLGATE_POSTGRES_BIN, ...env },
    });
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.child.stdin.on('error', () => undefined).end(input);
    running.add(this);
    this.exited = new Promise((resolve) => {
      this.child.on('close', (code) => {
        this.code = code;
        running.delete(this);
        resolve(this);
      });
    });
  }

  get logs() {
    return this.stderr
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.child.kill(signal);
    // A server that hangs fails its test, and must not outlive the run as well.
    setTimeout(() => this.child.kill('SIGKILL'), 45_000).unref();
    return this.exited;
  }
}

export const toolgate = (args: string[], env?: Env, input?: string) => new Command(args, env, input).exited;

export function scratchFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'toolgate-test-')));
  return folders.at(-1)!;
}

export const stopAll = () => Promise.all([...running].map((command) => command.stop()));

afterAll(async () => {
  await stopAll();
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});
