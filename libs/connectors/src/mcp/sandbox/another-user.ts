import { execFile } from 'node:child_process';
import { createHash, randomInt } from 'node:crypto';
import { chmodSync, chownSync, lchownSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { say } from '../../sentences.js';
import type { Launch } from './launch.js';
import { makeCache, withCache } from './package-cache.js';
import { statOf } from './paths.js';
import type { Sandbox, Setting } from './sandbox.js';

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
export function anotherUser(setting: Setting, uid: number): Sandbox {
  const { name, needs, guarded } = setting;
  // Only permissions guard the cache here, so it belongs to a user that no caller's child runs as.
  const installer = userOf(`${name} installer`);
  const cache = makeCache(setting, installer);
  async function afterInstall(folder: string): Promise<void> {
    for (const { path } of needs.toMake) if (statOf(path)?.uid === installer) lchownSync(path, uid, -1);
    await promisify(execFile)('/bin/chmod', ['-R', 'go=rX', folder]);
  }
  return {
    how: say('as_user', { uid }).message,
    toDeny: guarded.secrets(),
    toWatch: () => guarded.secrets(),
    keeps: () => true,
    afterInstall: cache ? () => afterInstall(cache) : undefined,
    launch(command, args, installs): Launch {
      const gid = spareId(nextGroup++);
      const home = mkdtempSync(join(tmpdir(), 'toolgate-stdio-'));
      try {
        chownSync(home, 0, gid);
        chmodSync(home, 0o770);
      } catch (error) {
        rmSync(home, { recursive: true });
        throw error;
      }
      const inner = withCache(setting, { command, args, installs }, { home, cache });
      const [env, cwd] = [{ TMPDIR: home, ...inner.env }, needs.cwd ?? home];
      return { ...inner, env, cwd, uid: installs ? installer : uid, gid, scratch: home };
    },
  };
}
