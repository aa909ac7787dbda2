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

/** Bounds how much of something this process has in use: an upstream's requests, or a worker's or a principal's calls. */
export class Slots {
  private readonly inUse = new Map<string, number>();

  hasRoom(pool: Pool | undefined, holders: Holders = {}): boolean {
    if (!pool) return true;
    const free = pool.maxConcurrent - this.count(pool.name);
    return (['tool', 'principal'] as const).every(
      (kind) => free > Math.ceil(this.count(keyOf(pool, kind, holders)) / heldForEachFree[kind]),
    );
  }

  /** Gives the function that frees the slot, if there is one to take. */
  take(pool: Pool | undefined, holders: Holders = {}): (() => void) | undefined {
    if (!this.hasRoom(pool, holders)) return undefined;
    const keys = pool ? [pool.name, keyOf(pool, 'tool', holders), keyOf(pool, 'principal', holders)] : [];
    const add = (step: number): void => {
      for (const key of keys) {
        if (!key || this.count(key) + step === 0) this.inUse.delete(key);
        else this.inUse.set(key, this.count(key) + step);
      }
    };
    add(1);
    return () => add(-1);
  }

  private count(key: string): number {
    return this.inUse.get(key) ?? 0;
  }
}

const keyOf = ({ name }: Pool, kind: keyof Holders, holders: Holders): string =>
  holders[kind] === undefined ? '' : `${name} ${kind} ${holders[kind]}`;
