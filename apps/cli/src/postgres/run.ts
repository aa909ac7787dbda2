import { spawn, spawnSync } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { OperatorError } from '#kernel';

export interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** Postgres refuses to run as root, so root runs it as another user. Undefined for everyone else. */
export function serverAccount(): Account | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string, user: string): number =>
    parseInt(spawnSync('id', [flag, user], { encoding: 'utf8' }).stdout);
  const user = ['postgres', 'nobody'].find((name) => id('-u', name) > 0);
  if (user && process.platform === 'linux') return { uid: id('-u', user), gid: id('-g', user) };
  throw new OperatorError(
    'Postgres cannot run as root here. Start Toolgate as an ordinary user, or set DATABASE_URL.',
  );
}

/** Writes a program's input, or reads its output. */
export type Transfer = (input: Writable, output: Readable) => Promise<void>;

interface RunOptions {
  readonly account?: Account;
  readonly env?: NodeJS.ProcessEnv;
  /** Becomes the program's descriptor 3. */
  readonly descriptor?: number;
  readonly signal?: AbortSignal;
  readonly transfer?: Transfer;
}

/** Runs a program to its end. By default it gets none of our environment, which holds secrets. */
export async function run(
  program: string,
  args: readonly string[],
  { account, env, descriptor, signal, transfer }: RunOptions = {},
): Promise<{ ok: boolean; output: string }> {
  let output = '';
  const child = spawn(program, args, {
    ...account,
    signal,
    cwd: '/',
    env: env ?? { PATH: '/usr/bin:/bin', LC_ALL: 'C' },
    stdio: [transfer ? 'pipe' : 'ignore', 'pipe', 'pipe', descriptor ?? 'ignore'],
    // Out of Ctrl-C's reach: half an initdb or half a shutdown helps nobody.
    detached: env === undefined,
  });
  const { stdin, stdout, stderr } = child;
  for (const stream of transfer ? [stderr] : [stdout, stderr])
    stream?.on('data', (chunk: Buffer) => (output += chunk.toString()));
  const ended = new Promise<{ ok: boolean; output: string }>((resolve) => {
    child.on('error', (error) => resolve({ ok: false, output: error.message }));
    child.on('close', (code) => resolve({ ok: code === 0, output }));
  });
  // A transfer that fails closes its pipe, which ends the program.
  if (transfer && stdin && stdout) await transfer(stdin, stdout).finally(() => ended);
  return ended;
}

/** The line of a program's output that most likely says why it failed. */
export function causeIn(output: string): string {
  const lines = output.trim().split('\n');
  return (lines.findLast((line) => /error|fatal/i.test(line)) ?? lines.at(-1) ?? '').trim();
}
