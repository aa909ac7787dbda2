import { LRUCache } from 'lru-cache';
import { limits } from '#kernel';
import type { Connection } from './connection.js';
import type { Link } from './link.js';

/** One revision of an upstream. */
export interface SessionOwner {
  readonly name: string;
  readonly revision: number;
  /** The server in the operator's file, if it is one. */
  readonly stdioName?: string;
  /** One session serves every caller. */
  readonly shared: boolean;
}

/** A session that stays open at least until it is released. */
export interface HeldSession {
  readonly link: Link;
  readonly release: () => void;
}

interface Session {
  readonly owner: SessionOwner;
  readonly link: Link;
  holds: number;
  usedAt: number;
}

/** One server's sessions, the least recently used first. */
type Pool = Map<string, Session>;

const isActive = ({ holds, link }: Session): boolean => holds > 0 || link.holdsSession;

/** This process's sessions with MCP servers. With a stdio server, a session is a child process. */
export class McpSessions {
  private readonly pools = new Map<string, Pool>();
  /** The number of the connection that each caller last used. It outlives the session, to tell the caller of its end. */
  private readonly lastUsed = new LRUCache<string, number>({
    maxSize: limits.mcpCallersBytesMax,
    sizeCalculation: (_, key) => 2 * key.length + 128,
  });

  constructor(private readonly isCurrent: (owner: SessionOwner) => boolean) {}

  /** The caller's session, which opens with its first request. Undefined where a stdio server has no room for it. */
  hold(owner: SessionOwner, caller: string, newLink: () => Link): HeldSession | undefined {
    // Two upstreams can name one stdio server, and the limit is the server's.
    const poolName = owner.stdioName ? `stdio:${owner.stdioName}` : owner.name;
    const pool = this.pools.get(poolName) ?? new Map<string, Session>();
    this.pools.set(poolName, pool);
    const key = `${owner.name} ${owner.revision} ${owner.shared ? '' : caller}`;
    const session = pool.get(key) ?? { owner, link: newLink(), holds: 0, usedAt: 0 };
    if (!isActive(session) && !this.makeRoom(owner, pool)) return undefined;
    session.holds++;
    pool.delete(key);
    pool.set(key, session);
    const release = (): void => {
      session.holds--;
      session.usedAt = performance.now();
      // The link of a child that has ended stays, since it knows how soon to start the next.
      if (!owner.stdioName && !isActive(session)) pool.delete(key);
    };
    return { link: session.link, release };
  }

  /** Notes that a caller used a connection. True if the session that it used before has ended. */
  noteUse({ name }: SessionOwner, caller: string, { number, channel }: Connection): boolean {
    const key = `${name} ${caller}`;
    const before = this.lastUsed.get(key) ?? 0;
    if (before >= number) return false;
    this.lastUsed.set(key, channel.keepsState ? number : undefined);
    return before > 0;
  }

  /** Closes the sessions that are idle, or whose upstream has changed or is retired. Calls in progress end first. */
  sweep(): void {
    for (const [name, pool] of this.pools) {
      this.sweepPool(pool);
      if (pool.size === 0) this.pools.delete(name);
    }
  }

  async close(): Promise<void> {
    const sessions = [...this.pools.values()].flatMap((pool) => [...pool.values()]);
    this.pools.clear();
    await Promise.all(sessions.map(({ link }) => link.close()));
  }

  private sweepPool(pool: Pool): void {
    const now = performance.now();
    for (const [key, { owner, link, holds, usedAt }] of pool) {
      const keptMs = link.holdsSession ? limits.mcpSessionIdleMs : 2 * limits.stdioBackoffMsMax;
      const idle = !owner.shared && now - usedAt > keptMs;
      if (holds === 0 && (idle || !this.isCurrent(owner))) end(pool, key);
    }
  }

  private makeRoom({ stdioName }: SessionOwner, pool: Pool): boolean {
    if (stdioName) {
      this.sweepPool(pool);
      return [...pool.values()].filter(isActive).length < limits.stdioChildrenMax;
    }
    // Sessions in use are bounded by the upstream's maxConcurrent.
    for (const [key, { holds }] of pool) {
      if (pool.size < limits.mcpSessionsMax) break;
      if (holds === 0) end(pool, key);
    }
    return true;
  }
}

function end(pool: Pool, key: string): void {
  void pool.get(key)?.link.close();
  pool.delete(key);
}
