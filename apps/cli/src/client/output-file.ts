import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { codeOf } from '#kernel';
import { exitCodes } from '../exit.js';

const stdout = 1;

/** Node takes a short write to a file for a whole one, so a full disk would cut the output with no error. */
export function failOnCutOutput(): void {
  const target = fstatSync(stdout);
  if (process.stdout.isTTY || target.isFIFO() || target.isSocket()) return;
  let hasFailed = false;
  process.stdout._write = (chunk: Buffer, _encoding, done) => {
    try {
      writeFileSync(stdout, chunk);
    } catch (error) {
      if (!hasFailed) process.stderr.write(`toolgate: Cannot write all of the output (${codeOf(error)}).\n`);
      hasFailed = true;
      return done(error as Error);
    }
    done();
  };
  process.on('exit', () => {
    if (hasFailed) process.exitCode ||= exitCodes.failed;
  });
}

/** True if the output goes to a file whose last line was cut, or that cannot be read to tell. */
export function mayEndInCutLine(): boolean {
  const target = fstatSync(stdout);
  if (!target.isFile() || target.size === 0) return false;
  const last = Buffer.alloc(1);
  try {
    // Standard output itself is open only for writing.
    const file = openSync('/dev/stdout', 'r');
    readSync(file, last, 0, 1, target.size - 1);
    closeSync(file);
  } catch {
    return true;
  }
  return last.toString() !== '\n';
}
