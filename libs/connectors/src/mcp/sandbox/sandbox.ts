import { join } from 'node:path';
import type { Needs } from './find-needs.js';
import type { Guarded, Launch, StdioServer } from './launch.js';

/** What a sandbox is made from. */
export interface Setting {
  readonly server: StdioServer;
  readonly needs: Needs;
  readonly guarded: Guarded;
  /** The user that its children run as, where the gateway is root. */
  readonly uid?: number;
  /** A folder for the packages that they download. */
  readonly cache?: string;
}

/** One way to confine a server's children. */
export interface Sandbox {
  readonly how: string;
  /** Secrets that only their own permissions keep from a child. */
  readonly toDeny: readonly string[];
  /** Secrets that a running child could read if they changed. */
  readonly toWatch: () => readonly string[];
  launch(command: string, args: readonly string[]): Launch;
}

const inherited = ['HOME', 'LOGNAME', 'PATH', 'SHELL', 'TERM', 'USER'];

/** None of the gateway's settings is in it. */
export function environmentOf(
  server: StdioServer,
  { home, tmp, cache }: { home?: string; tmp?: string; cache?: string } = {},
): Record<string, string> {
  return {
    ...Object.fromEntries(
      Object.entries(process.env).flatMap(([name, value]) =>
        value && inherited.includes(name) ? [[name, value]] : [],
      ),
    ),
    ...(home && { HOME: home }),
    ...(tmp && { TMPDIR: tmp }),
    // Or npx and uvx would download the server again for each caller.
    ...(cache && {
      npm_config_cache: join(cache, 'npm'),
      UV_CACHE_DIR: join(cache, 'uv'),
      UV_PYTHON_INSTALL_DIR: join(cache, 'python'),
    }),
    ...server.env,
  };
}
