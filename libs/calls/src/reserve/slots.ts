import { overloaded, type Failure } from '#kernel';

export const busy = (why: string): Failure => overloaded(`${why}. Nothing ran. Try again shortly.`);

interface Pool {
  readonly name: string;
  readonly maxConcurrent: number;
}

/**
 * Who takes a slot. However slow their calls are, they leave room for others: a tool whose calls can wait holds at
 * most half of what the others leave, and a principal three quarters. Anyone may have the last slot as their first.
 */
interface Holders {
  readonly tool?: string;
  readonly principal?: string;
}

const heldForEachFree = { tool: 1, principal: 3 } as const;

/** One pool's slots in use: in all, and by each holder. */
interface InUse {
  all: number;
  readonly tool: Map<string | undefined, number>;
  readonly principal: Map<string | undefined, number>;
}

/** Bounds how much of something this process has in use: an upstream's requests, or a worker's or a principal's calls. */
export class Slots {
  private readonly pools = new Map<string, InUse>();

  hasRoom(pool: Pool | undefined, { tool, principal }: Holders = {}): boolean {
    if (!pool) return true;
    const inUse = this.pools.get(pool.name);
    const free = pool.maxConcurrent - (inUse?.all ?? 0);
    return (
      free > Math.ceil((inUse?.tool.get(tool) ?? 0) / heldForEachFree.tool) &&
      free > Math.ceil((inUse?.principal.get(principal) ?? 0) / heldForEachFree.principal)
    );
  }

  /** Gives the function that frees the slot, if there is one to take. */
  take(pool: Pool | undefined, holders: Holders = {}): (() => void) | undefined {
    if (!this.hasRoom(pool, holders)) return undefined;
    if (pool) this.count(pool, holders, 1);
    return () => pool && this.count(pool, holders, -1);
  }

  private count({ name }: Pool, { tool, principal }: Holders, step: number): void {
    const inUse = this.pools.get(name) ?? { all: 0, tool: new Map(), principal: new Map() };
    if ((inUse.all += step) === 0) this.pools.delete(name);
    else this.pools.set(name, inUse);
    if (tool !== undefined) add(inUse.tool, tool, step);
    if (principal !== undefined) add(inUse.principal, principal, step);
  }
}

function add(counts: InUse['tool'], name: string, step: number): void {
  const count = (counts.get(name) ?? 0) + step;
  if (count === 0) counts.delete(name);
  else counts.set(name, count);
}
