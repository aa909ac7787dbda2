import type { FastifyInstance, FastifyReply } from 'fastify';
import { limits } from '#kernel';
import type { EventCounter } from '#platform';
import { shed } from './failures.js';

/**
 * Starts only a few requests in each turn of the event loop, from each principal in rotation, and sheds what cannot wait.
 * Node accepts one connection a turn, so with long turns an overload would pile up in the kernel, unseen and unanswered.
 * Refusals go a few at a time too, or a flood that asks again at once would leave no time for anything else.
 */
export function queueFairly(fastify: FastifyInstance, events: EventCounter): void {
  const lines = new Map<string, (() => void)[]>();
  const refusals: FastifyReply[] = [];
  let [waiting, started] = [0, 0];
  let isTurning = false;

  let [isAccepting, skipped] = [false, 0];
  fastify.server.on('connection', () => (isAccepting = true));

  function nextTurn(): void {
    // More connections may be behind the one that was just accepted, and empty turns let them in fastest.
    const skips = isAccepting && waiting > 0 && skipped++ < limits.acceptTurnsMax;
    isAccepting = false;
    if (!skips) {
      startSome();
      for (const reply of refusals.splice(0, limits.refusalsInTurnMax)) shed(reply, events);
    }
    isTurning = started > 0 || refusals.length > 0;
    if (isTurning) setImmediate(nextTurn);
  }

  function refuse(reply: FastifyReply): void {
    if (refusals.length >= limits.waitingRefusalsMax) return shed(reply, events);
    // Its body is dropped as it arrives.
    reply.request.raw.resume();
    return void refusals.push(reply);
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
    if (!isTurning) setImmediate(nextTurn);
    isTurning = true;
    if (started < limits.startsInTurnMax) {
      started++;
      return done();
    }
    const line = lines.get(caller.name) ?? [];
    // Nobody takes more places than are left free.
    if (line.length >= limits.waitingRequestsMax - waiting) return refuse(reply);
    lines.set(caller.name, line);
    waiting++;
    return void line.push(done);
  });
}
