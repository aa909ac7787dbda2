import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { packageFile } from '#platform';

// Linux only, since it reads /proc.

export const machine = `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;

export const echoProgram = packageFile('dist/bench/echo.js');

/** It ends with this process. */
export function startProgram(args: readonly string[]): ReturnType<typeof spawn> & { pid: number } {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  process.once('exit', () => child.kill());
  return Object.assign(child, { pid: child.pid ?? 0 });
}

export async function startEcho(...args: string[]): Promise<{ port: number; pid: number }> {
  const { stdout, pid } = startProgram([echoProgram, ...args]);
  return { pid, port: Number(String(stdout && (await once(stdout, 'data'))[0])) };
}

function statOf(pid: string): number[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ')
      .map(Number);
  } catch {
    // It ended meanwhile.
    return [];
  }
}

/** Of a process and its children, those that have ended included. */
export const cpuMsOf = (pid: number): number =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((name) => [Number(name), statOf(name)] as const)
    .filter(([id, stat]) => id === pid || stat[1] === pid)
    .flatMap(([, stat]) => stat.slice(11, 15))
    .reduce((ms, ticks) => ms + 10 * ticks, 0);

/** Resident memory now, or with `VmHWM` at its highest. */
export const megabytesOf = (pid: number, field: 'VmRSS' | 'VmHWM' = 'VmRSS'): number =>
  Math.round(
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024,
  );
