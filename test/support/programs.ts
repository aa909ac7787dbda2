import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

// Debian puts servers in /usr/sbin, which is not on an ordinary user's PATH.
const folders = [...process.env.PATH!.split(delimiter), '/usr/sbin'];

export const programPath = (name: string) => folders.map((folder) => join(folder, name)).find(existsSync);

/** For tests against real programs. They are skipped where one is not installed, unless TEST_NO_SKIP is set. */
export function describeWith(...names: string[]) {
  const missing = names.filter((name) => !programPath(name));
  if (missing.length > 0 && process.env.TEST_NO_SKIP)
    throw new Error(`TEST_NO_SKIP is set, and these are not on PATH: ${missing.join(', ')}.`);
  return missing.length === 0 ? describe : describe.skip;
}
