import { Transform } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { limits } from '#kernel';
import type { Tally } from '#platform';
import { shed } from './failures.js';

/**
 * Bounds the memory of requests and replies. Nobody may hold more than is left free, so a flood from one principal
 * leaves room for the next. Bytes count as they arrive, so announcing a large body reserves nothing.
 */
export function boundHeldBytes(fastify: FastifyInstance, tally: Tally): void {
  const byPrincipal = new Map<string, number>();
  let total = 0;
  const add = (name: string, bytes: number): void => {
    const own = (byPrincipal.get(name) ?? 0) + bytes;
    total += bytes;
    if (own > 0) byPrincipal.set(name, own);
    else byPrincipal.delete(name);
  };
  const holders = new WeakMap<FastifyRequest, (bytes: number) => void>();

  fastify.addHook('preParsing', (request, reply, payload, done) => {
    const name = request.caller?.name;
    if (name === undefined || request.raw.socket.destroyed) return done();
    let [held, closed] = [0, false];
    const hold = (bytes: number): void => {
      if (closed) return;
      held += bytes;
      add(name, bytes);
    };
    const admits = (bytes: number): boolean => {
      if ((byPrincipal.get(name) ?? 0) + bytes < limits.heldBytesMax - total) return (hold(bytes), true);
      shed(reply, tally);
      return false;
    };
    whenOver(reply, () => {
      closed = true;
      add(name, -held);
    });
    holders.set(request, hold);
    if (!admits(limits.heldBytesEach)) return undefined;
    const { 'content-length': length = 0, 'transfer-encoding': chunked } = request.headers;
    if (!chunked && Number(length) <= limits.heldBytesEach) return done();
    // After a refusal the rest is read and dropped, and the body never ends, so nothing runs.
    const counted = new Transform({
      transform: (chunk: Buffer, _encoding, next) =>
        next(null, !reply.sent && admits(chunk.length) ? chunk : undefined),
      flush: (end) => reply.sent || end(),
    });
    return done(null, payload.pipe(counted));
  });

  fastify.addHook('onSend', (request, reply, payload, done) => {
    if (typeof payload === 'string' && payload.length > limits.heldBytesEach) {
      holders.get(request)?.(payload.length);
      const timer = setTimeout(() => request.raw.socket.destroy(), limits.replySendMs).unref();
      whenOver(reply, () => clearTimeout(timer));
    }
    done();
  });
}

/** A pipelined reply that has not had its turn is not told when its connection ends. */
function whenOver({ raw, request }: FastifyReply, then: () => void): void {
  if (raw.socket) return void raw.once('close', then);
  const { socket } = request.raw;
  socket.setMaxListeners(0).once('close', then);
  return void raw.once('socket', () => {
    socket.off('close', then);
    raw.once('close', then);
  });
}
