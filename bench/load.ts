import { connect, type Socket } from 'node:net';

export interface Target {
  readonly port: number;
  /** The whole request, whose reply must hold `token`. */
  request(token: string, serial: number): string;
}

export interface Reply {
  readonly status: number;
  readonly text: string;
}

export function post(path: string, headers: Record<string, string>, body: string): string {
  const all = {
    host: '127.0.0.1',
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    ...headers,
  };
  return `POST ${path} HTTP/1.1\r\n${Object.entries(all)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join('')}\r\n${body}`;
}

let serial = 0;

/** A bare socket, since the load shares its cores with what it measures, and a full client costs as much as a call. */
export class Connection {
  private readonly socket: Socket;
  private text = '';
  /** Of the whole reply, once its headers have come. NaN for a chunked one. */
  private length?: number;
  private settle?: (reply: Reply) => void;

  constructor(private readonly target: Target) {
    this.socket = connect({ port: target.port, host: '127.0.0.1', noDelay: true }).setEncoding('latin1');
    this.socket.on('data', (text: string) => this.read(text));
    this.socket
      .on('error', () => undefined)
      .on('close', () => this.settle?.({ status: 0, text: 'The connection closed.' }));
  }

  get isOpen(): boolean {
    return !this.socket.destroyed;
  }

  /** A 200 that does not echo this very call gets the status -1. */
  call(): Promise<Reply> {
    const token = `call-${++serial}-echoed`;
    return new Promise((resolve) => {
      this.settle = (reply) =>
        resolve(reply.status === 200 && !reply.text.includes(token) ? { ...reply, status: -1 } : reply);
      if (this.isOpen) this.socket.write(this.target.request(token, serial));
      else this.settle({ status: 0, text: 'The connection closed.' });
    });
  }

  close(): void {
    this.socket.destroy();
  }

  private read(more: string): void {
    this.text += more;
    if (this.length === undefined) {
      const bodyAt = this.text.indexOf('\r\n\r\n') + 4;
      if (bodyAt < 4) return;
      this.length = bodyAt + Number(/content-length: (\d+)/i.exec(this.text.slice(0, bodyAt))?.[1]);
    }
    const { text, length } = this;
    if (length ? text.length < length : !text.endsWith('\r\n0\r\n\r\n')) return;
    [this.text, this.length] = ['', undefined];
    this.settle?.({ status: Number(text.slice(9, 12)), text });
  }
}

export interface Load {
  readonly calls: number;
  readonly rate: number;
  readonly p50: number;
  readonly p99: number;
}

export const percentile = (sorted: ArrayLike<number>, share: number): number =>
  sorted[Math.floor(share * sorted.length)] ?? NaN;

/** Each connection sends its next call when the last is answered. One wrong answer ends the benchmark. */
export async function drive(target: Target, connections: number, seconds: number): Promise<Load> {
  const [start, times] = [performance.now(), [] as number[]];
  await Promise.all(
    Array.from({ length: connections }, async () => {
      const connection = new Connection(target);
      for (let sent = performance.now(); sent < start + 1000 * seconds; sent = performance.now()) {
        const { status, text } = await connection.call();
        if (status !== 200) throw new Error(`A wrong answer: ${text.slice(0, 1000)}`);
        times.push(performance.now() - sent);
      }
      connection.close();
    }),
  );
  const rate = (1000 * times.length) / (performance.now() - start);
  const sorted = Float64Array.from(times).sort();
  return { calls: times.length, rate, p50: percentile(sorted, 0.5), p99: percentile(sorted, 0.99) };
}
