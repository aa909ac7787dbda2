// One child downloads a server's packages, and serves no caller. Callers' children can only read them, so none can leave
// data or code for another, and a server that keeps data beside its code fails rather than loses it.
import { createHash } from 'node:crypto';
import { chmodSync, chownSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Launch, StdioServer } from './launch.js';
import { environmentOf, type Setting } from './sandbox.js';

export const fetchesPackages = ({ command, args }: StdioServer): boolean =>
  /(^|[\s/])(npx|npm|uvx?)(\s|$)/.test([command, ...args].join(' '));

/** Undefined where the server is not started with npx or uvx, or where no folder can be made. */
export function makeCache({ name, server, guarded }: Setting, owner: number | undefined): string | undefined {
  if (!fetchesPackages(server)) return undefined;
  const installation = createHash('sha256').update(`${owner} ${guarded.dataDir}`).digest('hex').slice(0, 16);
  const folder = join(guarded.cacheDir(), 'stdio', `${name}-${installation}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (owner) {
      chownSync(folder, owner, owner);
      // Whatever the umask, that user must get through to it.
      for (const parent of [guarded.cacheDir(), dirname(folder)]) chmodSync(parent, 0o755);
    }
    return folder;
  } catch {
    return undefined;
  }
}

/** npm and uv must write their locks and indexes. So a child gets a copy of those, with links to the packages. */
const copyCache = `(cd "$0" && for part in npm/_cacache/* npm/_npx/*/* uv/*; do
  [ -e "$part" ] && mkdir -p "$1/\${part%/*}" && case "$part" in
    */content-v* | */node_modules | */archive-v*) ln -s "$0/$part" "$1/$part" ;;
    *) cp -RP "$part" "$1/$part" ;;
  esac
done); shift; exec "$@"`;

/** `home` and `cache` are as the child sees them. */
export function withCache(
  { server }: Setting,
  { command, args, installs }: Pick<Launch, 'command' | 'args'> & { installs?: boolean },
  { home, cache }: { home: string; cache?: string },
): Pick<Launch, 'command' | 'args' | 'env'> {
  if (!cache) return { command, args, env: environmentOf(server, { HOME: home }) };
  const own = installs ? cache : join(home, '.cache');
  const env = environmentOf(server, {
    HOME: home,
    npm_config_cache: join(own, 'npm'),
    // Its logs hold the command line.
    npm_config_logs_dir: join(home, '.npm'),
    npm_config_update_notifier: 'false',
    UV_PYTHON_INSTALL_DIR: join(cache, 'python'),
    UV_CACHE_DIR: join(own, 'uv'),
    // Or they would find a newer version, and fail to install it.
    ...(!installs && { npm_config_offline: 'true', UV_OFFLINE: '1' }),
  });
  return installs
    ? { command, args, env }
    : { command: '/bin/sh', args: ['-c', copyCache, cache, own, command, ...args], env };
}
