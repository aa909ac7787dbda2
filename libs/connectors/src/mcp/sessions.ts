import { LRUCache } from 'lru-cache';
import { limits } from '#kernel';
import type { OnBehalf } from '../exchange.js';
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

export type SessionCaller = Pick<OnBehalf, 'principal' | 'endUser'>;

/** A session that stays open at least until it is released. */
export interface HeldSession {
  readonly link: Link;
  readonly release: () => void;
}

interface Session {
  readonly owner: SessionOwner;
  readonly principal: string;
  readonly link: Link;
  holds: number;
  usedAt: number;
}

/** One server's sessions, the least recently used first. */
type Pool = Map<string, Session>;

const isActive = ({ holds, link }: Session): boolean => holds > 0 || link.holdsSession;

const keyOf = ({ principal, endUser }: SessionCaller): string => JSON.stringify([principal, endUser]);

/** Two upstreams can name one stdio server, and the limit is the server's. */
const poolNameOf = ({ name, stdioName }: SessionOwner): string => (stdioName ? `stdio:${stdioName}` : name);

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
  hold(owner: SessionOwner, caller: SessionCaller, newLink: () => Link): HeldSession | undefined {
    const [poolName, { principal }] = [poolNameOf(owner), caller];
    const pool = this.pools.get(poolName) ?? new Map<string, Session>();
    this.pools.set(poolName, pool);
    const key = `${owner.name} ${owner.revision} ${owner.shared ? '' : keyOf(caller)}`;
    const session = pool.get(key) ?? { owner, principal, link: newLink(), holds: 0, usedAt: 0 };
    if (!isActive(session) && !this.makeRoom(owner, pool, principal)) return undefined;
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

  /** The soonest that a caller who was refused can have a child: when one has been idle too long, or can be taken over. */
  secondsUntilRoom(owner: SessionOwner, { principal }: SessionCaller): number {
    const pool = this.pools.get(poolNameOf(owner)) ?? new Map<string, Session>();
    const active = [...pool.values()].filter(isActive);
    const endsWithItsCall = ({ owner: its }: Session): boolean => !this.isCurrent(its);
    if (spareChildren(pool, principal).length > 0 || active.some(endsWithItsCall)) return 1;
    const now = performance.now();
    const idleMs = active.map(({ owner: its, holds, usedAt }) =>
      holds > 0 || its.shared ? 0 : now - usedAt,
    );
    return Math.max(1, Math.ceil((limits.mcpSessionIdleMs - Math.max(0, ...idleMs)) / 1000));
  }

  /** Notes that a caller used a connection. True if the session that it used before has ended. */
  noteUse({ name }: SessionOwner, caller: SessionCaller, { number, channel }: Connection): boolean {
    const key = `${name} ${keyOf(caller)}`;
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

  private makeRoom({ stdioName }: SessionOwner, pool: Pool, principal: string): boolean {
    if (stdioName) {
      this.sweepPool(pool);
      if ([...pool.values()].filter(isActive).length < limits.stdioChildrenMax) return true;
      const spare = spareChildren(pool, principal).find(([, { holds }]) => holds === 0);
      if (spare) end(pool, spare[0]);
      return spare !== undefined;
    }
    // Sessions in use are bounded by the upstream's maxConcurrent.
    for (const [key, { holds }] of pool) {
      if (pool.size < limits.mcpSessionsMax) break;
      if (holds === 0) end(pool, key);
    }
    return true;
  }
}

/**
 * The children that a principal with none may take over, so that no other can lock it out. They are of principals that
 * hold several: first of the one that holds most, and there the least recently used first.
 */
function spareChildren(pool: Pool, principal: string): [string, Session][] {
  const own = [...pool].filter(([, session]) => isActive(session) && !session.owner.shared);
  const heldBy = (name: string): number => own.filter(([, session]) => session.principal === name).length;
  if (heldBy(principal) > 0) return [];
  return own
    .filter(([, session]) => heldBy(session.principal) > 1)
    .sort(([, a], [, b]) => heldBy(b.principal) - heldBy(a.principal));
}

function end(pool: Pool, key: string): void {
  void pool.get(key)?.link.close();
  pool.delete(key);
}
