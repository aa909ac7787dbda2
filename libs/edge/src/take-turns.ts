import type { FastifyInstance } from 'fastify';
import { limits } from '#kernel';
import type { Tally } from '#platform';
import { shed } from './failures.js';

/**
 * Starts only a few requests in each turn of the event loop, from each principal in rotation, and sheds what cannot wait.
 * Node accepts one connection a turn, so with long turns an overload would pile up in the kernel, unseen and unanswered.
 */
export function takeTurns(fastify: FastifyInstance, tally: Tally): void {
  const lines = new Map<string, (() => void)[]>();
  let [waiting, started] = [0, 0];

  let [isAccepting, skipped] = [false, 0];
  fastify.server.on('connection', () => (isAccepting = true));

  function nextTurn(): void {
    // More connections may be behind the one that was just accepted, and empty turns let them in fastest.
    const skips = isAccepting && waiting > 0 && skipped++ < limits.acceptTurnsMax;
    isAccepting = false;
    if (!skips) startSome();
    if (started > 0) setImmediate(nextTurn);
  }

  function startSome(): void {
    [started, skipped] = [0, 0];
    for (const [name, line] of lines) {
      if (started === limits.startsInTurnMax) break;
      const start = line.shift();
      lines.delete(name);
      if (line.length > 0) lines.set(name, line);
      waiting--;
      started++;
      start?.();
    }
  }

  fastify.addHook('onRequest', ({ caller }, reply, done) => {
    if (!caller) return done();
    if (started < limits.startsInTurnMax) {
      if (started++ === 0) setImmediate(nextTurn);
      return done();
    }
    const line = lines.get(caller.name) ?? [];
    // Nobody takes more places than are left free.
    if (line.length >= limits.waitingRequestsMax - waiting) return shed(reply, tally);
    lines.set(caller.name, line);
    waiting++;
    return void line.push(done);
  });
}
