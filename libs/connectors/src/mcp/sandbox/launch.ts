/** An entry in the operator's file. */
export interface StdioServer {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly sandbox: boolean;
}

/** What the gateway keeps from its children, as absolute paths. */
export interface Guarded {
  /** Hidden, but for a place inside it that an entry names. */
  readonly dataDir: string;
  /** Holds each server's package cache, among other things. */
  cacheDir(): string;
  /** Files and folders that no child may read, whatever its entry names. Some may not exist. */
  secrets(): string[];
}

/** How to start one process. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly uid?: number;
  readonly gid?: number;
  /** A folder to remove when the process has ended. */
  readonly scratch?: string;
}

export interface Launcher {
  /** For the operator, as in "in bubblewrap". */
  readonly how: string;
  /** Folders that the entry names, and that the server cannot write. */
  readonly readOnly: readonly string[];
  newLaunch(): Launch;
  /** Set where the server's packages go into a cache, which only this child can write. It must serve no caller. */
  readonly installer?: Launcher;
  /** Of an installer: to be run when its child has ended. */
  finish?(): Promise<void>;
  /** False once a secret has changed in a way that could let a running child read it. */
  stillHolds(): boolean;
}
