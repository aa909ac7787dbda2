import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Waits until `check` returns something truthy, and returns that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 30_000) {
  for (const end = Date.now() + timeoutMs; Date.now() < end; await sleep(25)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Still not true after ${timeoutMs} ms: ${check.toString()}`);
}
