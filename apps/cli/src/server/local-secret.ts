import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '#kernel';

/** 32 random bytes in base64, kept in a file that only this user can read. */
export function localSecret(dataDir: string, name: string, mayCreate: boolean): string {
  const file = join(dataDir, name);
  if (!existsSync(file)) {
    if (!mayCreate)
      throw new OperatorError(`${file} is missing, and the database beside it cannot be opened without it.`);
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    writeFileSync(file, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flag: 'wx', flush: true });
  }
  return readFileSync(file, 'utf8').trim();
}
