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
  const holdings = new WeakMap<FastifyRequest, Holding>();

  fastify.addHook('preParsing', (request, reply, payload, done) => {
    const name = request.caller?.name;
    if (name === undefined) return done();
    // Its client left while it waited for its turn.
    if (request.raw.socket.destroyed) return void reply.hijack();
    const holding = new Holding((bytes) => add(name, bytes));
    holdings.set(request, holding);
    whenOver(reply, holding.use());
    const admits = (bytes: number): boolean => {
      const fits = (byPrincipal.get(name) ?? 0) + bytes < limits.heldBytesMax - total;
      if (fits) holding.add(bytes);
      else shed(reply, tally);
      return fits;
    };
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

  // A call goes on when its client leaves, and keeps its arguments.
  fastify.addHook('onRoute', (route) => {
    const { handler } = route;
    route.handler = function (request, reply): unknown {
      const release = holdings.get(request)?.use();
      const handled = handler.call(this, request, reply);
      void Promise.resolve(handled).then(release, release);
      return handled;
    };
  });

  fastify.addHook('onSend', (request, reply, payload, done) => {
    const { socket } = request.raw;
    if (typeof payload === 'string' && payload.length > limits.heldBytesEach && !socket.destroyed) {
      holdings.get(request)?.add(payload.length);
      const timer = setTimeout(() => socket.destroy(), limits.replySendMs).unref();
      whenOver(reply, () => clearTimeout(timer));
    }
    done();
  });
}

/** One request's bytes, which count until its last user is done. */
class Holding {
  private bytes = 0;
  private users = 0;

  constructor(private readonly count: (bytes: number) => void) {}

  add(bytes: number): void {
    if (this.users === 0) return;
    this.bytes += bytes;
    this.count(bytes);
  }

  use(): () => void {
    if (this.users++ === 0) this.count(this.bytes);
    return () => (--this.users === 0 ? this.count(-this.bytes) : undefined);
  }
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
