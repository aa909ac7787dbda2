import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { limits } from '#kernel';

interface Waiting {
  readonly socket: Socket;
  readonly start: () => void;
}

const tickMs = 10;
/** A quiet server answers this many seconds' worth at once. */
const burstSeconds = 0.25;

/**
 * Starts requests at a fixed rate, which bounds their share of the process. Addresses are served in rotation, and a
 * connection's first request apart from later ones, so a probe or a newcomer does not wait behind a flood.
 */
export class PacedQueue {
  private readonly lines = new Map<string, Waiting[]>();
  private readonly waitingOn = new WeakMap<Socket, number>();
  private waiting = 0;
  private credit = 0;
  private filledAt = -Infinity;
  private timer?: NodeJS.Timeout;

  constructor(private readonly perSecond: number) {}

  add({ socket }: IncomingMessage, start: () => void): void {
    const earlier = this.waitingOn.get(socket);
    // An answer would cost what is being saved, and only a client that never reads one gets this far.
    if ((earlier ?? 0) >= limits.pacedRequestsEachMax || this.waiting >= limits.connectionsMax)
      return void socket.destroy();
    this.waitingOn.set(socket, (earlier ?? 0) + 1);
    const name = `${socket.remoteAddress} ${earlier === undefined ? 'new' : 'used'}`;
    const line = this.lines.get(name) ?? [];
    this.lines.set(name, line);
    line.push({ socket, start });
    this.waiting++;
    return this.timer ? undefined : this.startSome();
  }

  /** A negative number gives credit back. */
  charge(requests: number): void {
    this.credit -= requests;
  }

  /** So that a stop does not wait for a flood's backlog. */
  dropAll(): void {
    for (const { socket } of [...this.lines.values()].flat()) socket.destroy();
  }

  private startSome(): void {
    const now = performance.now();
    const earned = ((now - this.filledAt) / 1000) * this.perSecond;
    this.credit = Math.min(this.credit + earned, burstSeconds * this.perSecond);
    this.filledAt = now;
    for (const [name, line] of this.lines) {
      if (this.credit < 1) break;
      // Among new connections the newest goes first, so that a flood's backlog delays nobody who comes after it.
      const next = name.endsWith('new') ? line.pop() : line.shift();
      this.lines.delete(name);
      if (line.length > 0) this.lines.set(name, line);
      this.waiting--;
      if (!next || next.socket.destroyed) continue;
      this.waitingOn.set(next.socket, (this.waitingOn.get(next.socket) ?? 1) - 1);
      this.credit--;
      next.start();
    }
    clearTimeout(this.timer);
    this.timer = this.waiting > 0 ? setTimeout(() => this.startSome(), tickMs).unref() : undefined;
  }
}
