import { createHash, randomInt } from 'node:crypto';
import { chmodSync, chownSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Launch } from './launch.js';
import { statOf } from './paths.js';
import { environmentOf, type Sandbox, type Setting } from './sandbox.js';

/** An id that no account has. A rootless container has only 65,536, of which systemd keeps these for services. */
function spareId(index: number): number {
  const map = statOf('/proc/self/uid_map') && readFileSync('/proc/self/uid_map', 'utf8');
  return !map || map.includes('4294967295') ? 2_100_000_000 + (index % 40_000_000) : 61_184 + (index % 4336);
}

/** The same after a restart, so that a server can change the files that it made. */
export const userOf = (server: string): number =>
  spareId(createHash('sha256').update(server).digest().readUInt32BE());

let nextGroup = randomInt(2 ** 32);

/**
 * For root without bubblewrap. Linux shows a process's environment and memory only to those with the same user and
 * group, so each child gets a group of its own. Only that group can enter its home.
 */
export function anotherUser({ server, needs, guarded, uid, cache }: Setting): Sandbox {
  return {
    how: `as user ${uid}`,
    toDeny: guarded.secrets(),
    toWatch: () => guarded.secrets(),
    launch(command, args): Launch {
      const gid = spareId(nextGroup++);
      const home = mkdtempSync(join(tmpdir(), 'toolgate-stdio-'));
      try {
        chownSync(home, 0, gid);
        chmodSync(home, 0o770);
      } catch (error) {
        rmSync(home, { recursive: true });
        throw error;
      }
      const env = environmentOf(server, { home, tmp: home, cache });
      return { command, args, env, cwd: needs.cwd ?? home, uid, gid, scratch: home };
    },
  };
}
