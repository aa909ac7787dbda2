import type { FastifyReply, FastifyRequest } from 'fastify';
import { LRUCache } from 'lru-cache';
import { hashKey } from '#access';
import { limits } from '#kernel';
import { PacedQueue } from './paced-queue.js';

/** Sending or reading so many bytes costs about as much as a request. */
const bytesPerRequest = 16 * 1024;

/** In requests. A page may take a file or a query. The deposit keeps many large ones from starting before one has ended. */
const [pageCost, pageDeposit] = [3, 20];

/** Paces every request that is not known to come from a principal. Each kind has its own queue, so a flood of one delays no other. */
export class Strangers {
  private readonly refusals = new PacedQueue(limits.strangersPerSecond);
  private readonly probes = new PacedQueue(limits.strangersPerSecond);
  private readonly pages = new PacedQueue(limits.strangersPerSecond);
  /** The API reference has the largest files, and nobody's work depends on it. */
  private readonly reference = new PacedQueue(limits.strangersPerSecond);
  private readonly lookups = new PacedQueue(limits.failedLookupsPerSecond);
  /** Whether a token or a cookie was accepted last time. It decides only who waits. */
  private readonly accepted = new LRUCache<string, boolean>({ max: limits.knownCredentialsMax });

  /** Sends a refusal when its time comes. */
  refuse({ raw }: FastifyRequest, send: () => void): void {
    this.refusals.add(raw, () => {
      // Node would drop the body as fast as it comes.
      raw.on('data', (chunk: Buffer) => {
        this.refusals.charge(Math.max(0, chunk.length / bytesPerRequest - 1));
        if (!raw.complete) this.refusals.add(raw.pause(), () => raw.resume());
      });
      send();
    });
  }

  admitToPublic({ raw, routeOptions }: FastifyRequest, reply: FastifyReply, start: () => void): void {
    if (routeOptions.config.isProbe) return this.probes.add(raw, start);
    const queue = /^\/(docs|openapi)/.test(routeOptions.url ?? '') ? this.reference : this.pages;
    return queue.add(raw, () => {
      const { socket } = raw;
      const before = socket.bytesWritten;
      queue.charge(pageDeposit);
      reply.raw.once('close', () =>
        queue.charge(pageCost + (socket.bytesWritten - before) / bytesPerRequest - pageDeposit),
      );
      start();
    });
  }

  close(): void {
    for (const queue of [this.refusals, this.probes, this.pages, this.reference]) queue.dropAll();
  }

  /** Checking a token takes a signature, and a cookie a query. Only the checks that fail use up the rate. */
  async lookUp<T extends { ok: boolean }>(
    { raw }: FastifyRequest,
    credential: string,
    check: () => Promise<T>,
  ): Promise<T> {
    const hash = hashKey(credential);
    const known = this.accepted.get(hash);
    // One that failed before waits with the refusals, so that a client stuck on it delays nobody's sign-in.
    const queue = known === undefined ? this.lookups : this.refusals;
    if (!known) await new Promise<void>((start) => queue.add(raw, start));
    const found = await check();
    this.accepted.set(hash, found.ok);
    if (known === undefined && found.ok) queue.charge(-1);
    if (known === false) queue.charge(limits.strangersPerSecond / limits.failedLookupsPerSecond);
    return found;
  }
}
