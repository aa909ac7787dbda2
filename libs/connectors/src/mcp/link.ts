import { hideEchoes } from '#arguments';
import { err, textIn, unlessAborted, type JsonObject, type Result, ok } from '#kernel';
import type { Exchange, Progress } from '../exchange.js';
import type { Errand } from './channel.js';
import type { Connection } from './connection.js';

export type Opened = Result<Connection, Exchange>;

export interface Answered {
  readonly answer: JsonObject;
  readonly secrets: readonly string[];
}

const stopped = { kind: 'broken', sent: false, cause: 'it was stopped' } as const;

/** Keeps one connection to a server, and makes a new one when that is lost. */
export class Link {
  private connection?: Connection;
  private opening?: Promise<Opened>;

  constructor(private readonly open: () => Promise<Opened>) {}

  async request(
    method: string,
    params: JsonObject,
    asked: Pick<Errand, 'signal' | 'call' | 'headers'>,
    onProgress?: (progress: Progress) => void,
  ): Promise<Result<Answered, Exchange>> {
    for (let first = true; ; first = false) {
      const opened = (await unlessAborted(this.connect(), asked.signal)) ?? err(stopped);
      if (!opened.ok) return opened;
      const errand: Errand = { ...asked, sent: false };
      const report = ({ progress, total, message }: Progress): void =>
        onProgress?.({
          progress,
          total,
          message: message && textIn(hideEchoes(message, errand.secrets ?? [])),
        });
      await opened.value.request(method, params, errand, onProgress && report);
      const { answer, secrets = [], sent, failure, forgotten } = errand;
      if (answer) return ok({ answer, secrets });
      if (forgotten && this.connection === opened.value) this.connection = undefined;
      // The server turned it away unread, so sending it again is safe even for a write.
      if (forgotten && first) continue;
      const { failure: ending } = opened.value.channel;
      return err(
        failure ?? { ...(ending?.kind === 'broken' && !asked.signal.aborted ? ending : stopped), sent },
      );
    }
  }

  private connect(): Promise<Opened> {
    if (this.connection && !this.connection.channel.closed) return Promise.resolve(ok(this.connection));
    return (this.opening ??= this.open()
      .then((opened) => {
        this.connection = opened.ok ? opened.value : undefined;
        return opened;
      })
      .finally(() => (this.opening = undefined)));
  }
}
