import type { Needs } from './find-needs.js';
import type { Guarded, Launch, StdioServer } from './launch.js';

/** What a sandbox is made from. */
export interface Setting {
  readonly server: StdioServer;
  readonly needs: Needs;
  readonly guarded: Guarded;
  /** The user that its children run as, where the gateway is root. */
  readonly uid?: number;
  readonly name: string;
}

/** One way to confine a server's children. */
export interface Sandbox {
  readonly how: string;
  /** Secrets that only their own permissions keep from a child. */
  readonly toDeny: readonly string[];
  /** Secrets that a running child could read if they changed. */
  readonly toWatch: () => readonly string[];
  /** False where what a child writes in this folder would not reach the machine's own. */
  keeps(folder: string): boolean;
  /** Only a child that `installs` can write the package cache. */
  launch(command: string, args: readonly string[], installs?: boolean): Launch;
  /** Set where there is a package cache. It readies what was installed there for other children. */
  readonly afterInstall?: () => Promise<void>;
}

const inherited = ['HOME', 'LOGNAME', 'PATH', 'SHELL', 'TERM', 'USER'];

/** None of the gateway's settings is in it. */
export function environmentOf(
  server: StdioServer,
  own: Readonly<Record<string, string>> = {},
): Record<string, string> {
  return {
    ...Object.fromEntries(
      Object.entries(process.env).flatMap(([name, value]) =>
        value && inherited.includes(name) ? [[name, value]] : [],
      ),
    ),
    ...own,
    ...server.env,
  };
}
