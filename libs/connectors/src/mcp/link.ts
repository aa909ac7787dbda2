import { hideEchoes } from '#arguments';
import { err, textIn, unlessAborted, type JsonObject, type Result, ok } from '#kernel';
import type { Exchange, Progress } from '../exchange.js';
import { say } from '../sentences.js';
import type { Errand } from './channel.js';
import type { Connection } from './connection.js';

export type Opened = Result<Connection, Exchange>;

export interface Answered {
  readonly answer: JsonObject;
  readonly secrets: readonly string[];
  /** Its handshake said that it has tools. */
  readonly offersTools: boolean;
}

export interface Asked extends Pick<Errand, 'signal' | 'holding' | 'call' | 'headers'> {
  readonly onProgress?: (progress: Progress) => void;
  /** Told which connection took the request. */
  readonly onSent?: (connection: Connection) => void;
}

const stopped = { kind: 'broken', sent: false, cause: say('request_stopped').message } as const;

/** Keeps one connection to a server, and makes a new one when that is lost. */
export class Link {
  private connection?: Connection;
  private opening?: Promise<Opened>;

  constructor(private readonly open: () => Promise<Opened>) {}

  /** It has a session or a child process, or is about to. */
  get holdsSession(): boolean {
    const channel = this.connection?.channel;
    return this.opening !== undefined || (channel?.keepsState === true && !channel.closed);
  }

  async request(
    method: string,
    params: JsonObject,
    { signal, holding, call, headers, onProgress, onSent }: Asked,
  ): Promise<Result<Answered, Exchange>> {
    for (let first = true; ; first = false) {
      const opened = (await unlessAborted(this.connect(), signal)) ?? err(stopped);
      if (!opened.ok) return opened;
      const { channel } = opened.value;
      const errand: Errand = { signal, holding, call, headers, sent: false };
      const report = ({ progress, total, message }: Progress): void =>
        onProgress?.({
          progress,
          total,
          message: message && textIn(hideEchoes(message, errand.secrets ?? [])),
        });
      await opened.value.request(method, params, errand, onProgress && report);
      const { answer, secrets = [], sent, failure, forgotten } = errand;
      if (forgotten) channel.abandon();
      else if (sent) onSent?.(opened.value);
      if (answer) return ok({ answer, secrets, offersTools: opened.value.offersTools });
      // The server turned it away unread, so sending it again is safe even for a write.
      if (forgotten && first) continue;
      const { failure: ending } = channel;
      return err(failure ?? { ...(ending?.kind === 'broken' && !signal.aborted ? ending : stopped), sent });
    }
  }

  /** Ends its session. A connection without one is left open, since other callers use it too. */
  async close(): Promise<void> {
    // A handshake can take a minute, which nobody should wait for.
    if (this.opening) void this.opening.then(() => this.close());
    else if (this.holdsSession) await this.connection?.channel.close();
  }

  private connect(): Promise<Opened> {
    if (this.connection?.channel.isUsable()) return Promise.resolve(ok(this.connection));
    return (this.opening ??= this.open()
      .then((opened) => {
        this.connection = opened.ok ? opened.value : undefined;
        return opened;
      })
      .finally(() => (this.opening = undefined)));
  }
}
