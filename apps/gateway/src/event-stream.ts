import type { FastifyReply } from 'fastify';
import { limits, writeWellFormed } from '#kernel';

/** A reply that becomes a stream of server-sent events with its first event. */
export class EventStream {
  private timer?: NodeJS.Timeout;
  started = false;

  constructor(private readonly reply: FastifyReply) {}

  /** Has `start` called if nothing was sent for long, so that no proxy gives up on the request. */
  whenQuiet(start: () => void): void {
    this.timer = setTimeout(start, limits.streamStartMsMax);
  }

  start(): void {
    if (this.started) return;
    this.started = true;
    clearTimeout(this.timer);
    const { raw } = this.reply.hijack();
    raw.writeHead(200, {
      ...(this.reply.getHeaders() as Record<string, string>),
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache, no-transform',
      // nginx would hold the events back.
      'x-accel-buffering': 'no',
    });
    raw.flushHeaders();
    this.timer = setInterval(() => raw.write(': keep-alive\n\n'), limits.streamKeepAliveMs);
  }

  /** The client reads more slowly than is written. */
  get congested(): boolean {
    return this.reply.raw.writableNeedDrain;
  }

  send(data: object | string): void {
    this.start();
    if (!this.reply.raw.writableEnded)
      this.reply.raw.write(`data: ${typeof data === 'string' ? data : writeWellFormed(data)}\n\n`);
  }

  /** Also for one that never started, which leaves the reply free. */
  end(): void {
    clearTimeout(this.timer);
    if (this.started) this.reply.raw.end();
  }
}
