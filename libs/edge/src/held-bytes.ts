import { Transform } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { limits, MemoryEstimate } from '#kernel';
import type { Holding, Platform } from '#platform';
import { shed } from './failures.js';

/** As it came, as text, and as the text and the bytes that are sent on. */
const copiesOfStrings = 4;

/** A body this small stays within `heldBytesEach`, whatever it parses to. */
const smallBodyBytes = 1024;

/** Sheds requests for which there is no memory. Bytes count as they arrive, so announcing a large body reserves nothing. */
export function boundHeldBytes(fastify: FastifyInstance, { heldBytes, events }: Platform): void {
  const holdings = new WeakMap<FastifyRequest, SharedHolding>();

  fastify.addHook('preParsing', (request, reply, payload, done) => {
    const name = request.caller?.name;
    if (name === undefined) return done();
    // Its client left while it waited for its turn.
    if (request.raw.socket.destroyed) return void reply.hijack();
    const holding = heldBytes.open(name);
    const shared = new SharedHolding(holding);
    holdings.set(request, shared);
    whenOver(reply, shared.use());
    const admits = (bytes: number): boolean => {
      // Capped, so that any body within its own limit is served by an idle gateway.
      if (holding.tryAdd(Math.min(bytes, limits.heldBytesEachMax - holding.bytes))) return true;
      // At once, or bodies that arrive together would all be shed for each other's sake.
      holding.release();
      shed(reply, events);
      return false;
    };
    if (!admits(limits.heldBytesEach)) return undefined;
    const { 'content-length': length = 0, 'transfer-encoding': chunked } = request.headers;
    if (!chunked && Number(length) <= smallBodyBytes) return done();
    const estimate = new MemoryEstimate(copiesOfStrings);
    // After a refusal the rest is read and dropped, and the body never ends, so nothing runs.
    const counted = new Transform({
      transform: (chunk: Buffer, _encoding, next) =>
        next(null, !reply.sent && admits(estimate.of(chunk)) ? chunk : undefined),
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
class SharedHolding {
  private users = 0;
  private released = 0;

  constructor(private readonly holding: Holding) {}

  add(bytes: number): void {
    if (this.users > 0) this.holding.add(bytes);
  }

  use(): () => void {
    if (this.users++ === 0) this.holding.add(this.released);
    return () => {
      if (--this.users > 0) return;
      this.released = this.holding.bytes;
      this.holding.release();
    };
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
